package plans

import (
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// queuedPlan takes a plan through its wait. While its groups run, it goes by the timed reads and the watch that all plans share.
// It reads Kafka itself only when they may have stopped.
type queuedPlan struct {
	*Applier
	watch  *kafka.Watch
	plan   *reset.Plan
	moves  []reset.Move
	chosen []reset.Move // a copy, whose obstacles each read overwrites
	groups []string

	since      time.Time // when this process took the plan up
	memberless []string  // the groups that were committing without members when it was queued
	changes    *change.State
	readAt     time.Time // when the latest read that it has taken in began, its own or a timed one
	silence    silence
	retries    backoff.ExponentialBackOff
}

// applyWhenStopped applies a queued plan as soon as its groups have stopped, and keeps it told of whom it is waiting for.
func (a *Applier) applyWhenStopped(ctx context.Context, watch *kafka.Watch, plan *reset.Plan, moves []reset.Move) error {
	if _, err := a.awaitDowntimeRead(ctx, plan, plan.ExpiresAt); err != nil {
		return err
	}
	q := &queuedPlan{
		Applier: a, watch: watch, plan: plan, moves: moves, chosen: slices.Clone(reset.Chosen(moves)),
		since: time.Now(), silence: silence{},
		retries: backoff.ExponentialBackOff{
			InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: min(a.cluster.Interval, 10*time.Second),
		},
	}
	q.groups, _ = offsets.Names(q.chosen)
	q.memberless = reset.MemberlessGroups(q.chosen)
	q.goOnFrom(a.cluster.Monitor.View())
	for plan.State == reset.Queued && ctx.Err() == nil {
		running, err := q.try(ctx)
		if err == nil && plan.State == reset.Queued {
			err = q.wait(ctx, running)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *queuedPlan) goOnFrom(view *overview.View) {
	q.changes = view.Changes.WithMemberless(q.plan.ClusterID, q.memberless, q.plan.QuietPeriod, q.since)
}

// try reads the plan's groups, and applies it if they have stopped. It returns one that has members, if it finds any.
func (q *queuedPlan) try(ctx context.Context) (*offsets.Group, error) {
	q.readAt = time.Now()
	now, changes, err := readFresh(ctx, q.cluster, offsets.Query{Groups: q.groups, SkipWatermarks: true}, q.changes)
	if time.Now().After(q.plan.ExpiresAt) {
		return nil, q.end(ctx, q.plan, q.moves, reset.Expired, "The consumers did not stop in time. Nothing was written.")
	}
	if err != nil {
		return nil, nil //nolint:nilerr // The plan waits on, and the pages say why Kafka cannot be read.
	}
	q.changes = changes
	stopped, err := q.takeIn(ctx, now, time.Now())
	if stopped {
		return nil, q.apply(ctx, q.plan, q.moves, q.changes)
	}
	if i := slices.IndexFunc(now.Groups, func(g offsets.Group) bool { return g.HasMembers() }); i >= 0 {
		return &now.Groups[i], err
	}
	return nil, err
}

// takeIn holds the plan against a read, and reports whether that lets it be applied. It ends the plan if something else has moved its rows.
func (q *queuedPlan) takeIn(ctx context.Context, now reset.FreshState, ended time.Time) (stopped bool, err error) {
	stale, err := q.conflict(ctx, q.plan, q.moves, q.groups, q.changes)
	switch {
	case err != nil:
		return false, err
	case stale != "":
		return false, q.end(ctx, q.plan, q.moves, reset.Stale, stale)
	case now.AnyGroupFailed():
		return false, nil
	}
	running := reset.StillRunning(q.chosen, now, q.plan.Options)
	if len(running) == 0 {
		return true, nil
	}
	running[0].LookDead = !q.cluster.NoLiveMoves && len(running) == 1 && q.silence.allLookDead(now, ended, q.cluster.Monitor.View())
	return false, q.saveBlockers(ctx, running)
}

// wait returns when another try is due: once the group that has members loses them, a timed read finds nothing running,
// or the plan expires. What neither can see, such as an open transaction, is looked at again after a growing pause.
func (q *queuedPlan) wait(ctx context.Context, running *offsets.Group) error {
	var stopped <-chan struct{}
	var retry <-chan time.Time
	switch {
	case running != nil:
		var remove func()
		stopped, remove = q.watch.Add(running)
		defer remove()
		q.retries.Reset()
	case !q.committingInView():
		retry = time.After(q.retries.NextBackOff())
	}
	expiry := time.After(time.Until(q.plan.ExpiresAt))
	for {
		view, replaced := q.cluster.Monitor.Latest()
		if view.Current() && view.Began.After(q.readAt) && view.ClusterID == q.plan.ClusterID {
			q.readAt = view.Began
			q.goOnFrom(view)
			due, err := q.takeIn(ctx, viewedState(view, q.groups, q.changes), view.ReadAt)
			if due || err != nil || q.plan.State != reset.Queued {
				return err
			}
		}
		select {
		case <-replaced:
			continue
		case <-stopped:
		case <-retry:
		case <-expiry:
		case <-ctx.Done():
		}
		return nil
	}
}

// committingInView reports whether the timed reads know that one of the groups commits without members, and so will tell when it stops.
func (q *queuedPlan) committingInView() bool {
	view := q.cluster.Monitor.View()
	committing := func(group string) bool { return view.Changes.Group(group).QuietPeriod > 0 }
	return view.Current() && !q.plan.Options.AssumeStopped && slices.ContainsFunc(q.groups, committing)
}

func (q *queuedPlan) saveBlockers(ctx context.Context, running []reset.Blocker) error {
	same := func(a, b reset.Blocker) bool {
		return a.Causes == b.Causes && a.LookDead == b.LookDead && slices.Equal(a.Examples, b.Examples)
	}
	if slices.EqualFunc(running, q.plan.Summary.Blockers, same) {
		return nil
	}
	q.plan.Summary.Blockers = running
	return q.cluster.Store.SaveBlockers(ctx, q.plan)
}
