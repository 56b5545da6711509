package ops

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"tidemark/internal/monitor"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/history"
	"tidemark/store"
)

// record writes each view to the history.
func (c *Cluster) record(ctx context.Context) {
	recorder := monitor.Recorder{Archive: c.archive}
	c.monitor.Follow(ctx, func(view *monitor.View) { c.report(ctx, "recording history", recorder.Record(ctx, view)) })
}

// Backfill records made-up readings as history. It must end before the cluster runs.
func (c *Cluster) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.Reading]) error {
	return c.archive.Backfill(ctx, past)
}

// Chart is a group's figures over a range of time, with the plans and events that changed its offsets.
type Chart struct {
	Plots []history.Plot
	Step  time.Duration
	Marks []*offsets.Entry // newest first
}

const mostMarks = 200

// Chart draws a group's history.
func (c *Cluster) Chart(ctx context.Context, q monitor.ChartQuery) (chart Chart, err error) {
	switch {
	case !q.From.Before(q.To):
		return chart, offsets.InField("from", offsets.Invalid.Errorf("The range must start before it ends."))
	case q.Partition.Known && q.Topic == "":
		return chart, offsets.InField("topic", offsets.Invalid.Errorf("Name the partition's topic."))
	}
	if chart.Plots, chart.Step, err = c.archive.Chart(ctx, q); err != nil {
		return chart, err
	}
	drawn := slices.ContainsFunc(chart.Plots, func(p history.Plot) bool { return p.Committed.Known })
	if view := c.View(); !drawn && view.Group(q.Group) == nil && view.Tried() {
		if _, err := c.GoneGroup(ctx, q.Group); err != nil {
			return chart, offsets.InField("group", err)
		}
	}
	chart.Marks, err = c.Audit(ctx, store.AuditFilter{Group: q.Group, Since: q.From, Until: q.To, Only: store.Changes, Cursor: store.Cursor{Limit: mostMarks}})
	return chart, err
}

// moment returns some groups, or all if there are none, as they stood at a time. Each of them had commits then.
func (c *Cluster) moment(ctx context.Context, groups []string, at time.Time) (*history.Moment, error) {
	if at.After(time.Now().Add(time.Minute)) {
		return nil, offsets.InField("time", offsets.Invalid.Errorf("%s is in the future. Is the zone right?", offsets.Stamp(at)))
	}
	moment, err := c.archive.At(ctx, groups, at)
	if err != nil {
		return nil, offsets.InField("time", err)
	}
	reading := moment.Reading()
	for _, name := range groups {
		if reading.Group(name).Missing() {
			return nil, offsets.InField("time", offsets.NotFound.Errorf("History has no offsets of a group named %s at %s.", name, offsets.Stamp(at)))
		}
	}
	return moment, nil
}

// GroupAt returns a group as the last sample at or before a time has it.
func (c *Cluster) GroupAt(ctx context.Context, name string, at time.Time) (*health.Health, error) {
	moment, err := c.moment(ctx, []string{name}, at)
	if err != nil {
		return nil, err
	}
	return moment.Groups[0], nil
}

// sampled tells when a moment's samples were taken.
func sampled(moment *history.Moment, asked time.Time) string {
	if len(moment.Groups) == 0 {
		return ""
	}
	oldest := slices.MinFunc(moment.Groups, func(a, b *health.Health) int { return a.ReadAt.Compare(b.ReadAt) }).ReadAt
	return fmt.Sprintf("The offsets are from the sample of %s, %s before the time asked for.", offsets.Stamp(oldest), offsets.Roughly(asked.Sub(oldest)))
}

// GoneGroups lists the groups that history remembers and that have no commits now, and how many match.
func (c *Cluster) GoneGroups(ctx context.Context, slice store.Slice) ([]store.GoneGroup, int, error) {
	return c.store.GoneGroups(ctx, c.Name, slice)
}

// GoneGroup finds one such group.
func (c *Cluster) GoneGroup(ctx context.Context, name string) (*store.GoneGroup, error) {
	groups, _, err := c.GoneGroups(ctx, store.Slice{Group: name, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 || groups[0].Name != name {
		return nil, offsets.NotFound.Errorf("There is no group named %s.", name)
	}
	return &groups[0], nil
}
