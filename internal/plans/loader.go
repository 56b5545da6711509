package plans

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/records"
	"tidemark/internal/snapshots"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// loader is the reset.Loader of a caller.
type loader struct{ Service }

func (l loader) FreshState(ctx context.Context, query offsets.Query) (reset.FreshState, error) {
	now, _, err := readFresh(ctx, l.cluster, query, l.cluster.Monitor.View().Changes)
	return now, err
}

func (l loader) FreshActivity(ctx context.Context, query offsets.Query) (reset.FreshState, error) {
	now, _, err := readActivity(ctx, l.cluster, query, l.cluster.Monitor.View().Changes)
	return now, err
}

func (l loader) OffsetsForTimes(ctx context.Context, times map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset {
	return l.cluster.Kafka.OffsetsForTimes(ctx, slices.Collect(maps.Keys(times)), func(p offsets.Partition) time.Time { return times[p] })
}

func (l loader) Running(names []string) []string { return l.groups().Running(names) }

func (l loader) Plan(ctx context.Context, id int64) (*reset.Plan, []reset.Move, error) {
	plan, moves, _, err := l.Moves(ctx, id, store.RowFilter{})
	return plan, moves, err
}

func (l loader) Event(ctx context.Context, id int64) (*audit.Entry, []reset.Move, error) {
	entry, moves, _, err := l.auditLog().Get(ctx, id, store.RowFilter{})
	return entry, moves, err
}

func (l loader) Snapshot(ctx context.Context, id int64) (*snapshot.Snapshot, snapshot.Set, error) {
	cluster, err := l.cluster.Store.SnapshotCluster(ctx, id)
	if err != nil {
		return nil, snapshot.Set{}, err
	}
	snap, set, err := snapshots.New(l.on(cluster)).Load(ctx, id)
	if usererr.Forbidden.Is(err) { // which would name a cluster that the caller may not know of
		err = usererr.NotFound.Errorf("There is no snapshot %d.", id)
	}
	return snap, set, err
}

// on returns another cluster, and the same actor as a caller there.
func (l loader) on(cluster string) (*backend.Cluster, *access.Caller) {
	return l.cluster.Peer(cluster), l.caller.Actor.On(cluster)
}

func (l loader) CommitsAt(ctx context.Context, names []string, at time.Time) (snapshot.Set, string, error) {
	past, err := l.groups().StateAt(ctx, names, at)
	if err != nil {
		return snapshot.Set{}, "", err
	}
	note := groups.DescribeSample(past, at)
	if cut := past.GroupsCut(); len(cut) > 0 {
		note += " Left out, since history did not keep their commit metadata: " + human.List(cut, len(cut)) + "."
	}
	return snapshot.Of(past.ClusterState()), note, nil
}

func (l loader) SeenGroups(ctx context.Context, names []string) ([]string, error) {
	return l.cluster.Store.SeenGroups(ctx, names)
}

func (l loader) CheckRecord(ctx context.Context, p offsets.Partition, offset int64) error {
	_, err := records.New(l.cluster, l.caller, nil).Get(ctx, p, offset) // only a search takes a slot
	return err
}

func (l loader) CountRecords(ctx context.Context, p offsets.Partition, within offsets.Range) offsets.Maybe[int64] {
	ctx, cancel := context.WithTimeout(ctx, backend.OptionalTimeout)
	defer cancel()
	scan := logs.Scan{Client: l.cluster.Kafka, Match: logs.MatchAll}
	var count int64
	for step, err := range scan.Run(ctx, []logs.PartitionRange{{Partition: p, Range: within}}) {
		if err != nil {
			return offsets.Maybe[int64]{}
		}
		count += int64(len(step.Matches))
	}
	return offsets.Some(count)
}
