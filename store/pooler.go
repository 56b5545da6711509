package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
)

// ErrTransactionPooler is for a pooler that lends a server's session to one client after another, with the locks that it holds.
var ErrTransactionPooler = usererr.Unavailable.Errorf(
	"PostgreSQL is behind a pooler in transaction or statement mode, which cannot keep Tidemark's locks. " +
		"Connect directly, or put the pooler in session mode.")

const poolerTimeout = 15 * time.Second

// session is a connection outside the pools, with a session on the server that is its own, and can hold locks.
type session struct {
	*pgx.Conn
	pid uint32 // of the server's process
}

// openSession connects, and refuses a pooler that gives the connection no session of its own.
func openSession(ctx context.Context, config *pgx.ConnConfig) (*session, error) {
	config = config.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // such a pooler would lose a prepared statement, with an error that hides the cause
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	probing, cancel := context.WithTimeout(ctx, poolerTimeout)
	defer cancel()
	s := &session{Conn: conn}
	s.pid, err = backendPID(probing, conn)
	if pooled := s.pid != conn.PgConn().PID(); err == nil && pooled { // a pooler greets its clients with an id of its own making
		err = s.checkUnshared(probing)
	}
	if err != nil {
		s.close(ctx)
		return nil, err
	}
	return s, nil
}

// checkUnshared takes turns with a second connection. A pooler that lends out the session that was freed last gives both the same one,
// and a pooler that goes round its sessions gives this connection another.
func (s *session) checkUnshared(ctx context.Context) error {
	other, err := pgx.ConnectConfig(ctx, s.Config())
	if err != nil {
		return err
	}
	defer func() { _ = other.Close(ctx) }()
	for range 4 {
		for _, conn := range []*pgx.Conn{s.Conn, other} {
			pid, err := backendPID(ctx, conn)
			if err != nil {
				return err
			}
			if (pid == s.pid) != (conn == s.Conn) {
				return ErrTransactionPooler
			}
		}
	}
	return nil
}

func backendPID(ctx context.Context, conn *pgx.Conn) (pid uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
	return pid, err
}

func (s *session) close(ctx context.Context) { _ = s.Close(context.WithoutCancel(ctx)) }
