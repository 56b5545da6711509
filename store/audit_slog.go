package store

import (
	"context"
	"log/slog"
	"slices"

	"tidemark/offsets/audit"
)

// loggedGroups is how many of an entry's groups are named in the server's log: as many as in a list of entries.
const loggedGroups = 5

// logEntry writes a committed entry to the server's log. What users have typed goes only into values, which slog escapes.
func logEntry(ctx context.Context, e *audit.Entry) {
	fields := []slog.Attr{
		slog.Int64("id", e.ID), slog.Time("time", e.Time.UTC()), slog.String("cluster", e.Cluster),
		slog.String("actor", e.Actor), slog.String("address", e.Address), slog.String("action", e.Action),
		slog.String("subject", e.Subject), slog.String("reason", e.Reason), slog.String("detail", e.Detail),
		slog.Int64("plan", e.Plan), slog.Int64("snapshot", e.Snapshot), slog.Int("rows", e.Rows),
		slog.String("basis", string(e.Basis)), slog.String("origin", string(e.Origin)), slog.String("cluster_id", e.ClusterID),
	}
	fields = slices.DeleteFunc(fields, func(field slog.Attr) bool {
		return field.Value.Equal(slog.StringValue("")) || field.Value.Equal(slog.Int64Value(0))
	})
	if !e.Since.IsZero() {
		fields = append(fields, slog.Time("since", e.Since.UTC()))
	}
	if count := len(e.Groups); count > 0 {
		fields = append(fields, slog.Any("groups", e.Groups[:min(count, loggedGroups)]), slog.Int("group_count", count))
	}
	slog.LogAttrs(ctx, slog.LevelInfo, "audit", slog.GroupAttrs("entry", fields...))
}

// logUnconfirmed notes entries whose COMMIT failed. If only its answer was lost, they are in the database all the same.
func logUnconfirmed(ctx context.Context, entries []audit.Entry, err error) {
	slog.WarnContext(ctx, "the commit of audit entries was not confirmed, so they are not logged",
		"first_id", entries[0].ID, "last_id", entries[len(entries)-1].ID, "error", err)
}
