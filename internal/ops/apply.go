package ops

import (
	"context"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/store"
)

// applyTime bounds one application, should PostgreSQL or Kafka hang.
const applyTime = 10 * time.Minute

// apply is the only way in which Tidemark changes offsets. It locks the groups, checks the plan
// against the present, saves the old offsets, commits, reads back, and records each result.
// Once begun, it goes on even if the caller has gone.
func (c *Cluster) apply(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, last *change.Ledger) error {
	if !c.applying.TryRLock() {
		return offsets.Unavailable.Errorf("Tidemark is shutting down, so nothing was written. Try again once it is back.")
	}
	defer c.applying.RUnlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTime)
	defer cancel()
	groups, topics := offsets.Names(offsets.Chosen(moves))
	if lost, err := c.lostRight(ctx, plan, moves); err != nil {
		return err
	} else if lost != "" {
		return c.end(ctx, plan, moves, offsets.Cancelled, lost+" Nothing was written.")
	}
	plan.State = offsets.Applying
	if err := c.background.SavePlan(ctx, plan, store.PlanChange{Hold: groups}); err != nil {
		plan.State = plan.Waiting()
		return err
	}
	leased, release := c.keepLease(ctx, plan.ID)
	defer release()

	now, changes, err := c.present(leased, kafka.Query{Groups: groups, Topics: topics}, last)
	if err != nil {
		return c.refuse(ctx, plan, moves, "Nothing was written. "+err.Error())
	}
	stale, err := c.overtaken(ctx, plan, moves, groups, changes)
	if err != nil {
		return err
	}
	if stale == "" {
		stale = offsets.Recheck(plan, moves, now)
	}
	plan.Describe(moves, now)
	if stale != "" {
		return c.end(ctx, plan, moves, offsets.Stale, stale)
	}
	if offsets.Blocked(moves) {
		return c.refuse(ctx, plan, moves, plan.Summary.Refusal())
	}

	offsets.Intend(moves)
	plan.WrittenAt, plan.Detail = time.Now(), ""
	if err := c.background.SavePlan(ctx, plan, store.PlanChange{Moves: moves}); err != nil {
		return err
	}
	c.kafka.Write(leased, moves)
	c.readBack(ctx, plan, moves)
	defer c.monitor.Nudge()
	return c.finish(ctx, plan, moves, "")
}

// lostRight returns the cause if a plan that has waited may no longer be applied.
func (c *Cluster) lostRight(ctx context.Context, plan *offsets.Plan, moves []offsets.Move) (string, error) {
	if !plan.Bound() {
		return "", nil
	}
	grants, err := c.background.GrantsOf(ctx, plan.Account)
	switch allowed := needOnRows(grants.On(c.Name), moves) == nil; {
	case err != nil:
		return "", err
	case c.ReadOnly:
		return "The cluster has become read-only.", nil
	case c.SecondApprover && plan.Approver == "":
		return "The cluster has come to need a second approver.", nil
	case !allowed:
		return plan.Actor + " no longer has the right to move these offsets.", nil
	}
	return "", nil
}

// readBack settles what rows it can by what Kafka holds now, and reports whether it settled any.
// It leaves alone the rows that a later plan has written, since Kafka would show that plan's work.
func (c *Cluster) readBack(ctx context.Context, plan *offsets.Plan, moves []offsets.Move) (settled bool) {
	groups, _ := offsets.Names(offsets.Chosen(moves))
	reading, err := c.kafka.Read(ctx, kafka.Query{Groups: groups, NoSpans: true})
	if err != nil || reading.ClusterID != plan.ClusterID {
		return false
	}
	var later map[offsets.Row]bool
	if !plan.EndedAt.IsZero() {
		if later, err = c.writtenLater(ctx, plan, groups); err != nil {
			return false
		}
	}
	for rows := range offsets.ByGroup(moves) {
		group := reading.Group(rows[0].Group)
		for i := range rows {
			settled = !later[rows[i].Row] && rows[i].ReadBack(group) || settled
		}
	}
	return settled
}

// refuse deals with a plan that cannot be written now. A preview stays one, for the user to mend.
// A queued plan goes on waiting, unless waiting cannot help.
func (c *Cluster) refuse(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, cause string) error {
	plan.State = plan.Waiting()
	if plan.State == offsets.Previewed {
		plan.Detail, plan.Approver, plan.Override = cause, "", false
		return c.background.SavePlan(ctx, plan, audited(plan, "refused", moves))
	}
	if plan.Summary.CanWait() {
		return c.background.SavePlan(ctx, plan, store.PlanChange{})
	}
	return c.end(ctx, plan, moves, offsets.Failed, cause)
}

// finish ends a plan in the state that the results of its rows call for.
func (c *Cluster) finish(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, preamble string) error {
	plan.Summary = offsets.Summarize(moves)
	return c.end(ctx, plan, moves, plan.Summary.Outcome(), preamble+plan.Summary.Tally())
}

// end stores a plan's final state together with its audit entry.
func (c *Cluster) end(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, state offsets.State, detail string) error {
	plan.State, plan.Detail = state, detail
	if plan.EndedAt.IsZero() {
		plan.EndedAt = time.Now()
	}
	return c.background.SavePlan(ctx, plan, audited(plan, string(state), moves))
}
