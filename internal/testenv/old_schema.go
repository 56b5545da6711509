package testenv

import (
	"database/sql"
	"testing"

	"github.com/pressly/goose/v3"

	"tidemark/migrations"
)

// DatabaseAt returns a database with the schema of an earlier release.
func DatabaseAt(t testing.TB, version int64) string {
	t.Helper()
	url := Database(t)
	db, err := sql.Open("pgx", url)
	Check(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files)
	Check(t, err)
	_, err = provider.UpTo(t.Context(), version)
	Check(t, err)
	Check(t, provider.Close())
	return url
}
