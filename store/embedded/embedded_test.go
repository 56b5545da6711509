//go:build unix

package embedded_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/store/embedded"
)

func TestMain(m *testing.M) { Main(m) }

const (
	remember = "CREATE TABLE kept AS SELECT 1"
	recall   = "SELECT FROM kept"
)

func start(t *testing.T, config embedded.Config, statement string) *embedded.Server {
	t.Helper()
	NeedPostgres(t)
	server, err := embedded.Start(t.Context(), config)
	Check(t, err)
	t.Cleanup(server.Stop)
	Check(t, SQL(server.URL, statement))
	return server
}

func TestDataSurvivesEveryRefusal(t *testing.T) {
	// A socket's path may have 107 bytes, and this one is longer.
	config := embedded.NewConfig(filepath.Join(t.TempDir(), strings.Repeat("deep, and spaced ", 8)))
	start(t, config, remember).Stop()
	versionFile := filepath.Join(config.DataDir, "postgres", "PG_VERSION")
	version, err := os.ReadFile(versionFile)
	Check(t, err)
	for content, message := range map[string]string{"13\n": "made by PostgreSQL 13", "99\n": "pg_upgrade", "": "is not empty"} {
		Check(t, os.WriteFile(versionFile, []byte(content), 0o600))
		if _, err := embedded.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), message) {
			t.Fatalf("with version %q: %v", content, err)
		}
	}
	Check(t, os.WriteFile(versionFile, version, 0o600))
	start(t, config, recall)
}

func TestServerIsClosedToOtherUsers(t *testing.T) {
	config := embedded.NewConfig(t.TempDir())
	start(t, config, `DO $$ BEGIN ASSERT current_setting('listen_addresses') = '', 'it listens on TCP'; END $$`)
	for _, name := range []string{"postgres", "postgres/.s.PGSQL.5432", "postgres.log"} {
		info, err := os.Stat(filepath.Join(config.DataDir, name))
		Check(t, err)
		Equal(t, "what others may do with "+name, info.Mode().Perm()&0o077, 0)
	}
}

func TestServerComesBackAfterItIsKilled(t *testing.T) {
	config := embedded.NewConfig(t.TempDir())
	server := start(t, config, remember)
	postmaster := func() int {
		text, _ := os.ReadFile(filepath.Join(config.DataDir, "postgres", "postmaster.pid"))
		pid, _ := strconv.Atoi(strings.Split(string(text), "\n")[0])
		return pid
	}
	killed := postmaster()
	Equal(t, "it has a process id", killed > 1, true)
	Check(t, syscall.Kill(killed, syscall.SIGKILL))
	Eventually(t, "a new server", func() bool { return postmaster() != killed && SQL(server.URL, recall) == nil })
}

func TestProgramsAreDownloadedOnceWhereNoneAreInstalled(t *testing.T) {
	cache, err := os.MkdirTemp("", "tidemark-cache-")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(cache)) })
	Check(t, os.Chmod(cache, 0o755))
	config := embedded.Config{DataDir: t.TempDir(), CacheDir: cache}
	server, err := embedded.Start(t.Context(), config)
	if err != nil && strings.Contains(err.Error(), "unable to connect") {
		Missing(t, "PostgreSQL download", "this machine is offline")
	}
	Check(t, err)
	Check(t, SQL(server.URL, remember))
	server.Stop()
	marker := filepath.Join(cache, "postgresql-17.11.0", "marker")
	Check(t, os.WriteFile(marker, nil, 0o600))

	// An installed server of another version must not be used on that data.
	config.BinDirs = embedded.Installed()
	start(t, config, recall)
	_, err = os.Stat(marker)
	Check(t, err)
}
