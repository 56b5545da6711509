package auditlog

import (
	"context"
	"strings"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// List lists the audit log, newest first. An actor with limits sees the entries that have rows within them, and their own.
// Only admins see the addresses of others.
func (s Service) List(ctx context.Context, filter store.AuditFilter) ([]*audit.Entry, error) {
	if err := s.caller.Need(access.Viewer); err != nil {
		return nil, err
	}
	own, isAdmin := accountOf(s.caller.Actor.Name), s.caller.Rights.Somewhere(access.Admin)
	if s.caller.Actor.Limited() { // the account's own entries tell of what lies beyond the token's limits
		own = ""
	}
	filter.Visibility = store.Visibility{
		Within:      s.caller.Rights.Scope(access.Viewer),
		RecordReads: isAdmin, Accounts: s.caller.Actor.Grants.IsAdmin(), Own: own,
	}
	entries, err := s.cluster.Store.Entries(ctx, s.cluster.Name, filter)
	for _, e := range entries {
		if !isAdmin && accountOf(e.Actor) != own {
			e.Address = ""
		}
	}
	if err != nil || filter.Within == "" {
		return entries, err
	}
	ids := make([]int64, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	parts, err := s.cluster.Store.ScopedEntryRows(ctx, ids, filter.Within)
	for _, e := range entries {
		if part := parts[e.ID]; part.Rows < e.Rows { // its words may tell of the rest
			e.Subject, e.Reason, e.Detail = "Part of a larger change", "", "The rest is outside your grants."
			e.Rows, e.Groups, e.GroupCount = part.Rows, part.SomeGroups, part.Groups
		}
	}
	return entries, err
}

// accountOf takes the name of the token off an actor's.
func accountOf(actor string) string {
	account, _, _ := strings.Cut(actor, " (")
	return account
}

// Entry returns an entry as List shows it.
func (s Service) Entry(ctx context.Context, id int64) (*audit.Entry, error) {
	entries, err := s.List(ctx, store.AuditFilter{ID: id, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 || entries[0].ID != id {
		return nil, usererr.NotFound.Errorf("There is no audit entry %d.", id)
	}
	return entries[0], nil
}

// Get returns an entry with some of its rows, and how many match.
func (s Service) Get(ctx context.Context, id int64, filter store.RowFilter) (*audit.Entry, []reset.Move, int, error) {
	entry, err := s.Entry(ctx, id)
	if err != nil {
		return nil, nil, 0, err
	}
	moves, total, err := s.Moves(ctx, entry, filter)
	return entry, moves, total, err
}

// Moves returns some rows of an entry that has been listed, and how many match.
func (s Service) Moves(ctx context.Context, entry *audit.Entry, filter store.RowFilter) ([]reset.Move, int, error) {
	if entry.Rows == 0 {
		return nil, 0, nil
	}
	filter.Within = s.caller.Rights.Scope(access.Viewer)
	return s.cluster.Store.EntryMoves(ctx, entry.ID, filter)
}

// fewRows is how many rows an entry may have for them to be read in one statement, which is quicker than a stream.
const fewRows = 1000

// StreamMoves is Moves for any number of rows.
func (s Service) StreamMoves(ctx context.Context, entry *audit.Entry, filter store.RowFilter) (offsets.Stream[reset.Move], int, error) {
	if entry.Rows <= fewRows {
		moves, total, err := s.Moves(ctx, entry, filter)
		return offsets.StreamOf(moves), total, err
	}
	filter.Within = s.caller.Rights.Scope(access.Viewer)
	return s.cluster.Store.StreamEntryMoves(ctx, entry.ID, filter)
}
