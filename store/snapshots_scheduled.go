package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// HasScheduledSnapshot reports whether a scheduled snapshot was taken within a window.
func (s *Store) HasScheduledSnapshot(ctx context.Context, cluster string, within offsets.Window) (exists bool, err error) {
	err = s.pool.QueryRow(ctx,
		`SELECT EXISTS (SELECT FROM snapshots WHERE cluster = $1 AND scheduled AND created_at >= $2 AND created_at < $3)`,
		cluster, within.From, within.To,
	).Scan(&exists)
	return exists, wrap("looking for a scheduled snapshot", err)
}

// ScheduledSnapshots lists a cluster's scheduled snapshots, newest first. It measures each the first time.
func (s *Store) ScheduledSnapshots(ctx context.Context, cluster string) (snapshot.Stock, error) {
	// A run has two index entries besides its row, and a page loses about half a row at its end.
	_, err := s.pool.Exec(ctx, `INSERT INTO snapshot_sizes SELECT id, (
			SELECT 1000 + coalesce(sum(pg_column_size(run.*) * 1.1 + 80), 0) FROM snapshot_offsets run WHERE owner = id
		) FROM snapshots WHERE cluster = $1 AND scheduled AND NOT EXISTS (SELECT FROM snapshot_sizes WHERE snapshot_id = id)
		FOR KEY SHARE OF snapshots ON CONFLICT DO NOTHING`, cluster)
	if err != nil {
		return nil, wrap("measuring scheduled snapshots", err)
	}
	// A plan of any cluster may restore it. Only such a plan's request is parsed: another's may be large, and hold a NUL.
	rows, _ := s.pool.Query(ctx, `WITH restoring AS MATERIALIZED (SELECT request FROM plans WHERE strategy = $2 AND state = ANY($3))
		SELECT id, created_at, bytes, id::text IN (SELECT substring(request::text FROM '"snapshot":(\d+)') FROM restoring) IS TRUE
		FROM snapshots JOIN snapshot_sizes ON snapshot_id = id WHERE cluster = $1 AND scheduled ORDER BY id DESC`,
		cluster, reset.Restore{}.Name(), []reset.State{reset.Previewed, reset.Awaiting, reset.Queued, reset.Applying})
	stock, err := pgx.CollectRows(rows, pgx.RowToStructByPos[snapshot.Scheduled])
	return stock, wrap("listing scheduled snapshots", err)
}

// DeleteScheduledSnapshots deletes some, and has PostgreSQL reuse their disk for the next.
func (s *Store) DeleteScheduledSnapshots(ctx context.Context, surplus snapshot.Stock) error {
	if len(surplus) == 0 {
		return nil
	}
	for _, snap := range surplus { // one at a time, so that a long clean-up keeps what it has done
		if _, err := s.pool.Exec(ctx, `DELETE FROM snapshots WHERE id = $1 AND scheduled`, snap.ID); err != nil {
			return wrap("deleting a scheduled snapshot", err)
		}
	}
	// Autovacuum would wait until a fifth of the table is dead, which would take that much more disk.
	_, err := s.pool.Exec(ctx, `VACUUM (SKIP_LOCKED) snapshot_offsets`)
	return wrap("deleting scheduled snapshots", err)
}

// Now returns the time by the database's clock.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT now()`).Scan(&now)
	return now, wrap("reading the database's clock", err)
}
