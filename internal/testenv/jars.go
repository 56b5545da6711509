package testenv

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed java
var javaFiles embed.FS

// KafkaVersion is the release of Apache Kafka that tests run.
func KafkaVersion() string { return cmp.Or(os.Getenv("TIDEMARK_TEST_KAFKA"), "4.4.0") }

func jarDir() string {
	cache, _ := os.UserCacheDir()
	return filepath.Join(cache, "tidemark", "kafka-"+KafkaVersion())
}

// FetchKafka resolves Apache Kafka's jars with Maven into the user's cache, unless they are there.
func FetchKafka(ctx context.Context) error {
	if _, err := os.Stat(jarDir()); err == nil {
		return nil
	}
	scratch := jarDir() + ".partial"
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.CopyFS(scratch, javaFiles); err != nil {
		return err
	}
	jars := filepath.Join(scratch, "jars")
	out, err := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", filepath.Join(scratch, "java", "pom.xml"),
		"-Dkafka.version="+KafkaVersion(), "-DoutputDirectory="+jars, "dependency:copy-dependencies").CombinedOutput()
	if err != nil {
		return fmt.Errorf("resolving Apache Kafka with Maven: %w\n%s", err, out)
	}
	return os.Rename(jars, jarDir())
}

// Java prepares a JVM with Kafka's jars, tuned to start quickly on a small machine.
func Java(ctx context.Context, args ...string) *exec.Cmd {
	flags := []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jarDir(), "*")}
	return exec.CommandContext(ctx, "java", append(flags, args...)...)
}
