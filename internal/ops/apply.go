package ops

import (
	"context"
	"time"

	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// applyTimeout bounds one application, should PostgreSQL or Kafka hang.
const applyTimeout = 10 * time.Minute

// apply is the only way in which Tidemark changes offsets. It locks the groups, checks the plan
// against the present, saves the old offsets, commits, reads back, and records each result.
// Once begun, it goes on even if the caller has gone.
func (c *Cluster) apply(ctx context.Context, plan *reset.Plan, moves []reset.Move, last *change.State) error {
	if !c.applying.TryRLock() {
		return usererr.Unavailable.Errorf("Tidemark is shutting down, so nothing was written. Try again once it is back.")
	}
	defer c.applying.RUnlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTimeout)
	defer cancel()
	groups, topics := offsets.Names(reset.Chosen(moves))
	if lost, err := c.lostRight(ctx, plan, moves); err != nil {
		return err
	} else if lost != "" {
		return c.end(ctx, plan, moves, reset.Cancelled, lost+" Nothing was written.")
	}
	plan.State = reset.Applying
	if err := c.background.SavePlan(ctx, plan, store.PlanChange{Hold: groups}); err != nil {
		plan.State = plan.StateBeforeApply()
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
		stale = reset.Recheck(plan, moves, now)
	}
	plan.UpdateSummary(moves, now)
	if stale != "" {
		return c.end(ctx, plan, moves, reset.Stale, stale)
	}
	if reset.Blocked(moves) {
		return c.refuse(ctx, plan, moves, plan.Summary.Refusal())
	}

	reset.MarkInFlight(moves)
	plan.WrittenAt, plan.Detail = time.Now(), ""
	if err := c.background.SavePlan(ctx, plan, store.PlanChange{Moves: moves}); err != nil {
		return err
	}
	c.kafka.Write(leased, moves, now.ClusterState)
	c.readBack(ctx, plan, moves)
	defer c.monitor.RequestRead()
	return c.finish(ctx, plan, moves, "")
}

// lostRight returns the cause if a plan that has waited may no longer be applied.
func (c *Cluster) lostRight(ctx context.Context, plan *reset.Plan, moves []reset.Move) (string, error) {
	if !plan.Deferred() {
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
func (c *Cluster) readBack(ctx context.Context, plan *reset.Plan, moves []reset.Move) (settled bool) {
	groups, _ := offsets.Names(reset.Chosen(moves))
	state, err := c.kafka.Read(ctx, kafka.Query{Groups: groups, SkipWatermarks: true})
	if err != nil || state.ClusterID != plan.ClusterID {
		return false
	}
	var later map[offsets.GroupPartition]bool
	if !plan.EndedAt.IsZero() {
		if later, err = c.writtenLater(ctx, plan, groups); err != nil {
			return false
		}
	}
	for rows := range reset.ByGroup(moves) {
		group := state.Group(rows[0].Group)
		for i := range rows {
			settled = !later[rows[i].GroupPartition] && rows[i].ReadBack(group) || settled
		}
	}
	return settled
}

// refuse deals with a plan that cannot be written now. A preview stays one, for the user to mend.
// A queued plan goes on waiting, unless waiting cannot help.
func (c *Cluster) refuse(ctx context.Context, plan *reset.Plan, moves []reset.Move, cause string) error {
	plan.State = plan.StateBeforeApply()
	if plan.State == reset.Previewed {
		plan.Detail, plan.Approver, plan.Override = cause, "", false
		return c.background.SavePlan(ctx, plan, audited(plan, "refused", moves))
	}
	if plan.Summary.CanWait() {
		return c.background.SavePlan(ctx, plan, store.PlanChange{})
	}
	return c.end(ctx, plan, moves, reset.Failed, cause)
}

// finish ends a plan in the state that the results of its rows call for.
func (c *Cluster) finish(ctx context.Context, plan *reset.Plan, moves []reset.Move, preamble string) error {
	plan.Summary = reset.Summarize(moves)
	return c.end(ctx, plan, moves, plan.Summary.Outcome(), preamble+plan.Summary.ResultCounts())
}

// end stores a plan's final state together with its audit entry.
func (c *Cluster) end(ctx context.Context, plan *reset.Plan, moves []reset.Move, state reset.State, detail string) error {
	plan.State, plan.Detail = state, detail
	if plan.EndedAt.IsZero() {
		plan.EndedAt = time.Now()
	}
	return c.background.SavePlan(ctx, plan, audited(plan, string(state), moves))
}
