package plans

import (
	"context"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// readBack settles what rows it can by what Kafka holds now, and reports whether it settled any.
// It leaves alone the rows that a later plan has written, since Kafka would show that plan's work.
func (a *Applier) readBack(ctx context.Context, plan *reset.Plan, moves []reset.Move) (settled bool) {
	groups, _ := offsets.Names(reset.Chosen(moves))
	state, err := a.cluster.Kafka.Read(ctx, offsets.Query{Groups: groups, SkipWatermarks: true})
	if err != nil || state.ClusterID != plan.ClusterID {
		return false
	}
	var later map[offsets.GroupPartition]bool
	if !plan.EndedAt.IsZero() {
		if later, err = a.writtenLater(ctx, plan, groups); err != nil {
			return false
		}
	}
	settle := (*reset.Move).ReadBack
	if plan.DeletesGroups() {
		settle = (*reset.Move).ReadBackDeletion
	}
	for rows := range reset.ByGroup(moves) {
		group := state.Group(rows[0].Group)
		for i := range rows {
			m := &rows[i]
			ownWork := plan.Live && m.Result == reset.Refused // running consumers may well get to the target by themselves
			if !later[m.GroupPartition] && !ownWork && settle(m, group) {
				settled = true
			}
		}
	}
	return settled
}

// writtenLater returns the rows of the groups that another plan has written since a plan ended.
func (a *Applier) writtenLater(ctx context.Context, plan *reset.Plan, groups []string) (map[offsets.GroupPartition]bool, error) {
	writes, err := a.cluster.History.Writes(ctx, groups, plan.EndedAt.Add(time.Microsecond)) // which spares loading its own rows
	written := map[offsets.GroupPartition]bool{}
	for _, other := range writes {
		for i := range other.Moves {
			if other.ID != plan.ID && other.Moves[i].Result.MayHaveWritten() {
				written[other.Moves[i].GroupPartition] = true
			}
		}
	}
	return written, err
}

// refuse deals with a plan that cannot be written now. A preview stays one, for the user to change.
// A queued plan goes on waiting, unless waiting cannot help.
func (a *Applier) refuse(ctx context.Context, plan *reset.Plan, moves []reset.Move, cause string) error {
	plan.State = plan.StateBeforeApply()
	if plan.State == reset.Previewed {
		plan.Approver, plan.Override = "", false
	}
	if plan.State == reset.Previewed || plan.Live && plan.Summary.CanWait() {
		plan.Detail, plan.Live = cause, false
		return a.cluster.Store.SavePlan(ctx, plan, audited(plan, "refused", moves))
	}
	if plan.Summary.CanWait() {
		return a.cluster.Store.SavePlan(ctx, plan, store.PlanChange{})
	}
	return a.end(ctx, plan, moves, reset.Failed, cause)
}

// finish ends a plan in the state that the results of its rows call for.
func (a *Applier) finish(ctx context.Context, plan *reset.Plan, moves []reset.Move, preamble string) error {
	plan.Summary = reset.Summarize(moves)
	outcome := plan.Summary.Outcome()
	if outcome != reset.Unconfirmed && slices.ContainsFunc(moves, func(m reset.Move) bool { return m.Moved() }) {
		plan.FollowUp = reset.Following
	}
	if plan.DeletesGroups() {
		return a.end(ctx, plan, moves, outcome, preamble+reset.GroupResults(moves))
	}
	return a.end(ctx, plan, moves, outcome, preamble+plan.Summary.ResultCounts())
}

// end stores a plan's final state together with its audit entry.
func (a *Applier) end(ctx context.Context, plan *reset.Plan, moves []reset.Move, state reset.State, detail string) error {
	plan.State, plan.Detail = state, detail
	if plan.EndedAt.IsZero() {
		plan.EndedAt = time.Now()
	}
	return a.cluster.Store.SavePlan(ctx, plan, audited(plan, string(state), moves))
}
