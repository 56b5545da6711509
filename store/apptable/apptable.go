// Package apptable reads the offsets that an application keeps in its own PostgreSQL or MySQL database.
package apptable

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Table is a query that returns group, topic, partition and offset.
type Table struct {
	Query    string
	LastRead bool // its offsets are of the last record read, and not of the next

	db     *sql.DB
	guards []string // run before the query, so that the server too keeps it from writing or running on
}

// The drivers quote the URL in their errors.
var errURL = errors.New("the URL is not like postgres://user:password@host/database or mysql://user:password@host/database")

// Open prepares the table's database, with a time limit for the query. It does not connect yet.
func (t *Table) Open(address string, limit time.Duration) error {
	u, err := url.Parse(address)
	if err != nil {
		return errURL
	}
	if u.Scheme == "mysql" || u.Scheme == "mariadb" {
		err = t.openMySQL(u, limit)
	} else {
		err = t.openPostgres(address, limit)
	}
	if err == nil {
		t.db.SetMaxOpenConns(1)
	}
	return err
}

func (t *Table) openPostgres(address string, limit time.Duration) error {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return errURL
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // one statement, and nothing kept on a pooled connection
	t.db, t.guards = stdlib.OpenDB(*config), []string{fmt.Sprintf("SET LOCAL statement_timeout = %d", limit.Milliseconds())}
	return nil
}

func (t *Table) openMySQL(u *url.URL, limit time.Duration) error {
	request, query, err := cutTLS(u.RawQuery)
	if err != nil {
		return err
	}
	config, err := mysql.ParseDSN(
		"tcp(" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")) + ")" + cmp.Or(u.EscapedPath(), "/") + "?" + query,
	)
	if misplacedParameter := strings.Contains(u.Path, "="); err != nil || misplacedParameter {
		return errURL
	}
	if err := request.apply(config, u.Hostname()); err != nil {
		return err
	}
	config.User, config.MultiStatements, config.Logger = u.User.Username(), false, &mysql.NopLogger{}
	config.Passwd, _ = u.User.Password()
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return errURL
	}
	// DDL would end the transaction, so the session is read-only too. MariaDB reads the first comment, and MySQL the second.
	t.db, t.guards = sql.OpenDB(connector), []string{
		"SET SESSION TRANSACTION READ ONLY",
		fmt.Sprintf(
			"SET SESSION sql_select_limit = DEFAULT /*M! , max_statement_time = %g */ /*!50708 , max_execution_time = %d */",
			limit.Seconds(), limit.Milliseconds(),
		),
	}
	return nil
}

// Read runs the query, read-only. Each offset that it returns is the next to read. A row whose offset is NULL has none.
func (t *Table) Read(ctx context.Context) ([]snapshot.Saved, error) {
	tx, err := t.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	for _, guard := range t.guards {
		if _, err := tx.ExecContext(ctx, guard); err != nil {
			return nil, err
		}
	}
	rows, err := tx.QueryContext(ctx, t.Query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var commits []snapshot.Saved
	for len(commits) <= offsets.MaxRows && rows.Next() {
		var row offsets.GroupPartition
		var offset sql.Null[int64]
		if err := rows.Scan(&row.Group, &row.Topic, &row.ID, &offset); err != nil {
			return nil, fmt.Errorf("the query must return group, topic, partition and offset: %w", err)
		}
		if t.LastRead {
			offset.V++
		}
		if offset.Valid {
			commits = append(commits, snapshot.Saved{GroupPartition: row, Commit: offsets.At(offset.V)})
		}
	}
	return commits, rows.Err()
}
