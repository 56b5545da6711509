package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Check connects as Open does, but changes nothing. It describes the server, or says why Tidemark could not use it.
func Check(ctx context.Context, url string) (string, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return "", errors.New("its URL cannot be read; write it like postgres://user:password@host:5432/database") // the cause may quote it
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	conn, err := openSession(ctx, config.ConnConfig)
	if err != nil {
		return "", err
	}
	defer conn.close(ctx)
	var (
		major                       int
		schema                      string
		readOnly, mayCreate, filled bool
	)
	err = conn.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int / 10000, coalesce(current_schema(), ''),
			current_setting('transaction_read_only')::bool, coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
			EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'goose_db_version')`,
	).Scan(&major, &schema, &readOnly, &mayCreate, &filled)
	found := fmt.Sprintf("PostgreSQL %d, schema %s", major, schema)
	switch {
	case err != nil:
		return "", err
	case major < 14:
		return "", fmt.Errorf("it is PostgreSQL %d, and Tidemark needs 14 or later", major)
	case schema == "":
		return "", errors.New("its search_path names no schema that this user may use")
	case readOnly:
		return "", errors.New("it is read-only, as a standby is")
	case !mayCreate && !filled:
		return "", fmt.Errorf("this user may not create tables in the schema %s", schema)
	case !mayCreate:
		return found + ", where this user may not create the tables of an upgrade", nil
	case !filled:
		return found + ", where the first start will create the tables", nil
	}
	return found, nil
}
