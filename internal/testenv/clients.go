package testenv

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// clientFiles has a folder for each program that only some tests run, with the pinned versions of what it needs.
//
//go:embed clients
var clientFiles embed.FS

var installing sync.Mutex

// installClient copies a client's folder into the user's cache and runs some commands in it, unless that was done before.
// It returns the copy, whose name changes with the files and the commands.
func installClient(t testing.TB, client string, commands ...[]string) string {
	t.Helper()
	files, err := fs.Sub(clientFiles, "clients/"+client)
	Check(t, err)
	version, err := fingerprint(files, commands)
	Check(t, err)
	dir := cacheDir(client + "-" + version)

	installing.Lock()
	defer installing.Unlock()
	if _, err := os.Stat(dir); err != nil {
		Check(t, install(t.Context(), dir, files, commands))
	}
	return dir
}

func fingerprint(files fs.FS, commands [][]string) (string, error) {
	all := fmt.Append(nil, commands)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		all = fmt.Appendf(all, "%q%q", path, content)
		return err
	})
	return fmt.Sprintf("%.6x", sha256.Sum256(all)), err
}

// install works in another folder, so that dir appears only once it is complete.
func install(ctx context.Context, dir string, files fs.FS, commands [][]string) error {
	scratch := dir + ".partial"
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.CopyFS(scratch, files); err != nil {
		return err
	}
	for _, command := range commands {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Dir = scratch
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("installing a client with %q: %w\n%s", command, err, out)
		}
	}
	return os.Rename(scratch, dir)
}
