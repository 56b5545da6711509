//go:build unix

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	downloader "github.com/fergusstrange/embedded-postgres"
)

const (
	oldestMajor     = 14
	downloadMajor   = 17
	downloadVersion = "17.11.0"
)

// Installed lists the folders in which PostgreSQL's programs may be installed on this machine.
func Installed() []string {
	var dirs []string
	if path, err := exec.LookPath("postgres"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*", "/usr/local/pgsql/bin",
		"/opt/homebrew/opt/postgresql@*/bin", "/usr/local/opt/postgresql@*/bin",
	} {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// majorIn returns the major version of the programs in dir, or 0 if the owner cannot run them.
func majorIn(ctx context.Context, dir string, owner owner) int {
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "initdb"), "--version")
	owner.runAs(cmd)
	out, _ := cmd.Output()
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}

// findBinaries returns a folder with PostgreSQL's programs, of the wanted major version unless that is 0.
func findBinaries(ctx context.Context, config Config, owner owner, wanted int) (string, error) {
	for _, dir := range config.BinDirs {
		if major := majorIn(ctx, dir, owner); major >= oldestMajor && (wanted == 0 || major == wanted) {
			return dir, nil
		}
	}
	if wanted != 0 && wanted != downloadMajor {
		return "", fmt.Errorf("the database in %s was made by PostgreSQL %d, which is not installed, and it has been left as it is. "+
			"Install PostgreSQL %[2]d, or upgrade that folder with pg_upgrade (see docs/running.md)", config.database(), wanted)
	}
	dir := filepath.Join(config.CacheDir, "postgresql-"+downloadVersion)
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		slog.InfoContext(ctx, "PostgreSQL is not installed, so it is downloaded once (15 to 60 MB)", "version", downloadVersion, "to", dir)
		if err := download(dir); err != nil {
			return "", fmt.Errorf("downloading PostgreSQL: %w; install PostgreSQL %d or later, or give --database-url", err, oldestMajor)
		}
	}
	return filepath.Join(dir, "bin"), nil
}

// download unpacks PostgreSQL into dir. The library is used for that alone, since it erases a data
// folder of another version. It has no call that only downloads, so it is told to start a server
// in a scratch folder, with a locale that makes it stop right after unpacking.
func download(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "download-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	unpacked := filepath.Join(scratch, "unpacked")
	stopped := downloader.NewDatabase(downloader.DefaultConfig().Version(downloadVersion).Port(0).Locale("unpack-only").Logger(io.Discard).
		CachePath(scratch).BinariesPath(unpacked).RuntimePath(filepath.Join(scratch, "run"))).Start()
	if _, err := os.Stat(filepath.Join(scratch, "run")); err != nil { // made once unpacking has succeeded
		return stopped
	}
	if err := os.Rename(unpacked, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
