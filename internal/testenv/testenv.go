// Package testenv starts the servers that tests run against: PostgreSQL, Apache Kafka, kfake and Chromium.
// Each is started at most once for a test binary, on first use, and listens on loopback.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var shared struct {
	sync.Mutex
	cleanups []func()
	skipped  []string
}

// AtExit registers work to do after the last test.
func AtExit(cleanup func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.cleanups = append(shared.cleanups, cleanup)
}

// Main runs a package's tests, stops the servers that they started, and says what was skipped.
func Main(m *testing.M) {
	code := m.Run()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
	for _, why := range shared.skipped {
		announce("skipped " + why + "\n")
	}
	os.Exit(code)
}

// announce writes past go test, which hides the output of a package that passes.
func announce(text string) {
	for _, path := range []string{fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), "/dev/tty"} {
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			continue
		}
		if out, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = out.WriteString(text)
			_ = out.Close()
			return
		}
	}
	fmt.Fprint(os.Stderr, text)
}

// Missing skips a test whose suite needs something that this machine lacks. Under CI it fails the test.
func Missing(t testing.TB, suite, why string) {
	t.Helper()
	message := "the " + suite + " tests: " + why
	if os.Getenv("CI") != "" {
		t.Fatal("cannot run " + message)
	}
	shared.Lock()
	if !slices.Contains(shared.skipped, message) {
		shared.skipped = append(shared.skipped, message)
	}
	shared.Unlock()
	t.Skip(message)
}

func needProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Missing(t, name, "it is not installed")
	}
}

// Eventually waits for a condition, and fails the test if it does not come.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless two values are equal.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains fails the test unless the text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.6000s", part, text)
		}
	}
}

// Long reports whether the tests that take minutes are to run in full, as they do under make long.
func Long() bool { return os.Getenv("TIDEMARK_LONG") != "" }
