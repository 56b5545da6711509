package testenv

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/semver"
)

//go:embed java
var javaFiles embed.FS

// newest is the release of Apache Kafka whose clients and tools the tests run.
const newest = "4.4.0"

// KafkaVersion is the release of the brokers.
func KafkaVersion() string { return cmp.Or(os.Getenv("TIDEMARK_TEST_KAFKA"), newest) }

// KafkaBefore reports whether the brokers are older than a release, like "4.0".
func KafkaBefore(release string) bool { return semver.Compare("v"+KafkaVersion(), "v"+release) < 0 }

// SinceKafka skips a test of something that came with a release.
func SinceKafka(t testing.TB, release string) {
	t.Helper()
	if KafkaBefore(release) {
		t.Skip("it needs Kafka " + release)
	}
}

func cacheDir(name string) string {
	cache, _ := os.UserCacheDir()
	return filepath.Join(cache, "tidemark", name)
}

func jarDir(version string) string { return cacheDir("kafka-" + version) }

// FetchKafka resolves Apache Kafka's jars with Maven into the user's cache, unless they are there.
func FetchKafka(ctx context.Context) error {
	return cmp.Or(fetchJars(ctx, newest), fetchJars(ctx, KafkaVersion()))
}

func fetchJars(ctx context.Context, version string) error {
	if _, err := os.Stat(jarDir(version)); err == nil {
		return nil
	}
	scratch := jarDir(version) + ".partial"
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.CopyFS(scratch, javaFiles); err != nil {
		return err
	}
	jars := filepath.Join(scratch, "jars")
	out, err := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", filepath.Join(scratch, "java", "pom.xml"),
		"-Dkafka.version="+version, "-DoutputDirectory="+jars, "dependency:copy-dependencies").CombinedOutput()
	if err != nil {
		return fmt.Errorf("resolving Apache Kafka with Maven: %w\n%s", err, out)
	}
	return os.Rename(jars, jarDir(version))
}

// Java prepares a JVM with Kafka's jars, tuned to start quickly on a small machine.
func Java(ctx context.Context, args ...string) *exec.Cmd { return java(ctx, newest, args...) }

func java(ctx context.Context, version string, args ...string) *exec.Cmd {
	return javaOn(ctx, []string{filepath.Join(jarDir(version), "*")}, args...)
}

func javaOn(ctx context.Context, classPath []string, args ...string) *exec.Cmd {
	flags := []string{
		"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", strings.Join(classPath, string(os.PathListSeparator)),
	}
	return exec.CommandContext(ctx, "java", append(flags, args...)...)
}
