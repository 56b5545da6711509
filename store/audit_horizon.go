package store

import "context"

// AuditHorizon says how far the audit log can be read in the order of its ids.
type AuditHorizon struct {
	Newest  int64 // the highest id that has been committed
	Settled int64 // no entry with this id or a lower one can still appear
}

// AuditHorizon finds the horizon, which holds for the queries that begin after it has returned.
// Only a transaction that has appended an entry, and is still open, keeps Settled below Newest.
func (s *Store) AuditHorizon(ctx context.Context) (h AuditHorizon, err error) {
	// The order matters. Whoever has an id below Newest announced a floor before Newest was committed.
	// So the second query either finds that floor, or that transaction has ended.
	if err := s.pool.QueryRow(ctx, `SELECT coalesce(max(id), 0) FROM audit`).Scan(&h.Newest); err != nil {
		return h, wrap("reading the audit log", err)
	}
	err = s.pool.QueryRow(ctx, `SELECT least($1::bigint, min(floor)) FROM audit_floors`, h.Newest).Scan(&h.Settled)
	return h, wrap("reading the audit log", err)
}
