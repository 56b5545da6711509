package ops

import (
	"context"

	"tidemark/offsets"
	"tidemark/store"
)

// Audit lists the audit log, newest first.
func (c *Cluster) Audit(ctx context.Context, filter store.AuditFilter) ([]*offsets.Entry, error) {
	return c.store.Entries(ctx, c.Name, filter)
}

// AuditEntry returns an entry with some of its rows, and how many match.
func (c *Cluster) AuditEntry(ctx context.Context, id int64, slice store.Slice) (*offsets.Entry, []offsets.Move, int, error) {
	entry, err := c.store.Entry(ctx, c.Name, id)
	if err != nil {
		return nil, nil, 0, err
	}
	moves, total, err := c.EntryMoves(ctx, entry, slice)
	return entry, moves, total, err
}

// EntryMoves returns some rows of an entry that has been listed, and how many match.
func (c *Cluster) EntryMoves(ctx context.Context, entry *offsets.Entry, slice store.Slice) ([]offsets.Move, int, error) {
	if entry.Rows == 0 {
		return nil, 0, nil
	}
	return c.store.EntryMoves(ctx, entry.ID, slice)
}
