package ops

import (
	"context"
	"time"

	"tidemark/internal/auth"
	"tidemark/internal/monitor"
	"tidemark/offsets"
	"tidemark/store"
)

// Schedule says when all groups are saved as a snapshot, and for how long those are kept.
type Schedule struct {
	Every time.Duration // 0 for never
	Keep  time.Duration
}

// keepSchedule saves the first view of each period.
func (c *Cluster) keepSchedule(ctx context.Context) {
	if c.schedule.Every == 0 {
		return
	}
	var done time.Time // the last period that is known to have its snapshot
	c.monitor.Follow(ctx, func(view *monitor.View) {
		period := view.ReadAt.Truncate(c.schedule.Every)
		if view.Problem != "" || !period.After(done) {
			return
		}
		saved, err := c.saveScheduled(ctx, view, period)
		if c.report(ctx, "taking a scheduled snapshot", err); saved {
			done = period
		}
	})
}

func (c *Cluster) saveScheduled(ctx context.Context, view *monitor.View, period time.Time) (saved bool, err error) {
	newest, err := c.store.Snapshots(ctx, c.Name, store.SnapshotFilter{Scheduled: true, Cursor: store.Cursor{Limit: 1}})
	if err != nil || len(newest) > 0 && !newest[0].CreatedAt.Before(period) {
		return err == nil, err
	}
	reading := &offsets.Reading{ClusterID: view.ClusterID, Gaps: view.Gaps}
	for _, g := range view.Groups {
		if g.Missed != "" {
			reading.Groups = append(reading.Groups, offsets.Group{Name: g.Name, Problem: g.Missed})
		} else {
			reading.Groups = append(reading.Groups, g.Group)
		}
	}
	set := reading.Save()
	if len(set.Offsets) == 0 {
		return false, nil
	}
	snapshot := &offsets.Snapshot{Cluster: c.Name, Actor: auth.System, Scheduled: true, Name: madeUpName(nil, view.ReadAt), Note: incomplete(reading)}
	if err := c.store.CreateSnapshot(ctx, snapshot, set, nil, nil); err != nil {
		return false, err
	}
	return true, c.store.ExpireSnapshots(ctx, c.Name, time.Now().Add(-c.schedule.Keep))
}
