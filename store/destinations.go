package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
)

// Destinations lists where notices can go.
func (s *Store) Destinations(ctx context.Context) (alert.Destinations, error) {
	destinations, err := allDestinations(ctx, s.pool)
	return destinations, wrap("listing destinations", err)
}

func allDestinations(ctx context.Context, db querier) (alert.Destinations, error) {
	rows, _ := db.Query(ctx, `SELECT id, name, kind, declared, problem FROM destinations ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[alert.Destination])
}

// Endpoint returns how to reach a destination. It is nil for one that only the settings file has had.
func (s *Store) Endpoint(ctx context.Context, id int64) (endpoint *alert.Endpoint, err error) {
	err = s.pool.QueryRow(ctx, `SELECT endpoint FROM destinations WHERE id = $1`, id).Scan(&endpoint)
	return endpoint, wrap("reading a destination", err)
}

// CreateDestination stores a destination, and fills in its id.
func (s *Store) CreateDestination(ctx context.Context, d *alert.Destination, endpoint alert.Endpoint, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx,
			`INSERT INTO destinations (name, kind, endpoint) VALUES ($1, $2, $3) RETURNING id`, d.Name, d.Kind, endpoint,
		).Scan(&d.ID)
		return orConflict(err, "name", "There is a destination named %s already.", d.Name)
	})
}

// DeleteDestination deletes a destination that no rule or owner uses, and that has no incident open.
func (s *Store) DeleteDestination(ctx context.Context, d alert.Destination, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		var open int
		err := tx.QueryRow(ctx, `WITH deleted AS (DELETE FROM destinations WHERE id = $1)
			SELECT count(*) FROM alerts WHERE sent_to = $1`, d.ID).Scan(&open)
		if err == nil && open > 0 && d.Kind.HasIncidents() {
			return usererr.Conflict.Errorf("Tidemark has yet to close %s at %s. Try again after the next read.",
				human.Count(open, "incident"), d.Name)
		}
		return orConflict(err, "", "Some rule or owner still sends to %s. Change that first.", d.Name)
	})
}
