package plans

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/overview"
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
	return freshState(state, began, changes), changes, nil
}

// viewedState returns some groups as a timed read found them. One that it missed has failed.
func viewedState(view *overview.View, groups []string, changes *change.State) reset.FreshState {
	state := &offsets.ClusterState{ClusterID: view.ClusterID, Topics: view.Topics, Gaps: view.Gaps}
	for _, name := range slices.Sorted(slices.Values(groups)) {
		if viewed := view.Group(name); viewed != nil {
			g := viewed.Group
			g.Err = cmp.Or(g.Err, viewed.Missed)
			state.Groups = append(state.Groups, g)
		}
	}
	return freshState(state, view.Began, changes)
}

func freshState(state *offsets.ClusterState, began time.Time, changes *change.State) reset.FreshState {
	now := reset.FreshState{ClusterState: state, Began: began, Committing: map[string]time.Duration{}}
	for i := range state.Groups {
		if group := changes.Group(state.Groups[i].Name); group.QuietPeriod > 0 {
			now.Committing[group.Group] = group.QuietPeriod
		}
	}
	return now
}
