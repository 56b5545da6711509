package snapshots

import (
	"context"
	"time"

	"tidemark/internal/backend"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/snapshot"
)

// Scheduler is the leader's job that takes the scheduled snapshots, and deletes those that have expired.
type Scheduler struct {
	Cluster  *backend.Cluster
	Schedule snapshot.Schedule
}

// Run saves a snapshot after the first timed read of each period.
func (s Scheduler) Run(ctx context.Context) {
	if s.Schedule.Every == 0 {
		return
	}
	var done time.Time // the last period that is known to have its snapshot
	s.Cluster.Monitor.Follow(ctx, func(view *overview.View) {
		period := view.ReadAt.Truncate(s.Schedule.Every)
		if view.Err != nil || len(view.Groups) == 0 || period.Equal(done) {
			return
		}
		saved, err := s.saveScheduled(ctx, offsets.Window{From: period, To: period.Add(s.Schedule.Every)})
		s.Cluster.LogFailure(ctx, "taking a scheduled snapshot", err)
		if saved {
			done = period
		}
	})
}

// saveScheduled reads the groups afresh, because the timed read may hold old commits.
func (s Scheduler) saveScheduled(ctx context.Context, period offsets.Window) (saved bool, err error) {
	if exists, err := s.Cluster.Store.HasScheduledSnapshot(ctx, s.Cluster.Name, period); exists || err != nil {
		return exists, err
	}
	state, err := s.Cluster.Reader.Read(ctx, offsets.Query{AllGroups: true, SkipWatermarks: true})
	if err != nil {
		return false, err
	}
	set := snapshot.Of(state)
	if len(set.Offsets) == 0 {
		return false, nil
	}
	snap := &snapshot.Snapshot{
		Cluster: s.Cluster.Name, Actor: access.System, Scheduled: true, Name: defaultName(nil, time.Now()), Note: incompleteNote(state),
	}
	if err := s.Cluster.Store.CreateSnapshot(ctx, snap, set, nil, nil); err != nil {
		return false, err
	}
	// As many as fit into the time to keep them are spared whatever their age, so that a wrong clock deletes none early.
	spared := max(int(s.Schedule.Keep/s.Schedule.Every), 1)
	return true, s.Cluster.Store.ExpireSnapshots(ctx, s.Cluster.Name, time.Now().Add(-s.Schedule.Keep), spared)
}
