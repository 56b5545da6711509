package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets/leader"
)

// ErrCannotWrite is for a database in which a leader could do nothing.
var ErrCannotWrite = usererr.Unavailable.Errorf(
	"Tidemark cannot write to its database: that is a standby or set to read-only, or the user lacks the right.")

// Candidate is a process that offers to lead a cluster.
type Candidate struct {
	Cluster string
	Timeout time.Duration // after which a leader that is cut off from the database loses the lock
	Yields  bool          // it leads only while there is no candidate that does not yield
}

// A cluster has two advisory locks. The leader holds the first. Each candidate that does not yield shares the second.
const (
	leaderLock    = `lock_key('leader ' || $1)`
	candidateLock = `lock_key('candidate ' || $1)`
)

// isHeld is an expression for whether any session holds an advisory lock. Unlike trying the lock, it gets in nobody's way.
func isHeld(key string) string {
	return `EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND (classid::bigint << 32 | objid::bigint) = ` + key + `
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`
}

// Lead waits until this process is the cluster's only leader, and then calls lead. That call's context ends when the lock
// may have been lost, or is to be given up. Lead returns once lead has, with the cause, which is nil if the candidate has yielded.
func (s *Store) Lead(ctx context.Context, candidate Candidate, lead func(context.Context)) error {
	conn, err := openSession(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return wrap("connecting for the leader's lock", err)
	}
	defer conn.close(ctx)
	e := election{candidate, conn}
	if err := e.enter(ctx); err != nil {
		return wrap("setting up the leader's lock", err)
	}
	if err := e.win(ctx); err != nil {
		return wrap("taking the leader's lock", err)
	}
	leading, resign := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		lead(leading)
	}()
	defer func() {
		resign()
		<-done
	}()
	for {
		select {
		case <-done:
			return ctx.Err()
		case <-time.After(e.beat()):
		}
		if eligible, err := e.eligible(ctx); !eligible {
			return wrap("keeping the leader's lock", err)
		}
	}
}

// election is a candidate, with the session that holds its locks.
type election struct {
	Candidate
	conn *session
}

func (e election) beat() time.Duration { return e.Timeout / 8 }

// ask runs a query for one row. It gives up before the server would drop the locks of a process that is cut off.
func (e election) ask(ctx context.Context, query string, args []any, into ...any) error {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout/2)
	defer cancel()
	return e.conn.QueryRow(ctx, query, args...).Scan(into...)
}

func (e election) enter(ctx context.Context) error {
	idleLimit := fmt.Sprint(e.Timeout.Milliseconds())
	if err := e.ask(ctx, `SELECT set_config('idle_session_timeout', $1, false)`, []any{idleLimit}, nil); err != nil || e.Yields {
		return err
	}
	if _, err := e.eligible(ctx); err != nil { // or else others would yield to a candidate that cannot lead
		return err
	}
	return e.ask(ctx, `SELECT pg_try_advisory_lock_shared(`+candidateLock+`)`, []any{e.Cluster}, nil)
}

// win polls, since a statement that waits for the lock would hold back vacuum for as long as it waits.
func (e election) win(ctx context.Context) error {
	for {
		eligible, err := e.eligible(ctx)
		won := false
		if eligible {
			err = e.ask(ctx, `SELECT pg_try_advisory_lock(`+leaderLock+`)`, []any{e.Cluster}, &won)
		}
		if won || err != nil {
			return err
		}
		pace.Sleep(ctx, e.beat())
	}
}

// eligible reports whether the candidate may lead now. A standby grants advisory locks too, so holding one proves little.
func (e election) eligible(ctx context.Context) (bool, error) {
	var pid uint32
	var writable, yields bool
	err := e.ask(ctx, `SELECT pg_backend_pid(),
		current_setting('transaction_read_only') = 'off' AND has_table_privilege('history_heads', 'INSERT'),
		$2 AND `+isHeld(candidateLock), []any{e.Cluster, e.Yields}, &pid, &writable, &yields)
	switch {
	case err != nil:
		return false, err
	case pid != e.conn.pid:
		return false, ErrTransactionPooler
	case !writable:
		return false, ErrCannotWrite
	}
	return !yields, nil
}

// ObserveLeader finds out whether a cluster has a leader, and how far that has got with history.
func (s *Store) ObserveLeader(ctx context.Context, cluster string) (seen leader.Observation, err error) {
	err = s.pool.QueryRow(ctx, `SELECT `+isHeld(leaderLock)+`, read_at,
			coalesce((SELECT cause FROM history_failures WHERE cluster = $1 AND head IS NOT DISTINCT FROM read_at), '')
		FROM (SELECT (SELECT read_at FROM history_heads WHERE cluster = $1)) AS newest`, cluster,
	).Scan(&seen.LockHeld, (*zeronull.Timestamptz)(&seen.WrittenAt), &seen.Failure)
	return seen, wrap("looking for the leader", err)
}

// SaveHistoryFailure stores why history was not written. ObserveLeader gives that cause until history is written again.
func (s *Store) SaveHistoryFailure(ctx context.Context, cluster, cause string) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO history_failures AS f VALUES ($1, (SELECT read_at FROM history_heads WHERE cluster = $1), $2)
		ON CONFLICT (cluster) DO UPDATE SET head = excluded.head, cause = excluded.cause WHERE f IS DISTINCT FROM excluded`, cluster, cause)
	return wrap("saving why history was not written", err)
}
