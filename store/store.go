// Package store keeps Tidemark's state in PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"tidemark/internal/usererr"
	"tidemark/migrations"
	"tidemark/offsets/audit"
)

// Store is a migrated database. Its connections are in three pools, so that slow work of one kind starves no other.
type Store struct {
	pool       *pgxpool.Pool // that this Store uses: the one for users' requests, unless it comes from Background
	background *pgxpool.Pool // for applying plans, and for the leader's jobs
	urgent     *pgxpool.Pool // for the few quick statements that cannot wait, such as renewing a lease
	disk       *disk
}

// Background returns the same database, over the connections that users' requests do not take.
func (s *Store) Background() *Store {
	return &Store{pool: s.background, background: s.background, urgent: s.urgent, disk: s.disk}
}

// Open connects to PostgreSQL and brings its schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// Pgx quotes the URL in its error, and cannot always find the password in a malformed one.
		return nil, errors.New(
			"the database URL cannot be read; write it like postgres://user:password@host:5432/database, with special characters " +
				"percent-encoded",
		)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.PingTimeout = config.ConnConfig.ConnectTimeout
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	s, err := connect(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to PostgreSQL: %w", err)
	}
	if err := s.migrate(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("preparing the database: %w", err)
	}
	return s, nil
}

// connect shares the connections out among the pools. None is opened before it is needed.
func connect(ctx context.Context, config *pgxpool.Config) (*Store, error) {
	var errs []error
	disk := watchDisk(config.ConnConfig)
	newPool := func(size int32) *pgxpool.Pool {
		own := config.Copy()
		own.MaxConns, own.MinConns = max(size, 1), min(config.MinConns, size)
		pool, err := pgxpool.NewWithConfig(ctx, own)
		errs = append(errs, err)
		return pool
	}
	all := config.MaxConns
	s := &Store{pool: newPool(all - all/3 - all/8), background: newPool(all / 3), urgent: newPool(all / 8), disk: disk}
	return s, errors.Join(errs...)
}

func (s *Store) migrate(ctx context.Context) error {
	key, err := s.migrationLockKey(ctx)
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(s.pool)
	defer func() { _ = db.Close() }()
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(key), lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	if _, err = provider.Up(ctx); err != nil {
		return err
	}
	current, newest, err := provider.GetVersions(ctx)
	if err == nil && current > newest {
		return fmt.Errorf("its schema is version %d, from a newer Tidemark; this one knows version %d", current, newest)
	}
	return err
}

// migrationLockKey returns a key for this schema alone, where goose's own is shared by every program that uses goose in the database.
// It asks in a session, so that a pooler which would keep the lock for good is refused before the lock is taken.
func (s *Store) migrationLockKey(ctx context.Context) (int64, error) {
	conn, err := openSession(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return 0, err
	}
	defer conn.close(ctx)
	var key *int64
	if err := conn.QueryRow(ctx, `SELECT hashtextextended('tidemark migrations ' || current_schema(), 0)`).Scan(&key); err != nil {
		return 0, err
	}
	if key == nil {
		return 0, errors.New("its search_path names no schema that exists and that this user may use; create the schema first")
	}
	return *key, nil
}

// Close closes the connections.
func (s *Store) Close() {
	s.pool.Close()
	s.background.Close()
	s.urgent.Close()
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error { return wrap("pinging", s.pool.Ping(ctx)) }

// write runs a transaction that is on disk when it returns, whatever the server's default.
func (s *Store) write(ctx context.Context, doing string, work func(pgx.Tx) error) error {
	const durable = `SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
	return wrap(doing, s.transact(ctx, durable, work))
}

// audited makes a change together with its audit entry, which the work may still fill in.
func (s *Store) audited(ctx context.Context, entry *audit.Entry, work func(pgx.Tx) error) error {
	return s.write(ctx, entry.Action, func(tx pgx.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// orConflict turns the breach of a unique key or a reference into an error for the user.
func orConflict(err error, field, format string, name string) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"23505", "23503", "23001"}, pgErr.Code) {
		return usererr.InField(field, usererr.Conflict.Errorf(format, name))
	}
	return err
}

// wrap says what was being done, and tells the user when the database is out of reach.
func wrap(doing string, err error) error {
	if _, forUser := errors.AsType[*usererr.Error](err); err == nil || forUser {
		return err
	}
	pgErr, fromServer := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case fromServer && pgErr.Code == "22021": // character_not_in_repertoire
		return usererr.Invalid.Errorf("The text holds a NUL character or is not UTF-8.")
	case fromServer && pgErr.Code == diskFull:
		return errors.Join(errDiskFull, err)
	case connecting, network, errors.Is(err, io.ErrUnexpectedEOF), fromServer && strings.HasPrefix(pgErr.Code, "57P"):
		return errors.Join(usererr.Unavailable.Errorf("PostgreSQL cannot be reached. Tidemark moves no offsets until it is back."), err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// orNotFound turns "no rows" into an error for the user.
func orNotFound(err error, what string, id int64) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return usererr.NotFound.Errorf("There is no %s %d.", what, id)
	}
	return wrap("reading a "+what, err)
}

// Cursor asks for one page of a list that is ordered newest first.
type Cursor struct {
	Before int64 // an id; 0 starts at the newest
	Limit  int
}
