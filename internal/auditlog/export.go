package auditlog

import (
	"context"
	"io"
	"strings"

	"tidemark/offsets/files"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// Export returns every audit entry that the filter lets through, as a table.
func (s Service) Export(ctx context.Context, filter store.AuditFilter) (files.Download, error) {
	filter.Cursor = store.Cursor{Limit: 500}
	entries, err := s.List(ctx, filter)
	// A row filter's search also matches topics, and the audit log's does not.
	search := strings.ToLower(filter.Search)
	matches := func(m *reset.Move) bool { return strings.Contains(strings.ToLower(m.Group), search) }
	return files.Download{Name: "audit.csv", Write: func(w io.Writer) error {
		sheet := files.NewAuditSheet(w)
		for len(entries) > 0 {
			for _, entry := range entries {
				moves, _, err := s.StreamMoves(ctx, entry, store.RowFilter{Group: filter.Group, Search: filter.Search})
				if err != nil {
					return err
				}
				if err := sheet.Add(entry, moves.Where(matches)); err != nil {
					return err
				}
				filter.Before = entry.ID
			}
			if entries, err = s.List(ctx, filter); err != nil {
				return err
			}
		}
		return sheet.Close()
	}}, err
}
