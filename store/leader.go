package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Lead waits until this process is the cluster's only leader, and then calls lead. That call's context
// ends when the lock may have been lost. Lead returns once lead has, with the cause.
// A leader that is cut off from the database loses the lock after the given time.
func (s *Store) Lead(ctx context.Context, cluster string, timeout time.Duration, lead func(context.Context)) error {
	beat := timeout / 8
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return wrap("connecting for the leader's lock", err)
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	// If this process is cut off, the server drops the lock, later than the pings below give up.
	if _, err := conn.Exec(ctx, fmt.Sprintf(`SET idle_session_timeout = %d`, timeout.Milliseconds())); err != nil {
		return wrap("setting up the leader's lock", err)
	}
	// Polled, since a statement that waits for the lock would hold back vacuum for as long as it waits.
	for held := false; !held; {
		const tryLock = `SELECT pg_try_advisory_lock(hashtextextended('tidemark leader ' || $1, 0))`
		if err := conn.QueryRow(ctx, tryLock, cluster).Scan(&held); err != nil {
			return wrap("taking the leader's lock", err)
		}
		if !held {
			select {
			case <-ctx.Done():
			case <-time.After(beat):
			}
		}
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
		case <-time.After(beat):
		}
		ping, cancel := context.WithTimeout(ctx, 4*beat)
		err := conn.Ping(ping)
		cancel()
		if err != nil {
			return wrap("keeping the leader's lock", err)
		}
	}
}
