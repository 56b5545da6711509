package ops

import (
	"context"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/snapshot"
)

// Schedule says when all groups are saved as a snapshot, and for how long those are kept.
type Schedule struct {
	Every time.Duration // 0 for never
	Keep  time.Duration
}

// keepSchedule saves a snapshot after the first timed read of each period.
func (c *Cluster) keepSchedule(ctx context.Context) {
	if c.schedule.Every == 0 {
		return
	}
	var done time.Time // the last period that is known to have its snapshot
	c.monitor.Follow(ctx, func(view *overview.View) {
		period := view.ReadAt.Truncate(c.schedule.Every)
		if view.Err != nil || len(view.Groups) == 0 || period.Equal(done) {
			return
		}
		saved, err := c.saveScheduled(ctx, offsets.Window{From: period, To: period.Add(c.schedule.Every)})
		c.report(ctx, "taking a scheduled snapshot", err)
		if saved {
			done = period
		}
	})
}

// saveScheduled reads the groups afresh, because the timed read may hold old commits.
func (c *Cluster) saveScheduled(ctx context.Context, period offsets.Window) (saved bool, err error) {
	if exists, err := c.background.HasScheduledSnapshot(ctx, c.Name, period); exists || err != nil {
		return exists, err
	}
	state, err := c.reader.Read(ctx, kafka.Query{AllGroups: true, SkipWatermarks: true})
	if err != nil {
		return false, err
	}
	set := snapshot.Of(state)
	if len(set.Offsets) == 0 {
		return false, nil
	}
	snapshot := &snapshot.Snapshot{Cluster: c.Name, Actor: access.System, Scheduled: true, Name: madeUpName(nil, time.Now()), Note: incomplete(state)}
	if err := c.background.CreateSnapshot(ctx, snapshot, set, nil, nil); err != nil {
		return false, err
	}
	// As many as fit into the time to keep them are spared whatever their age, so that a wrong clock deletes none early.
	spared := max(int(c.schedule.Keep/c.schedule.Every), 1)
	return true, c.background.ExpireSnapshots(ctx, c.Name, time.Now().Add(-c.schedule.Keep), spared)
}
