package auditlog

import (
	"context"
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/store"
)

// FeedPage is a stretch of the audit log, oldest first, in which and before which no further entry can appear.
type FeedPage struct {
	Entries []*audit.Entry
	Next    int64 // the id to go on after
	More    bool  // the limit has cut the page short
}

// Feed returns the first entries after filter.After, as List shows them.
// It holds back those that a transaction with a lower id may still come before, so going on after any id that it gave misses nothing.
func (s Service) Feed(ctx context.Context, filter store.AuditFilter) (FeedPage, error) {
	settled, err := s.settledFrom(ctx, filter.After)
	if err != nil {
		return FeedPage{}, err
	}
	limit := filter.Limit
	filter.OldestFirst, filter.Cursor = true, store.Cursor{Before: settled + 1, Limit: limit + 1}
	entries, err := s.List(ctx, filter)
	if err != nil {
		return FeedPage{}, err
	}
	if len(entries) > limit {
		return FeedPage{Entries: entries[:limit], Next: entries[limit-1].ID, More: true}, nil
	}
	return FeedPage{Entries: entries, Next: settled}, nil
}

// Tail returns the last entries that Feed would give now.
func (s Service) Tail(ctx context.Context, filter store.AuditFilter) (FeedPage, error) {
	settled, err := s.settledFrom(ctx, filter.After)
	if err != nil {
		return FeedPage{}, err
	}
	filter.Before = settled + 1
	entries, err := s.List(ctx, filter)
	slices.Reverse(entries)
	return FeedPage{Entries: entries, Next: settled}, err
}

// settledFrom returns the id up to which a reader who has got to another may read.
func (s Service) settledFrom(ctx context.Context, after int64) (int64, error) {
	if err := s.caller.Need(access.Viewer); err != nil {
		return 0, err
	}
	horizon, err := s.cluster.Store.AuditHorizon(ctx)
	if err != nil {
		return 0, err
	}
	if after > horizon.Newest { // waiting would silently pass over the entries up to that id
		return 0, usererr.InField("after", usererr.Conflict.Errorf(
			"The audit log ends at entry %d, before %d. That id is from another database, or this one was restored from a backup.",
			horizon.Newest, after,
		))
	}
	return max(horizon.Settled, after), nil
}
