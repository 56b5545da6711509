package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
)

// Destinations lists where notices can go.
func (s *Store) Destinations(ctx context.Context) ([]alert.Destination, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, slack, url, problem FROM destinations ORDER BY name`)
	destinations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[alert.Destination])
	return destinations, wrap("listing destinations", err)
}

// CreateDestination stores a destination, and fills in its id.
func (s *Store) CreateDestination(ctx context.Context, d *alert.Destination, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx,
			`INSERT INTO destinations (name, slack, url) VALUES ($1, $2, $3) RETURNING id`, d.Name, d.Slack, d.URL,
		).Scan(&d.ID)
		return orConflict(err, "name", "There is a destination named %s already.", d.Name)
	})
}

// DeleteDestination deletes a destination that no rule uses.
func (s *Store) DeleteDestination(ctx context.Context, d alert.Destination, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM destinations WHERE id = $1`, d.ID)
		return orConflict(err, "", "Some rule still sends to %s. Delete that first.", d.Name)
	})
}

// Delivery is a notice on its way.
type Delivery struct {
	ID     int64
	Notice alert.Notice
	Tries  int
	To     alert.Destination
}

// DueDeliveries returns the oldest notice of each destination, if it is due. So each gets its notices in order.
func (s *Store) DueDeliveries(ctx context.Context, cluster string) ([]Delivery, error) {
	rows, _ := s.pool.Query(ctx, `SELECT n.id, notice, tries, d.id, slack, url
		FROM (SELECT DISTINCT ON (destination_id) * FROM notices WHERE cluster = $1 ORDER BY destination_id, id) n
		JOIN destinations d ON d.id = destination_id WHERE due_at <= now()`, cluster)
	deliveries, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (d Delivery, err error) {
		return d, row.Scan(&d.ID, &d.Notice, &d.Tries, &d.To.ID, &d.To.Slack, &d.To.URL)
	})
	return deliveries, wrap("listing notices", err)
}

// RecordAttempt notes how a try went, on its destination too. With no time to wait before the next, it was the last.
func (s *Store) RecordAttempt(ctx context.Context, d Delivery, problem string, wait time.Duration) error {
	_, err := s.pool.Exec(ctx, `WITH
		done AS (DELETE FROM notices WHERE id = $1 AND $4::interval = '0'),
		again AS (UPDATE notices SET tries = tries + 1, due_at = now() + $4 WHERE id = $1 AND $4::interval > '0')
		UPDATE destinations SET problem = $3 WHERE id = $2`, d.ID, d.To.ID, problem, wait)
	return wrap("saving a delivery", err)
}
