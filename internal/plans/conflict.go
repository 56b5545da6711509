package plans

import (
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// conflict returns the cause if another plan, or something outside, has moved any of a waiting plan's rows since its preview,
// or if that can no longer be told. Kafka alone cannot tell: a move forward looks like progress.
func (a *Applier) conflict(
	ctx context.Context, plan *reset.Plan, moves []reset.Move, groups []string, changes *change.State,
) (string, error) {
	if !plan.Deferred() {
		return "", nil
	}
	restored, err := a.cluster.Store.RestoredSince(ctx, plan.ID)
	if err != nil {
		return "", err
	}
	if restored {
		return "The database was restored, copied or failed over while this plan waited, " +
			"so it may have been applied or cancelled already.", nil
	}
	writes, err := a.cluster.History.Writes(ctx, groups, plan.PreviewedAt)
	if err != nil {
		return "", err
	}
	since := offsets.Window{From: plan.PreviewedAt, To: time.Now().Add(offsets.ClockSkew)}
	outside, err := a.cluster.Store.OutsideMoves(ctx, a.cluster.Name, groups, since)
	if err != nil {
		return "", err
	}
	for _, group := range groups {
		outside = append(outside, changes.Group(group).Recent()...)
	}
	return change.Conflict(plan, moves, writes, outside), nil
}
