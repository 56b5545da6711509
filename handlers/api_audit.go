package handlers

import (
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// AuditFilter narrows the audit log.
type AuditFilter struct {
	Group  string `query:"group" doc:"Only entries, and rows, of this group."`
	Search string `query:"q" doc:"Only entries of groups whose names hold this text, in any letter case."`
	Actor  string `query:"actor"`
	Since  string `query:"since" doc:"A time, or a while ago like 2h."`
	Until  string `query:"until" doc:"A time, or a while ago. A date alone takes in that day."`
	Plan   int64  `query:"plan"`
	Only   string `query:"only" enum:"events,changes" doc:"What Tidemark did not cause; or that, and the plans that wrote."`
}

func (f AuditFilter) filter(cursor store.Cursor) (filter store.AuditFilter, err error) {
	filter = store.AuditFilter{
		Group: f.Group, Search: strings.TrimSpace(f.Search), Actor: f.Actor, Plan: f.Plan, Only: store.EntryKind(f.Only), Cursor: cursor,
	}
	if filter.Since, err = utcTime("since", f.Since); err == nil {
		filter.Until, err = untilIn(time.UTC, "until", f.Until)
	}
	return filter, err
}

func wireEntry(e *audit.Entry, moves []reset.Move, total int) api.Entry {
	return api.Entry{
		ID: e.ID, Time: e.Time.UTC(), Since: nonZero(e.Since.UTC()), CanPutBack: e.CanPutBack(), Actor: e.Actor, Address: e.Address,
		Action: e.Action, Subject: e.Subject, Reason: e.Reason, Detail: e.Detail, Basis: e.Basis, Origin: e.Origin,
		Plan: e.Plan, Snapshot: e.Snapshot, Groups: append([]string{}, e.Groups...),
		Moves: wireMoves(moves, reset.PhaseOf(e)), Total: total,
	}
}

// wireEntries gives each entry its first rows: those of a group, if one is named.
func wireEntries(ctx context.Context, svc *cluster.Services, entries []*audit.Entry, group string) ([]api.Entry, error) {
	items := make([]api.Entry, len(entries))
	for i, e := range entries {
		moves, total, err := svc.AuditLog().Moves(ctx, e, store.RowFilter{Group: group, Limit: rowsSize})
		if err != nil {
			return nil, err
		}
		items[i] = wireEntry(e, moves, total)
	}
	return items, nil
}

func (s *server) apiAudit(ctx context.Context, svc *cluster.Services, in *struct {
	AuditFilter
	Newest
}) (*reply[api.List[api.Entry]], error) {
	filter, err := in.filter(in.cursor())
	if err != nil {
		return nil, err
	}
	entries, err := svc.AuditLog().List(ctx, filter)
	if err != nil {
		return nil, err
	}
	entries, older := trim(entries, in.Limit, entryID)
	items, err := wireEntries(ctx, svc, entries, in.Group)
	return &reply[api.List[api.Entry]]{api.List[api.Entry]{Items: items, NextBefore: nonZero(older)}}, err
}

func (s *server) apiEntry(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	RowWindow
	Group string `query:"group" doc:"Only the rows of this group."`
}) (*reply[api.Entry], error) {
	filter := in.slice()
	filter.Group = in.Group
	entry, moves, total, err := svc.AuditLog().Get(ctx, in.ID, filter)
	if err != nil {
		return nil, err
	}
	return &reply[api.Entry]{wireEntry(entry, moves, total)}, nil
}

func (s *server) apiAuditSheet(ctx context.Context, svc *cluster.Services, in *AuditFilter) (*huma.StreamResponse, error) {
	filter, err := in.filter(store.Cursor{})
	if err != nil {
		return nil, err
	}
	return fileResponse(svc.AuditLog().Export(ctx, filter))
}
