package ops

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// How long a queued plan waits for its groups to stop.
const (
	DefaultWait = time.Hour
	LongestWait = 7 * 24 * time.Hour
)

// Plan returns a plan, if the actor is an operator of all its rows.
func (d *Desk) Plan(ctx context.Context, id int64) (*reset.Plan, error) {
	plans, err := d.Plans(ctx, store.PlanFilter{ID: id, Cursor: store.Cursor{Limit: 1}})
	if err != nil {
		return nil, err
	}
	if len(plans) == 0 || plans[0].ID != id {
		return nil, usererr.NotFound.Errorf("There is no plan %d.", id)
	}
	return plans[0], nil
}

// PlanMoves returns a plan with some of its rows, and how many match. The rows belong to that revision.
func (d *Desk) PlanMoves(ctx context.Context, id int64, filter store.RowFilter) (*reset.Plan, []reset.Move, int, error) {
	plan, moves, total, err := d.planMoves(ctx, d.store, id, filter)
	// Checked afterwards, since a new preview can add rows.
	if _, refusal := d.Plan(ctx, id); refusal != nil {
		return nil, nil, 0, refusal
	}
	return plan, moves, total, err
}

func (c *Cluster) planMoves(ctx context.Context, db *store.Store, id int64, filter store.RowFilter) (*reset.Plan, []reset.Move, int, error) {
	plan, err := db.Plan(ctx, c.Name, id)
	for err == nil {
		seen := plan.Revision
		moves, total, movesErr := db.PlanMoves(ctx, id, filter)
		if movesErr != nil {
			return nil, nil, 0, movesErr
		}
		if plan, err = db.Plan(ctx, c.Name, id); err == nil && plan.Revision == seen {
			return plan, moves, total, nil
		}
	}
	return nil, nil, 0, err
}

// Plans lists the plans that the actor is an operator of, newest first.
func (d *Desk) Plans(ctx context.Context, filter store.PlanFilter) ([]*reset.Plan, error) {
	if err := d.Need(access.Operator); err != nil {
		return nil, err
	}
	filter.Within = d.Rights.Scope(access.Operator)
	return d.store.Plans(ctx, d.Name, filter)
}

// Submission is a user's go-ahead for a preview.
type Submission struct {
	Plan   int64
	Seen   int                   // the revision that the user saw; 0 for whichever is the latest
	Reason offsets.Maybe[string] // unknown keeps the plan's
	Wait   time.Duration         // if above 0, a plan whose groups are running is queued for this long
}

// Submit applies or queues a previewed plan, or puts it up for approval. Submitting it again changes nothing.
// A plan that is refused, goes stale or fails comes back without an error, and says so itself.
func (d *Desk) Submit(ctx context.Context, s Submission) (*reset.Plan, error) {
	plan, moves, _, err := d.PlanMoves(ctx, s.Plan, store.RowFilter{})
	switch {
	case err != nil:
		return nil, err
	case plan.State != reset.Previewed:
		return plan, nil
	case d.ReadOnly:
		return nil, usererr.Forbidden.Errorf("Cluster %s is read-only, so no plan is applied to it.", d.Name)
	case s.Seen != 0 && s.Seen != plan.Revision:
		return nil, store.ErrPlanChanged
	case time.Now().After(plan.ExpiresAt):
		return nil, usererr.Conflict.Errorf("The preview is too old to apply. Preview it again.")
	case plan.Summary.Chosen == 0:
		return nil, usererr.Invalid.Errorf("No partition is chosen, so there is nothing to apply.")
	case s.Wait > LongestWait:
		return nil, usererr.InField("wait", usererr.Invalid.Errorf("A plan can wait %s at most.", human.Duration(LongestWait)))
	}
	if err := setReason(plan, s.Reason); err != nil {
		return nil, err
	}
	plan.Actor, plan.Account, plan.Wait = d.Actor.Name, d.Actor.AccountID, s.Wait
	if d.SecondApprover {
		return plan, d.askApproval(ctx, plan, moves)
	}
	return d.carryOut(ctx, plan, moves, len(plan.Summary.Blockers) > 0)
}

// carryOut applies a plan or, if it may wait and its groups may be running, queues it.
func (d *Desk) carryOut(ctx context.Context, plan *reset.Plan, moves []reset.Move, running bool) (_ *reset.Plan, err error) {
	if plan.Wait > 0 && running && plan.Summary.CanWait() {
		err = d.queue(ctx, plan, moves, plan.Wait)
	} else {
		err = d.apply(ctx, plan, moves, d.monitor.View().Changes)
	}
	if errors.Is(err, store.ErrPlanChanged) { // perhaps by a second click
		if latest, readErr := d.Plan(ctx, plan.ID); readErr == nil && latest.State != reset.Previewed && latest.State != reset.Awaiting {
			return latest, nil
		}
	} else if usererr.Conflict.Is(err) { // another plan holds one of the groups
		plan.Detail = err.Error()
		err = errors.Join(err, d.store.Audit(ctx, planEntry(plan, "refused"), reset.Chosen(moves)))
	}
	return plan, err
}

func (c *Cluster) queue(ctx context.Context, plan *reset.Plan, moves []reset.Move, wait time.Duration) error {
	plan.State, plan.QueuedAt, plan.ExpiresAt = reset.Queued, time.Now(), time.Now().Add(wait)
	plan.Detail = "Waits up to " + human.Duration(wait) + " for the consumers to stop."
	reset.BeginWait(plan, moves)
	change := audited(plan, "queued", moves)
	change.Hold, _ = offsets.Names(change.EntryMoves)
	return c.store.SavePlan(ctx, plan, change)
}

// Cancel discards a preview, or ends a plan that waits. The remark, if there is one, is shown on the plan and in the audit log.
func (d *Desk) Cancel(ctx context.Context, id int64, remark string) (*reset.Plan, error) {
	remark = strings.TrimSpace(remark)
	if err := checkReason(remark); err != nil {
		return nil, err
	}
	plan, moves, _, err := d.PlanMoves(ctx, id, store.RowFilter{})
	if err != nil || plan.State == reset.Cancelled {
		return plan, err
	}
	if plan.State.Final() || plan.State == reset.Applying {
		return nil, usererr.Conflict.Errorf("Plan %d cannot be cancelled: its state is %s.", id, plan.State)
	}
	var change store.PlanChange
	plan.Detail = "Cancelled by " + d.Actor.Name + ". Nothing was written."
	if remark != "" {
		plan.Detail += " Remark: " + remark
	}
	if plan.State != reset.Previewed {
		change.Entry, change.EntryMoves = planEntry(plan, "cancelled"), reset.Chosen(moves)
		change.Entry.Actor, change.Entry.Reason = d.Actor.Name, cmp.Or(remark, plan.Reason)
	}
	plan.State, plan.EndedAt = reset.Cancelled, time.Now()
	return plan, d.store.SavePlan(ctx, plan, change)
}

// audited saves a plan's rows together with an audit entry that holds the chosen ones.
func audited(plan *reset.Plan, what string, moves []reset.Move) store.PlanChange {
	return store.PlanChange{Moves: moves, Entry: planEntry(plan, what), EntryMoves: reset.Chosen(moves)}
}

func planEntry(plan *reset.Plan, what string) *audit.Entry {
	return &audit.Entry{
		Cluster: plan.Cluster, Actor: plan.Actor, Action: "plan." + what,
		Subject: plan.Title, Reason: plan.Reason, Detail: plan.Detail, Plan: plan.ID,
	}
}
