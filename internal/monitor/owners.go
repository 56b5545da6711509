package monitor

import (
	"context"
	"time"
)

// ReloadOwners has the next view take in the owners as the database has them now. If they have changed, that view comes at once.
func (m *Monitor) ReloadOwners(ctx context.Context) {
	if m.loadOwners(ctx) {
		m.RequestRead()
	}
}

// loadOwners reports whether the owners have changed. If the database does not answer, the last ones stay.
func (m *Monitor) loadOwners(ctx context.Context) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, min(m.interval, 2*time.Second))
	defer cancel()
	q := &m.lookups
	q.ownersMu.Lock()
	defer q.ownersMu.Unlock()
	owners, err := m.archive.Store.Owners(ctx, m.archive.Cluster)
	if err != nil {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	changed, q.found.Owners = !owners.Equal(q.found.Owners), owners
	return changed
}
