package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var builtProgram = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "tidemark-test-binary-")
	if err != nil {
		return "", err
	}
	AtExit(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "tidemark")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", path, "tidemark/cmd/tidemark")
	build.Stderr = os.Stderr
	return path, errors.Join(build.Run(), os.Chmod(dir, 0o755))
})

// Tidemark prepares a run of the program, which is built on first use.
func Tidemark(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := builtProgram()
	Check(t, err)
	cmd := exec.CommandContext(context.Background(), path, args...)
	DieWithParent(cmd)
	return cmd
}
