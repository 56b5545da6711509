package reset

import (
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/snapshot"
)

// Loader gives strategies what they need from Kafka and the database, as far as the caller may see it.
type Loader interface {
	// FreshState reads the cluster afresh.
	FreshState(context.Context, offsets.Query) (FreshState, error)
	// FreshActivity is FreshState, with the Activity of each stopped group.
	FreshActivity(context.Context, offsets.Query) (FreshState, error)
	// OffsetsForTimes finds the first record from a time on, on each of some partitions.
	OffsetsForTimes(context.Context, map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset
	// Running keeps those of some groups that the latest timed read found running.
	Running(groups []string) []string

	// Plan, Event and Snapshot return what has an id, with all its rows. A snapshot may be another cluster's.
	Plan(ctx context.Context, id int64) (*Plan, []Move, error)
	Event(ctx context.Context, id int64) (*audit.Entry, []Move, error)
	Snapshot(ctx context.Context, id int64) (*snapshot.Snapshot, snapshot.Set, error)
	// CommitsAt returns what history has of some groups, or of all, and says when that was sampled.
	CommitsAt(ctx context.Context, groups []string, at time.Time) (set snapshot.Set, sampled string, err error)
	// CommitsOn returns where some groups, or all, stand on another cluster.
	CommitsOn(ctx context.Context, cluster string, groups []string) (set snapshot.Set, notes []string, err error)
	// FillResumeTimes fills in the resume times that a set lacks, for a move on the cluster with an id.
	FillResumeTimes(ctx context.Context, set snapshot.Set, clusterID string) error
	// SeenGroups keeps those of some groups that Tidemark has read from Kafka itself.
	SeenGroups(ctx context.Context, groups []string) ([]string, error)

	// CheckRecord fails, with the cause, unless there is a record at an offset.
	CheckRecord(ctx context.Context, p offsets.Partition, offset int64) error
	// CountRecords counts the records in a range. The count is unknown if that takes too long.
	CountRecords(context.Context, offsets.Partition, offsets.Range) offsets.Maybe[int64]
}

// FreshState is the cluster as a plan finds it.
type FreshState struct {
	*offsets.ClusterState
	Began      time.Time                // the read
	Committing map[string]time.Duration // the groups that commit without having members, with their quiet periods
	Activity   map[string]Activity      // by group; only for a plan that deletes groups
}
