package ops

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/monitor"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/health"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// record writes each view to the history, and then holds it against the alert rules, which may be about its events.
func (c *Cluster) record(ctx context.Context) {
	c.monitor.Record(ctx, func(view *overview.View, err error) {
		c.report(ctx, "recording history", err)
		c.report(ctx, "judging alerts", c.judgeAlerts(ctx, view))
	})
}

func (c *Cluster) anchor(ctx context.Context) {
	anchorer := monitor.TimeIndexer{Archive: c.recorded, Kafka: c.kafka}
	c.monitor.Follow(ctx, func(view *overview.View) { c.report(ctx, "recording anchors", anchorer.Update(ctx, view)) })
}

// Backfill records made-up readings as history. It must end before the cluster runs.
func (c *Cluster) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.ClusterState]) error {
	return c.archive.Backfill(ctx, past)
}

// Chart is a group's figures over a range of time, with the plans and events that changed its offsets.
type Chart struct {
	Plots []history.ChartPoint
	Step  time.Duration
	Marks []*audit.Entry // newest first
}

const maxMarks = 200

// Chart draws a group's history.
func (d *Desk) Chart(ctx context.Context, q history.ChartQuery) (chart Chart, err error) {
	switch {
	case !q.From.Before(q.To):
		return chart, usererr.InField("from", usererr.Invalid.Errorf("The range must start before it ends."))
	case q.Partition.Known && q.Topic == "":
		return chart, usererr.InField("topic", usererr.Invalid.Errorf("Name the partition's topic."))
	}
	if err := d.needOnGroups(access.Viewer, q.Group); err != nil {
		return chart, err
	}
	if chart.Plots, chart.Step, err = d.archive.Chart(ctx, q, d.Rights); err != nil {
		return chart, err
	}
	drawn := slices.ContainsFunc(chart.Plots, func(p history.ChartPoint) bool { return p.Committed.Known })
	if view := d.View(); !drawn && view.Group(q.Group) == nil && view.Tried() {
		if _, err := d.GoneGroup(ctx, q.Group); err != nil {
			return chart, usererr.InField("group", err)
		}
	}
	chart.Marks, err = d.Audit(ctx, store.AuditFilter{Group: q.Group, Since: q.From, Until: q.To, Only: store.Changes, Cursor: store.Cursor{Limit: maxMarks}})
	return chart, err
}

// moment returns some groups, or all if there are none, as they stood at a time. Each of them had commits then.
func (d *Desk) moment(ctx context.Context, groups []string, at time.Time) (*history.PastState, error) {
	if at.After(time.Now().Add(offsets.ClockSkew)) {
		return nil, usererr.InField("time", usererr.Invalid.Errorf("%s is in the future. Is the zone right?", human.Time(at)))
	}
	if err := d.needOnGroups(access.Viewer, groups...); err != nil {
		return nil, err
	}
	past, err := d.archive.StateAt(ctx, groups, at, d.Rights)
	if err != nil {
		return nil, usererr.InField("time", err)
	}
	state := past.ClusterState()
	for _, name := range groups {
		if state.Group(name).Missing() {
			return nil, usererr.InField("time", usererr.NotFound.Errorf("History has no offsets of a group named %s at %s.", name, human.Time(at)))
		}
	}
	return past, nil
}

// GroupAt returns a group as the last sample at or before a time has it.
func (d *Desk) GroupAt(ctx context.Context, name string, at time.Time) (*health.Health, error) {
	past, err := d.moment(ctx, []string{name}, at)
	if err != nil {
		return nil, err
	}
	return past.Groups[0], nil
}

// sampled tells when a moment's samples were taken.
func sampled(past *history.PastState, asked time.Time) string {
	if len(past.Groups) == 0 {
		return ""
	}
	oldest := slices.MinFunc(past.Groups, func(a, b *health.Health) int { return a.ReadAt.Compare(b.ReadAt) }).ReadAt
	return fmt.Sprintf("The offsets are from the sample of %s, %s before the time asked for.", human.Time(oldest), human.Duration(asked.Sub(oldest)))
}

// GoneGroups lists the groups that history remembers and that have no commits now, and how many match.
func (d *Desk) GoneGroups(ctx context.Context, filter store.RowFilter) ([]history.GoneGroup, int, error) {
	filter.Within = d.Rights.Scope(access.Viewer)
	return d.store.GoneGroups(ctx, d.Name, filter)
}

// GoneGroup finds one such group.
func (d *Desk) GoneGroup(ctx context.Context, name string) (*history.GoneGroup, error) {
	groups, _, err := d.GoneGroups(ctx, store.RowFilter{Group: name, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 || groups[0].Name != name {
		return nil, usererr.NotFound.Errorf("There is no group named %s.", name)
	}
	return &groups[0], nil
}
