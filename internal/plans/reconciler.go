package plans

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/kafka"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const (
	reconcileInterval = 200 * time.Millisecond
	readBackInterval  = 2 * time.Second // of an unconfirmed plan, at first
	readBackFor       = time.Hour
)

// Reconciler is the leader's job that takes plans on to their end: it applies the queued ones once their groups have stopped,
// settles those whose process died, and reads back those that ended unconfirmed.
type Reconciler struct{ Applier *Applier }

// worker is the goroutine that looks after one plan.
type worker struct {
	stop context.CancelFunc
	done <-chan struct{}
}

// Run gives each plan that needs it a worker, for as long as it does, until ctx ends.
func (r Reconciler) Run(ctx context.Context) {
	cluster, workers := r.Applier.cluster, map[int64]worker{}
	var wg sync.WaitGroup
	defer wg.Wait()
	watch := cluster.Kafka.NewWatch(cluster.Interval)
	wg.Go(func() { watch.Run(ctx) })
	for ; ctx.Err() == nil; pace.Sleep(ctx, reconcileInterval) {
		plans, err := cluster.Store.PlansToReconcile(ctx, cluster.Name, time.Now().Add(-readBackFor))
		if err != nil {
			cluster.LogFailure(ctx, "listing plans", err)
			continue
		}
		listed := map[int64]bool{}
		for _, plan := range plans {
			listed[plan.ID] = true
			if _, started := workers[plan.ID]; !started {
				workers[plan.ID] = r.start(ctx, &wg, watch, plan)
			}
		}
		for id, w := range workers {
			select {
			case <-w.done:
				delete(workers, id)
			default:
				if !listed[id] {
					w.stop()
				}
			}
		}
	}
}

func (r Reconciler) start(ctx context.Context, wg *sync.WaitGroup, watch *kafka.Watch, plan *reset.Plan) worker {
	ctx, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	wg.Go(func() {
		defer close(done)
		defer stop()
		if err := r.reconcile(ctx, watch, plan); err != nil {
			r.Applier.cluster.LogFailure(ctx, "looking after plan "+human.ID(plan.ID), err)
			pace.Sleep(ctx, time.Second) // before another worker tries
		}
	})
	return worker{stop, done}
}

func (r Reconciler) reconcile(ctx context.Context, watch *kafka.Watch, listed *reset.Plan) error {
	plan, moves, _, err := loadPlan(ctx, r.Applier.cluster, listed.ID, store.RowFilter{})
	switch {
	case err != nil || plan.Revision != listed.Revision:
		return err
	case plan.State == reset.Queued:
		return r.Applier.applyWhenStopped(ctx, watch, plan, moves)
	case plan.State == reset.Applying:
		return r.settleInterrupted(ctx, plan, moves)
	}
	return r.awaitLateCommits(ctx, plan, moves)
}

// settleInterrupted settles a plan whose process died while applying it. It reads back, and never writes again.
func (r Reconciler) settleInterrupted(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	if plan.WrittenAt.IsZero() {
		return r.Applier.refuse(ctx, plan, moves, "Tidemark was interrupted before it wrote anything.")
	}
	for group := range plan.Removed {
		r.Applier.cluster.LogFailure(ctx, "removing a placeholder", r.Applier.cluster.Kafka.RemovePlaceholder(ctx, group, plan.ID))
	}
	reset.MarkNeverSent(moves)
	r.Applier.readBack(ctx, plan, moves)
	return r.Applier.finish(ctx, plan, moves, "Tidemark was interrupted, and settled the plan by reading back. ")
}

// awaitLateCommits records the commits of an unconfirmed plan when they show up. It looks more seldom as the plan ages.
func (r Reconciler) awaitLateCommits(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	for pace.Sleep(ctx, min(max(readBackInterval, time.Since(plan.EndedAt)/4), time.Minute)) {
		if r.Applier.readBack(ctx, plan, moves) {
			return r.Applier.finish(ctx, plan, moves, "Kafka was read back again. ")
		}
	}
	return nil
}
