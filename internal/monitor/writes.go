package monitor

import (
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/store"
)

// Writes returns the plans that have been writing since a time, oldest first, with their rows for some groups, or for all if that is nil.
func (a *Archive) Writes(ctx context.Context, groups []string, since time.Time) ([]change.Write, error) {
	plans, err := a.Store.PlansWritten(ctx, a.Cluster, groups, since)
	if err != nil {
		return nil, err
	}
	var writes []change.Write
	for _, plan := range plans {
		// A plan that is dated ahead has been written already, and is not written again when the clock gets there.
		if time.Until(plan.WrittenAt) > offsets.ClockSkew {
			a.misdated.Store(plan.ID, true)
		}
		if _, misdated := a.misdated.Load(plan.ID); misdated {
			continue
		}
		moves, _, err := a.Store.PlanMoves(ctx, plan.ID, store.RowFilter{Groups: groups})
		if err != nil {
			return nil, err
		}
		writes = append(writes, change.Write{Plan: plan, Moves: moves})
	}
	return writes, nil
}
