package ops

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const (
	tendEvery      = 200 * time.Millisecond // looks in the database for plans to look after
	settleEvery    = 2 * time.Second        // reads back an unconfirmed plan, at first
	settleFor      = time.Hour
	forgetPreviews = 7 * 24 * time.Hour
)

// lead does the work that only one of several Tidemark processes may do, whenever this is that one.
func (c *Cluster) lead(ctx context.Context) {
	for reported := ""; ctx.Err() == nil; pace.Sleep(ctx, time.Second) {
		err := c.background.Lead(ctx, c.Name, min(max(2*c.interval, 2400*time.Millisecond), 8*time.Second), func(ctx context.Context) {
			reported = ""
			c.leading.Store(true)
			var wg sync.WaitGroup
			wg.Go(func() { c.tendPlans(ctx) })
			wg.Go(func() { c.tidy(ctx) })
			wg.Go(func() { c.record(ctx) })
			wg.Go(func() { c.anchor(ctx) })
			wg.Go(func() { c.deliver(ctx) })
			wg.Go(func() { c.keepSchedule(ctx) })
			<-ctx.Done()
			c.leading.Store(false)
			wg.Wait()
		})
		if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.WarnContext(ctx, "queued plans and history wait until PostgreSQL is back", "error", err)
		}
	}
}

func (c *Cluster) tidy(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, time.Minute) {
		c.report(ctx, "expiring previews", c.background.ExpirePreviews(ctx, c.Name, time.Now().Add(-forgetPreviews)))
	}
}

// report logs a failure of background work, which is tried again later.
func (c *Cluster) report(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrPlanChanged) && !usererr.Unavailable.Is(err) {
		slog.ErrorContext(ctx, doing+" failed", "cluster", c.Name, "error", err)
	}
}

// tendPlans gives each plan that needs looking after a goroutine, for as long as it does.
func (c *Cluster) tendPlans(ctx context.Context) {
	type tender struct {
		stop context.CancelFunc
		done chan struct{}
	}
	tenders := map[int64]tender{}
	var wg sync.WaitGroup
	defer wg.Wait()
	for ; ctx.Err() == nil; pace.Sleep(ctx, tendEvery) {
		plans, err := c.background.PlansToReconcile(ctx, c.Name, time.Now().Add(-settleFor))
		if c.report(ctx, "listing plans", err); err != nil {
			continue
		}
		due := map[int64]bool{}
		for _, plan := range plans {
			if due[plan.ID] = true; tenders[plan.ID].done == nil {
				tending, stop := context.WithCancel(ctx)
				done := make(chan struct{})
				tenders[plan.ID] = tender{stop, done}
				wg.Go(func() {
					defer close(done)
					defer stop()
					if err := c.tend(tending, plan); err != nil {
						c.report(tending, "looking after plan "+human.ID(plan.ID), err)
						pace.Sleep(tending, time.Second)
					}
				})
			}
		}
		for id, t := range tenders {
			select {
			case <-t.done:
				delete(tenders, id)
			default:
				if !due[id] {
					t.stop()
				}
			}
		}
	}
}

func (c *Cluster) tend(ctx context.Context, listed *reset.Plan) error {
	plan, moves, _, err := c.planMoves(ctx, c.background, listed.ID, store.RowFilter{})
	switch {
	case err != nil || plan.Revision != listed.Revision:
		return err
	case plan.State == reset.Queued:
		return c.watch(ctx, plan, moves)
	case plan.State == reset.Applying:
		return c.recoverPlan(ctx, plan, moves)
	}
	return c.awaitLateCommits(ctx, plan, moves)
}

// recoverPlan settles a plan whose process died while applying it. It reads back, and never writes again.
func (c *Cluster) recoverPlan(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	if plan.WrittenAt.IsZero() {
		return c.refuse(ctx, plan, moves, "Tidemark was interrupted before it wrote anything.")
	}
	c.readBack(ctx, plan, moves)
	return c.finish(ctx, plan, moves, "Tidemark was interrupted, and settled the plan by reading back. ")
}

// awaitLateCommits records the commits of an unconfirmed plan when they show up.
func (c *Cluster) awaitLateCommits(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	for pace.Sleep(ctx, min(max(settleEvery, time.Since(plan.EndedAt)/4), time.Minute)) {
		if c.readBack(ctx, plan, moves) {
			return c.finish(ctx, plan, moves, "Kafka was read back again. ")
		}
	}
	return nil
}
