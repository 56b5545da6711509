package plans

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// queuePollInterval is how often the groups of a queued plan are read.
const queuePollInterval = 100 * time.Millisecond

// applyWhenStopped applies a queued plan as soon as its groups have stopped, and keeps it told of whom it is waiting for.
func (a *Applier) applyWhenStopped(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	if _, err := a.awaitDowntimeRead(ctx, plan, plan.ExpiresAt); err != nil {
		return err
	}
	chosen := reset.Chosen(moves)
	groups, _ := offsets.Names(chosen)
	changes := a.cluster.Monitor.View().Changes.WithMemberless(plan.ClusterID, reset.MemberlessGroups(chosen), plan.QuietPeriod, time.Now())
	var checked time.Time // when the plan was last held against other moves
	silence := silence{}
	for pause := time.Duration(0); plan.State == reset.Queued && pace.Sleep(ctx, pause); {
		started := time.Now()
		now, next, err := readFresh(ctx, a.cluster, offsets.Query{Groups: groups, SkipWatermarks: true}, changes)
		if time.Now().After(plan.ExpiresAt) {
			return a.end(ctx, plan, moves, reset.Expired, "The consumers did not stop in time. Nothing was written.")
		}
		// A plan of thousands of groups must not keep the brokers busy all the time.
		pause = min(max(queuePollInterval, time.Since(started)), time.Second)
		if err != nil {
			continue
		}
		changes = next
		if time.Since(checked) > a.cluster.Interval || movedSince(changes, groups, checked) {
			checked = time.Now()
			stale, err := a.conflict(ctx, plan, moves, groups, changes)
			if err != nil {
				return err
			}
			if stale != "" {
				return a.end(ctx, plan, moves, reset.Stale, stale)
			}
		}
		if now.AnyGroupFailed() {
			continue
		}
		if running := reset.StillRunning(chosen, now, plan.Options); len(running) > 0 {
			running[0].LookDead = !a.cluster.NoLiveMoves && len(running) == 1 && silence.allLookDead(now, a.cluster.Monitor.View())
			err = a.saveBlockers(ctx, plan, running)
		} else {
			err = a.apply(ctx, plan, moves, changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// movedSince reports whether anything but a consumer has been found to move one of some groups since a time.
func movedSince(changes *change.State, groups []string, since time.Time) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return changes.Group(group).MovedAt.After(since) })
}

func (a *Applier) saveBlockers(ctx context.Context, plan *reset.Plan, running []reset.Blocker) error {
	same := func(a, b reset.Blocker) bool {
		return a.Causes == b.Causes && a.LookDead == b.LookDead && slices.Equal(a.Examples, b.Examples)
	}
	if slices.EqualFunc(running, plan.Summary.Blockers, same) {
		return nil
	}
	plan.Summary.Blockers = running
	return a.cluster.Store.SaveBlockers(ctx, plan)
}
