package monitor

import (
	"context"
	"errors"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

const (
	rebalanceRetention = 7 * 24 * time.Hour
	maxRebalanceBytes  = 100 << 20
)

// Janitor keeps what is stored of groups that come and go within bounds. A cluster has one at a time.
type Janitor struct {
	Archive *Archive

	lifetimes health.Lifetimes
	unsaved   []string // groups that last
	sweptAt   time.Time
	forgotAt  time.Time
}

// Update notes which of a view's groups last, and sweeps up every six reads.
func (j *Janitor) Update(ctx context.Context, view *overview.View) error {
	if !view.Settled() || !view.Current() {
		return nil
	}
	groups := func(yield func(*health.Health) bool) {
		for _, g := range view.Groups {
			if offsets.CheckGroupName(g.Name) == nil && !yield(&g.Health) {
				return
			}
		}
	}
	j.unsaved = append(j.unsaved, j.lifetimes.Next(groups, view.ReadAt, view.Interval)...)
	if len(j.unsaved) > 0 {
		if err := j.Archive.Store.AddNotableGroups(ctx, j.Archive.Cluster, j.unsaved); err != nil {
			return err
		}
		j.unsaved = nil
	}
	if view.ReadAt.Sub(j.sweptAt).Abs() < 6*view.Interval {
		return nil
	}
	j.sweptAt = view.ReadAt
	return j.sweep(ctx, view)
}

func (j *Janitor) sweep(ctx context.Context, view *overview.View) error {
	db, cluster, limits := j.Archive.Store, j.Archive.Cluster, j.Archive.Limits
	oldestRebalance := view.ReadAt.Add(-min(rebalanceRetention, limits.Retention))
	err := errors.Join(
		db.CloseTallies(ctx, cluster, view.ReadAt.Add(-audit.TallyPeriod)),
		db.TrimRebalances(ctx, cluster, oldestRebalance, min(limits.Bytes/10, maxRebalanceBytes)),
	)
	if err != nil || len(view.Gaps) > 0 || view.ReadAt.Sub(j.forgotAt).Abs() < time.Hour {
		return err
	}
	j.forgotAt = view.ReadAt
	return db.ForgetNotableGroups(ctx, cluster, j.lifetimes.Present())
}
