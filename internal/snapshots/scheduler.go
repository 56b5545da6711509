package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
	"tidemark/offsets/snapshot"
)

// Scheduler is the leader's job that takes the scheduled snapshots, and deletes those that have expired.
type Scheduler struct {
	Cluster  *backend.Cluster
	Schedule snapshot.Schedule
}

// Run saves a snapshot after the first timed read of each period. It expires old ones whether or not it takes any.
func (s Scheduler) Run(ctx context.Context) {
	var done time.Time // the last period for which there is no more to do
	var expiredAt time.Time
	s.Cluster.Monitor.Follow(ctx, func(view *overview.View) {
		period := view.ReadAt.Truncate(s.Schedule.Every)
		due := s.Schedule.Every > 0 && view.Err == nil && len(view.Groups) > 0 && !period.Equal(done)
		if due && s.Cluster.Store.CheckRoom() == nil {
			settled, err := s.saveScheduled(ctx, offsets.Window{From: period, To: period.Add(s.Schedule.Every)})
			s.Cluster.LogFailure(ctx, "taking a scheduled snapshot", err)
			if settled {
				done = period
			}
		}
		if time.Since(expiredAt) >= 6*s.Cluster.Interval {
			expiredAt = time.Now()
			s.Cluster.LogFailure(ctx, "expiring scheduled snapshots", s.expire(ctx))
		}
	})
}

// expire goes by the database's clock or this process's, whichever is behind.
func (s Scheduler) expire(ctx context.Context) error {
	db := s.Cluster.Store
	now, err := db.Now(ctx)
	if err != nil {
		return err
	}
	if time.Now().Before(now) {
		now = time.Now()
	}
	stock, err := db.ScheduledSnapshots(ctx, s.Cluster.Name)
	if err != nil {
		return err
	}
	return db.DeleteScheduledSnapshots(ctx, stock.Expired(s.Schedule, now))
}

// saveScheduled reads the groups afresh, because the timed read may hold old commits. It reports whether the period needs no other try.
func (s Scheduler) saveScheduled(ctx context.Context, period offsets.Window) (settled bool, err error) {
	if exists, err := s.Cluster.Store.HasScheduledSnapshot(ctx, s.Cluster.Name, period); exists || err != nil {
		return exists, err
	}
	state, err := s.Cluster.Reader.Read(ctx, offsets.Query{AllGroups: true, SkipWatermarks: true})
	if err != nil {
		return false, err
	}
	room := s.Cluster.History.Limits.ForSnapshots()
	leftOut := leaveOutNoisy(state, room/int64(min(s.Schedule.Count(), maxShares)))
	set := snapshot.Of(state)
	size := set.EstimatedBytes()
	switch {
	case len(set.Offsets) == 0:
		return leftOut != "", nil
	case size > room:
		return true, fmt.Errorf(
			"it would take %s, and scheduled snapshots have %s; raise --history-size",
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(room)),
		)
	}
	if _, err := s.Cluster.History.TrimSnapshots(ctx, room-size); err != nil {
		return false, err
	}
	snap := &snapshot.Snapshot{
		Cluster: s.Cluster.Name, Actor: access.System, Scheduled: true, Name: defaultName(nil, time.Now()),
		Note: strings.TrimSpace(incompleteNote(state) + " " + leftOut),
	}
	err = s.Cluster.Store.CreateSnapshot(ctx, snap, set, nil, nil)
	return err == nil, err
}

// maxShares is the most snapshots among which the room is shared for metadata: a week's, at one an hour.
const maxShares = 168

// leaveOutNoisy takes from a state the commits of the groups with the most metadata, until that of the rest fits into some bytes.
// It returns a note that names them, if there are any.
func leaveOutNoisy(state *offsets.ClusterState, room int64) string {
	excess, total := map[*offsets.Group]int64{}, int64(0)
	for i := range state.Groups {
		g := &state.Groups[i]
		for _, p := range g.Positions {
			if bytes := history.ExcessMetadata(p.Commit.Value.Metadata); bytes > 0 {
				excess[g], total = excess[g]+bytes, total+bytes
			}
		}
	}
	var names []string
	noisiestFirst := func(a, b *offsets.Group) int {
		return cmp.Or(cmp.Compare(excess[b], excess[a]), cmp.Compare(a.Name, b.Name))
	}
	for _, g := range slices.SortedFunc(maps.Keys(excess), noisiestFirst) {
		if total <= room {
			break
		}
		names, total, g.Positions = append(names, fmt.Sprintf("%q", g.Name)), total-excess[g], nil
	}
	if len(names) == 0 {
		return ""
	}
	return "Left out, since their commit metadata takes more than its share of --history-size: " + human.List(names, len(names)) + "."
}
