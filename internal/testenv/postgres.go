package testenv

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/store"
	"tidemark/store/embedded"
)

var postgres = sync.OnceValues(func() (*embedded.Server, error) {
	dir, err := os.MkdirTemp("", "tidemark-test-postgres-")
	if err != nil {
		return nil, err
	}
	AtExit(func() { _ = os.RemoveAll(dir) })
	server, err := embedded.Start(context.Background(), embedded.NewConfig(dir))
	if err == nil {
		AtExit(server.Stop)
	}
	return server, err
})

var databases atomic.Int64

// NeedPostgres skips the test if PostgreSQL is neither installed nor to be downloaded.
func NeedPostgres(t testing.TB) *embedded.Server {
	t.Helper()
	server, err := postgres()
	if err != nil && strings.Contains(err.Error(), "downloading") {
		Missing(t, "PostgreSQL", err.Error())
	}
	Check(t, err)
	return server
}

// Database returns the URL of a new, empty database.
func Database(t testing.TB) string {
	t.Helper()
	return databaseLike(t, "template1")
}

// CopyOfDatabase returns the URL of a copy of a database that nobody is connected to, as restoring a backup would give.
func CopyOfDatabase(t testing.TB, url string) string {
	t.Helper()
	return databaseLike(t, regexp.MustCompile(`test_\d+`).FindString(url))
}

func databaseLike(t testing.TB, template string) string {
	t.Helper()
	server, name := NeedPostgres(t), fmt.Sprintf("test_%d", databases.Add(1))
	Check(t, SQL(server.URL, "CREATE DATABASE "+name+" TEMPLATE "+template))
	t.Cleanup(func() { Check(t, SQL(server.URL, "DROP DATABASE "+name+" WITH (FORCE)")) })
	return strings.Replace(server.URL, "/postgres?", "/"+name+"?", 1)
}

// Store opens a database, and closes it after the test.
func Store(t testing.TB, url string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// Hold runs statements in a transaction, and keeps that open, with its locks, until release is called or the test ends.
func Hold(t testing.TB, url, statements string) (release func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	Check(t, err)
	release = func() { _ = conn.Close(context.Background()) }
	t.Cleanup(release)
	_, err = conn.Exec(t.Context(), "BEGIN; "+statements)
	Check(t, err)
	return release
}

// SQL runs statements on a connection of their own.
func SQL(url, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, statements)
	return err
}
