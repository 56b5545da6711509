package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/alert"
)

// Delivery is a notice on its way.
type Delivery struct {
	ID     int64
	Notice alert.Notice
	Tries  int
	To     alert.Destination
}

// DueDeliveries returns the oldest notice of each destination that is not busy, if it is due. So each gets its notices in order.
func (s *Store) DueDeliveries(ctx context.Context, cluster string, busy []int64) ([]Delivery, error) {
	rows, _ := s.pool.Query(ctx, `SELECT n.id, notice, tries, d.id, name, declared
		FROM (SELECT DISTINCT ON (destination_id) * FROM notices WHERE cluster = $1 ORDER BY destination_id, id) n
		JOIN destinations d ON d.id = destination_id WHERE due_at <= now() AND d.id <> ALL(coalesce($2::bigint[], '{}'))`, cluster, busy)
	deliveries, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (d Delivery, err error) {
		return d, row.Scan(&d.ID, &d.Notice, &d.Tries, &d.To.ID, &d.To.Name, &d.To.Declared)
	})
	return deliveries, wrap("listing notices", err)
}

// Backlogged lists the destinations that have yet to get some notice of a cluster.
func (s *Store) Backlogged(ctx context.Context, cluster string) ([]int64, error) {
	rows, _ := s.pool.Query(ctx, `SELECT DISTINCT destination_id FROM notices WHERE cluster = $1`, cluster)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	return ids, wrap("listing notices", err)
}

// RecordAttempt notes how a try went, on its destination too. With no time to wait before the next, it was the last.
func (s *Store) RecordAttempt(ctx context.Context, d Delivery, problem string, wait time.Duration) error {
	_, err := s.pool.Exec(ctx, `WITH
		done AS (DELETE FROM notices WHERE id = $1 AND $4::interval = '0'),
		again AS (UPDATE notices SET tries = tries + 1, due_at = now() + $4 WHERE id = $1 AND $4::interval > '0')
		UPDATE destinations SET problem = $3 WHERE id = $2`, d.ID, d.To.ID, problem, wait)
	return wrap("saving a delivery", err)
}

// DropNotices deletes the notices from before a time that a destination has yet to get of a cluster.
func (s *Store) DropNotices(ctx context.Context, cluster string, destination int64, before time.Time) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM notices WHERE cluster = $1 AND destination_id = $2 AND (notice ->> 'time')::timestamptz < $3`,
		cluster, destination, before)
	return wrap("dropping notices", err)
}
