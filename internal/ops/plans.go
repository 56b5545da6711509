package ops

import (
	"context"
	"errors"
	"time"

	"tidemark/internal/auth"
	"tidemark/offsets"
	"tidemark/store"
)

// How long a queued plan waits for its groups to stop.
const (
	DefaultWait = time.Hour
	LongestWait = 7 * 24 * time.Hour
)

// Plan returns a plan.
func (c *Cluster) Plan(ctx context.Context, id int64) (*offsets.Plan, error) {
	return c.store.Plan(ctx, c.Name, id)
}

// PlanMoves returns a plan with some of its rows, and how many match. The rows belong to that revision.
func (c *Cluster) PlanMoves(ctx context.Context, id int64, slice store.Slice) (*offsets.Plan, []offsets.Move, int, error) {
	plan, err := c.Plan(ctx, id)
	for err == nil {
		seen := plan.Revision
		moves, total, movesErr := c.store.PlanMoves(ctx, id, slice)
		if movesErr != nil {
			return nil, nil, 0, movesErr
		}
		if plan, err = c.Plan(ctx, id); err == nil && plan.Revision == seen {
			return plan, moves, total, nil
		}
	}
	return nil, nil, 0, err
}

// Plans lists plans, newest first.
func (c *Cluster) Plans(ctx context.Context, filter store.PlanFilter) ([]*offsets.Plan, error) {
	return c.store.Plans(ctx, c.Name, filter)
}

// Submission is a user's go-ahead for a preview.
type Submission struct {
	Plan   int64
	Seen   int // the revision that the user saw; 0 for whichever is the latest
	Reason string
	Wait   time.Duration // if above 0, a plan whose groups are running is queued for this long
}

// Submit applies or queues a previewed plan. Submitting it again changes nothing.
// A plan that is refused, goes stale or fails comes back without an error, and says so itself.
func (c *Cluster) Submit(ctx context.Context, actor auth.Actor, s Submission) (*offsets.Plan, error) {
	plan, moves, _, err := c.PlanMoves(ctx, s.Plan, store.Slice{})
	switch {
	case err != nil:
		return nil, err
	case plan.State != offsets.Previewed:
		return plan, nil
	case s.Seen != 0 && s.Seen != plan.Revision:
		return nil, store.ErrPlanChanged
	case time.Now().After(plan.ExpiresAt):
		return nil, offsets.Conflict.Errorf("The preview is too old to apply. Preview it again.")
	case plan.Summary.Chosen == 0:
		return nil, offsets.Invalid.Errorf("No partition is chosen, so there is nothing to apply.")
	case s.Wait > LongestWait:
		return nil, offsets.InField("wait", offsets.Invalid.Errorf("A plan can wait %s at most.", offsets.Roughly(LongestWait)))
	}
	if err := setReason(plan, s.Reason); err != nil {
		return nil, err
	}
	plan.Actor = actor.Name
	if s.Wait > 0 && len(plan.Summary.Blockers) > 0 && plan.Summary.CanWait() {
		err = c.queue(ctx, plan, moves, s.Wait)
	} else {
		err = c.apply(ctx, plan, moves)
	}
	if errors.Is(err, store.ErrPlanChanged) { // perhaps by a second click
		if latest, readErr := c.Plan(ctx, s.Plan); readErr == nil && latest.State != offsets.Previewed {
			return latest, nil
		}
	} else if offsets.Conflict.Is(err) { // another plan holds one of the groups
		plan.Detail = err.Error()
		err = errors.Join(err, c.store.Audit(ctx, planEntry(plan, "refused"), offsets.Chosen(moves)))
	}
	return plan, err
}

func (c *Cluster) queue(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, wait time.Duration) error {
	plan.State, plan.QueuedAt, plan.ExpiresAt = offsets.Queued, time.Now(), time.Now().Add(wait)
	plan.Detail = "Waits up to " + offsets.Roughly(wait) + " for the consumers to stop."
	chosen := offsets.Chosen(moves)
	groups, _ := offsets.Names(chosen)
	return c.store.SavePlan(ctx, plan, store.PlanChange{Hold: groups, Entry: planEntry(plan, "queued"), EntryMoves: chosen})
}

// Cancel discards a preview, or takes a plan out of the queue.
func (c *Cluster) Cancel(ctx context.Context, actor auth.Actor, id int64) (*offsets.Plan, error) {
	plan, moves, _, err := c.PlanMoves(ctx, id, store.Slice{})
	if err != nil || plan.State == offsets.Cancelled {
		return plan, err
	}
	if plan.State != offsets.Previewed && plan.State != offsets.Queued {
		return nil, offsets.Conflict.Errorf("Plan %d cannot be cancelled: its state is %s.", id, plan.State)
	}
	var change store.PlanChange
	plan.Detail = "Cancelled by " + actor.Name + ". Nothing was written."
	if plan.State == offsets.Queued {
		change.Entry, change.EntryMoves = planEntry(plan, "cancelled"), offsets.Chosen(moves)
		change.Entry.Actor = actor.Name
	}
	plan.State, plan.EndedAt = offsets.Cancelled, time.Now()
	return plan, c.store.SavePlan(ctx, plan, change)
}

func planEntry(plan *offsets.Plan, what string) *offsets.Entry {
	return &offsets.Entry{
		Cluster: plan.Cluster, Actor: plan.Actor, Action: "plan." + what,
		Subject: plan.Title, Reason: plan.Reason, Detail: plan.Detail, Plan: plan.ID,
	}
}
