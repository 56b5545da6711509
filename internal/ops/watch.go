package ops

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// watchEvery is how often the groups of a queued plan are read.
const watchEvery = 100 * time.Millisecond

// watch applies a queued plan as soon as its groups have stopped, and keeps it told of whom it is waiting for.
func (c *Cluster) watch(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	chosen := reset.Chosen(moves)
	groups, _ := offsets.Names(chosen)
	changes := c.monitor.View().Changes.WithMemberless(plan.ClusterID, reset.MemberlessGroups(chosen), plan.QuietPeriod, time.Now())
	var checked time.Time // when the plan was last held against other moves
	for rest := time.Duration(0); plan.State == reset.Queued && pace.Sleep(ctx, rest); {
		started := time.Now()
		now, next, err := c.present(ctx, kafka.Query{Groups: groups, SkipWatermarks: true}, changes)
		if time.Now().After(plan.ExpiresAt) {
			return c.end(ctx, plan, moves, reset.Expired, "The consumers did not stop in time. Nothing was written.")
		}
		// A plan of thousands of groups must not keep the brokers busy all the time.
		rest = min(max(watchEvery, time.Since(started)), time.Second)
		if err != nil {
			continue
		}
		changes = next
		if checked.IsZero() || movedSince(changes, groups, checked) {
			checked = time.Now()
			stale, err := c.overtaken(ctx, plan, moves, groups, changes)
			if err != nil {
				return err
			}
			if stale != "" {
				return c.end(ctx, plan, moves, reset.Stale, stale)
			}
		}
		if slices.ContainsFunc(now.Groups, func(g offsets.Group) bool { return g.Err != nil }) {
			continue
		}
		if running := reset.StillRunning(chosen, now, plan.Options); len(running) > 0 {
			err = c.saveBlockers(ctx, plan, running)
		} else {
			err = c.apply(ctx, plan, moves, changes)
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

func (c *Cluster) saveBlockers(ctx context.Context, plan *reset.Plan, running []reset.Blocker) error {
	same := func(a, b reset.Blocker) bool { return a.Causes == b.Causes && slices.Equal(a.Examples, b.Examples) }
	if slices.EqualFunc(running, plan.Summary.Blockers, same) {
		return nil
	}
	plan.Summary.Blockers = running
	return c.background.SaveBlockers(ctx, plan)
}
