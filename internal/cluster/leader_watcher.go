package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets/leader"
)

const observeTimeout = 10 * time.Second

// leaderWatcher runs in every process. It asks the database whether the cluster has a leader that writes history,
// so that pages and metrics need not.
type leaderWatcher struct {
	mu      sync.Mutex
	tracker leader.Tracker
	status  leader.Status
}

func (w *leaderWatcher) run(ctx context.Context, cluster *backend.Cluster) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, min(max(cluster.Interval, time.Second), 5*time.Second)) {
		cluster.LogFailure(ctx, "watching the leader", w.observe(ctx, cluster))
	}
}

func (w *leaderWatcher) observe(ctx context.Context, cluster *backend.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	seen, err := cluster.Store.ObserveLeader(ctx, cluster.Name)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.status = leader.Status{}
		return err
	}
	w.status = w.tracker.Observe(seen, max(cluster.Interval, cluster.Monitor.View().Took), time.Now())
	return nil
}

// blame notes a cause that only this process knows. An empty one withdraws it.
func (w *leaderWatcher) blame(cause string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tracker.Blame(cause)
}

func (w *leaderWatcher) latest() leader.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

// causeOf puts a failure of background work in whole sentences.
func causeOf(err error) string {
	if forUser, ok := errors.AsType[*usererr.Error](err); ok {
		return forUser.Message
	}
	return fmt.Sprintf("The error was: %.500s.", strings.TrimSuffix(err.Error(), "."))
}
