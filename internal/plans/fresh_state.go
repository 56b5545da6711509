package plans

import (
	"context"
	"time"

	"tidemark/internal/backend"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// readFresh reads the cluster afresh, and classifies what has changed since an earlier read.
// That tells which groups commit without members.
func readFresh(
	ctx context.Context, cluster *backend.Cluster, query offsets.Query, last *change.State,
) (reset.FreshState, *change.State, error) {
	read := cluster.Reader.Read
	if query.AllGroups { // to a plan, "all groups" is those that it can write
		read = cluster.Kafka.Read
	}
	began := time.Now()
	state, err := read(ctx, query)
	if err != nil {
		return reset.FreshState{}, nil, err
	}
	changes, err := cluster.Monitor.Classify(ctx, last, state, began)
	if err != nil {
		return reset.FreshState{}, nil, err
	}
	now := reset.FreshState{ClusterState: state, Began: began, Committing: map[string]time.Duration{}}
	for i := range state.Groups {
		if group := changes.Group(state.Groups[i].Name); group.QuietPeriod > 0 {
			now.Committing[group.Group] = group.QuietPeriod
		}
	}
	return now, changes, nil
}
