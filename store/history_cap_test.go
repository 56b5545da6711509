package store_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
)

func TestScheduledSnapshotIsMeasuredAsNoLessThanItsDisk(t *testing.T) {
	t.Parallel()
	for _, partitions := range []int{1, 25, 2000} {
		url := Database(t)
		s, set := Store(t, url), snapshot.Set{}
		for n := range 4000 * min(partitions, 10) {
			p := offsets.Partition{Topic: "orders", ID: int32(n % partitions)}
			set.Offsets = append(set.Offsets, snapshot.Saved{
				Group: fmt.Sprintf("group-%05d", n/partitions), Partition: p,
				Offset: int64(n) * 982_451_653 % 1e9, Epoch: 3, TopicID: "AAAAAAAAAAAAAAAAAAAAAQ",
			})
		}
		Check(t, s.CreateSnapshot(t.Context(), &snapshot.Snapshot{Cluster: "c", Scheduled: true}, set, nil, nil))
		stock, err := s.ScheduledSnapshots(t.Context(), "c")
		Check(t, err)
		const emptyTable = 100_000
		Check(t, SQL(url, fmt.Sprintf(`DO $$ DECLARE size bigint := pg_total_relation_size('snapshot_offsets'); BEGIN
			ASSERT %d BETWEEN size - %d AND size * 1.3, format('%%s partitions: %%s on disk, measured as %%s', %d, size, %[1]d);
			ASSERT %[4]d >= size - %[2]d, format('%%s partitions: %%s on disk, estimated as %%s', %[3]d, size, %[4]d);
		END $$`, stock.Bytes(), emptyTable, partitions, set.EstimatedBytes())))
	}
}

func TestTimeIndexesOfDeletedTopicsGoFirstAndThenTheLargest(t *testing.T) {
	t.Parallel()
	url := Database(t)
	s, ctx := Store(t, url), t.Context()
	Check(t, SQL(url, `INSERT INTO history_series (cluster, kind, group_name, topic, topic_id, cluster_id)
		VALUES ('c', 'reads', '', '', '', 'id')`))
	indexes := map[string]history.TimeIndex{"gone": {{{}}}, "small": {{{}}}, "large": {{{}, {}, {}}}}
	Check(t, s.SaveTimeIndexes(ctx, "id", indexes, []string{"small", "large"}, time.Hour))
	Check(t, s.SaveTimeIndexes(ctx, "another cluster's", indexes, nil, time.Hour))
	room := int64(1 << 20)
	for _, want := range []string{"[gone large small]", "[large small]", "[small]"} {
		size, err := s.TrimTimeIndexes(ctx, "c", room)
		Check(t, err)
		left, err := s.TimeIndexes(ctx, "id", []string{"gone", "small", "large"})
		Check(t, err)
		Equal(t, "what is left", fmt.Sprint(slices.Sorted(maps.Keys(left))), want)
		room = size - 1
	}
	others, err := s.TimeIndexes(ctx, "another cluster's", []string{"gone", "small", "large"})
	Check(t, err)
	Equal(t, "another cluster's", len(others), 3)
}
