package monitor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"tidemark/offsets/history"
)

// trim keeps all that Tidemark writes unasked about the cluster within the limits, and returns the chunks that it has dropped.
// Scheduled snapshots, the time index and the notes on groups each have a share. The chunks have what those leave.
func (a *Archive) trim(ctx context.Context, now time.Time) (dropped []history.Chunk, err error) {
	// Only dropping a chunk gives disk back at once. So that is tried even if the rest fails, as it may on a full disk.
	others, othersErr := a.trimOthers(ctx)
	chunks, err := a.Store.SizedChunks(ctx, a.Cluster)
	surplus := chunks.ToDrop(a.Limits.ForChunks(others), now)
	if err != nil || len(surplus) == 0 {
		return nil, errors.Join(othersErr, err)
	}
	if len(surplus) == len(chunks) {
		slog.WarnContext(
			ctx, "the size limit is too small for even the newest history, which starts over; raise --history-size", "cluster", a.Cluster,
		)
	}
	if err := a.Store.DropChunks(ctx, surplus); err != nil {
		return nil, errors.Join(othersErr, err)
	}
	return surplus, errors.Join(othersErr, a.Store.ForgetSeriesBeforeHistory(ctx, a.Cluster))
}

// trimOthers trims all but the chunks, and returns what that takes then. The Janitor trims the notes on groups.
func (a *Archive) trimOthers(ctx context.Context) (bytes int64, err error) {
	shortLived, err := a.Store.SurplusSeries(ctx, a.Cluster)
	if err == nil {
		err = a.Store.ForgetSeries(ctx, shortLived)
	}
	snapshots, snapshotsErr := a.TrimSnapshots(ctx, a.Limits.ForSnapshots())
	index, indexErr := a.Store.TrimTimeIndexes(ctx, a.Cluster, a.Limits.ForTimeIndex())
	catalog, catalogErr := a.Store.CatalogBytes(ctx, a.Cluster)
	groups, groupsErr := a.Store.GroupDataBytes(ctx, a.Cluster)
	return snapshots + index + catalog + groups, errors.Join(err, snapshotsErr, indexErr, catalogErr, groupsErr)
}

// TrimSnapshots deletes the oldest scheduled snapshots until the rest fit into some bytes, and returns what those take.
func (a *Archive) TrimSnapshots(ctx context.Context, room int64) (bytes int64, err error) {
	stock, err := a.Store.ScheduledSnapshots(ctx, a.Cluster)
	if err != nil {
		return 0, err
	}
	surplus := stock.Beyond(room)
	return stock.Bytes() - surplus.Bytes(), a.Store.DeleteScheduledSnapshots(ctx, surplus)
}
