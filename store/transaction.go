package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/audit"
)

// beginWrite has the server end the transaction if this process is cut off, so that its locks hold up neither the next leader
// nor the audit log's feed.
const beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '20s';
	SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 2; SET LOCAL tcp_keepalives_count = 5;`

// commitGrace is how long the answer to a COMMIT is still awaited after the caller has gone.
const commitGrace = 5 * time.Second

// writeTx is a transaction that remembers the audit entries that were appended in it.
type writeTx struct {
	pgx.Tx
	appended []audit.Entry
}

// transact runs a transaction, which begins with some settings. Once it has committed, its audit entries go to the server's log.
func (s *Store) transact(ctx context.Context, settings string, work func(pgx.Tx) error) error {
	begun, err := s.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: beginWrite + settings})
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback(ctx) }() // which does nothing after a commit, and closes the connection if it fails
	tx := &writeTx{Tx: begun}
	if err := work(tx); err != nil {
		return err
	}
	if len(tx.appended) == 0 {
		return tx.Commit(ctx)
	}
	return tx.commitAndLog(ctx)
}

// commitAndLog outlasts ctx for a moment. A COMMIT that has been sent goes through even if its client hangs up, and must be logged.
func (tx *writeTx) commitAndLog(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	committing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(commitGrace, cancel) })
	defer stop()
	if err := tx.Commit(committing); err != nil {
		logUnconfirmed(ctx, tx.appended, err)
		return err
	}
	for i := range tx.appended {
		logEntry(ctx, &tx.appended[i])
	}
	return nil
}
