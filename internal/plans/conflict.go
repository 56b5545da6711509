package plans

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/audit"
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
	// A group that the plan waits for because it commits without members may not have done so often enough for the log's rule.
	outside = slices.DeleteFunc(outside, func(e change.Event) bool {
		return e.Basis == audit.CommitLog && e.Kind == change.Jump && changes.Group(e.Group()).Memberless
	})
	for _, group := range groups {
		outside = append(outside, changes.Group(group).Recent()...)
	}
	return change.Conflict(plan, moves, writes, outside), nil
}

// downtimeWait is how long a plan that is being applied waits for downtimeRead.
const downtimeWait = 10 * time.Second

// downtimeRead reports whether the audit log has the moves that were made while a plan waited and this process was down.
// Only __consumer_offsets tells of those. Where that is not followed, there is nothing to wait for.
func (a *Applier) downtimeRead(ctx context.Context, plan *reset.Plan) (bool, error) {
	started := a.cluster.Monitor.Started()
	if !plan.Deferred() || plan.PreviewedAt.After(started) {
		return true, nil
	}
	progress, err := a.cluster.Store.CommitLogProgress(ctx, a.cluster.Name)
	if err != nil {
		return false, err
	}
	return !progress.Followed() || !progress.ReadAt().Before(started), nil
}

// awaitDowntimeRead waits for downtimeRead, until a deadline.
func (a *Applier) awaitDowntimeRead(ctx context.Context, plan *reset.Plan, deadline time.Time) (bool, error) {
	for {
		read, err := a.downtimeRead(ctx, plan)
		if read || err != nil || time.Now().After(deadline) || !pace.Sleep(ctx, reconcileInterval) {
			return read, err
		}
	}
}
