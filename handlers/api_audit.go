package handlers

import (
	"context"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/jsonline"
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

// wireEntry makes an entry with no rows yet.
func wireEntry(e *audit.Entry, total int) api.Entry {
	return api.Entry{
		ID: e.ID, Time: e.Time.UTC(), Since: nonZero(e.Since.UTC()), CanPutBack: e.CanPutBack(), Actor: e.Actor, Address: e.Address,
		Action: e.Action, Subject: e.Subject, Reason: e.Reason, Detail: e.Detail, Basis: e.Basis, Origin: e.Origin,
		Plan: e.Plan, Snapshot: e.Snapshot, Groups: append([]string{}, e.Groups...),
		Moves: []api.Move{}, Total: total,
	}
}

// streamEntries answers with entries as its items, each with its first rows: those of a group, if one is named.
func streamEntries[T any](ctx context.Context, svc *cluster.Services, answer T, entries []*audit.Entry, group string) *streamed[T] {
	items := func(use func(*api.Entry) error) error {
		for _, e := range entries {
			moves, total, err := svc.AuditLog().Moves(ctx, e, store.RowFilter{Group: group, Limit: rowsSize})
			if err != nil {
				return err
			}
			item := wireEntry(e, total)
			item.Moves = each(moves, func(m reset.Move) api.Move { return wireMove(&m, reset.PhaseOf(e), new([4]int64)) })
			if err := use(&item); err != nil {
				return err
			}
		}
		return nil
	}
	return streamList(answer, "items", items, func(e *api.Entry, b []byte) []byte { return jsonline.Append(b, e) })
}

func (s *server) apiAudit(ctx context.Context, svc *cluster.Services, in *struct {
	AuditFilter
	Newest
}) (*streamed[api.List[api.Entry]], error) {
	filter, err := in.filter(in.cursor())
	if err != nil {
		return nil, err
	}
	entries, err := svc.AuditLog().List(ctx, filter)
	if err != nil {
		return nil, err
	}
	entries, older := trim(entries, in.Limit, entryID)
	return streamEntries(ctx, svc, api.List[api.Entry]{Items: []api.Entry{}, NextBefore: nonZero(older)}, entries, in.Group), nil
}

func (s *server) apiEntry(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	StreamedRows
	Group string `query:"group" doc:"Only the rows of this group."`
}) (*streamed[api.Entry], error) {
	entry, err := svc.AuditLog().Entry(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	filter := in.slice()
	filter.Group = in.Group
	moves, total, err := svc.AuditLog().StreamMoves(ctx, entry, filter)
	if err != nil {
		return nil, err
	}
	return streamList(wireEntry(entry, total), "moves", moves, appendMoves(reset.PhaseOf(entry), nil)), nil
}

func (s *server) apiAuditSheet(ctx context.Context, svc *cluster.Services, in *AuditFilter) (*huma.StreamResponse, error) {
	filter, err := in.filter(store.Cursor{})
	if err != nil {
		return nil, err
	}
	return fileResponse(svc.AuditLog().Export(ctx, filter))
}
