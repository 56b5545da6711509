package plans

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/internal/pace"
)

const (
	followInterval = 500 * time.Millisecond
	// For this long after a move, and after its consumers are first seen, a group is read on its own between the timed reads.
	closeFollowFor = 2 * time.Minute
	maxCloseReads  = 4 // of such groups, in one round
)

// Follower is the leader's job that follows each written plan until its groups are through their replay, or have gone on.
type Follower struct{ Cluster *backend.Cluster }

// Run takes the plans through a round every so often, until ctx ends.
func (f Follower) Run(ctx context.Context) {
	followed := map[int64]*followUp{}
	for ; ctx.Err() == nil; pace.Sleep(ctx, followInterval) {
		ids, err := f.Cluster.Store.PlansFollowed(ctx, f.Cluster.Name)
		if err != nil {
			f.Cluster.LogFailure(ctx, "listing plans", err)
			continue
		}
		maps.DeleteFunc(followed, func(id int64, _ *followUp) bool { return !slices.Contains(ids, id) })
		closeReads := maxCloseReads
		for _, id := range slices.Backward(slices.Sorted(slices.Values(ids))) {
			if followed[id] == nil {
				followed[id] = &followUp{cluster: f.Cluster, id: id}
			}
			if err := followed[id].advance(ctx, &closeReads); err != nil {
				f.Cluster.LogFailure(ctx, "following plan "+human.ID(id), err)
				delete(followed, id) // it goes on from what is stored
			}
		}
	}
}
