package plans

import (
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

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
