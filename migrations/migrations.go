// Package migrations holds the database schema, as goose migrations. A released one is never edited.
package migrations

import "embed"

// Files holds the SQL.
//
//go:embed *.sql
var Files embed.FS
