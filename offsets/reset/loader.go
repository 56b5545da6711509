package reset

import (
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/mirror"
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
	CommitsOn(ctx context.Context, cluster string, groups []string) (commits Commits, notes []string, err error)
	// SeenGroups keeps those of some groups that Tidemark has read from Kafka itself.
	SeenGroups(ctx context.Context, groups []string) ([]string, error)

	// Origin describes the cluster with an id. Its name is looked up unless it is given.
	Origin(ctx context.Context, clusterID, name string) (Origin, error)
	// ExistingTopics tells which of some topics this cluster has.
	ExistingTopics(ctx context.Context, names []string) (map[string]bool, error)
	// FillResumeTimes fills in the resume times that a set lacks.
	FillResumeTimes(context.Context, snapshot.Set) error
	// Originals finds, on the cluster with an id, the records that some of this cluster's would be copies of.
	Originals(ctx context.Context, clusterID string, copies []Copy) (map[Copy]Original, error)
	// Checkpoints reads MirrorMaker's checkpoints. It may return some beside an error, and returns none if their topic is missing.
	Checkpoints(context.Context, CheckpointQuery) (map[offsets.GroupPartition]mirror.Checkpoint, error)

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
