package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/health"
	"tidemark/offsets/history"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// Chart is a group's figures over a range of time, with the plans and events that changed its offsets.
type Chart struct {
	Points     []history.ChartPoint
	Step       time.Duration
	Marks      []*audit.Entry        // newest first
	Rebalances []commitlog.Rebalance // oldest first
	Cut        string                // what history lacks of the group, and why
}

const maxMarks = 200

// Chart draws a group's history.
func (s Service) Chart(ctx context.Context, q history.ChartQuery) (chart Chart, err error) {
	switch {
	case !q.From.Before(q.To):
		return chart, usererr.InField("from", usererr.Invalid.Errorf("The range must start before it ends."))
	case q.Partition.Known && q.Topic == "":
		return chart, usererr.InField("topic", usererr.Invalid.Errorf("Name the partition's topic."))
	}
	if err := s.caller.NeedOnGroups(access.Viewer, q.Group); err != nil {
		return chart, err
	}
	if chart.Points, chart.Step, err = s.cluster.History.Chart(ctx, q, s.caller.Rights); err != nil {
		return chart, err
	}
	drawn := slices.ContainsFunc(chart.Points, func(p history.ChartPoint) bool { return p.Committed.Known })
	if view := s.View(); !drawn && view.Group(q.Group) == nil && view.Tried() {
		if _, err := s.Gone(ctx, q.Group); err != nil {
			return chart, usererr.InField("group", err)
		}
	}
	if chart.Rebalances, err = s.rebalances(ctx, q.Group, q.Window); err != nil {
		return chart, err
	}
	if chart.Cut, err = s.HistoryCut(ctx, q.Group); err != nil {
		return chart, err
	}
	chart.Marks, err = s.auditLog().List(ctx, store.AuditFilter{
		Group: q.Group, Since: q.From, Until: q.To, Only: store.Changes, Limit: maxMarks,
	})
	return chart, err
}

// HistoryCut says what history has left out of a group, and why.
// It is empty if history lacks nothing, and while PostgreSQL does not answer.
func (s Service) HistoryCut(ctx context.Context, group string) (string, error) {
	if err := s.caller.NeedOnGroups(access.Viewer, group); err != nil || offsets.CheckGroupName(group) != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, backend.OptionalTimeout)
	defer cancel()
	cuts, err := s.cluster.Store.HistoryCuts(ctx, s.cluster.Name, group)
	if usererr.Unavailable.Is(err) || errors.Is(err, context.DeadlineExceeded) {
		return "", nil
	}
	return cuts.Sentence(), err
}

// StateAt returns some groups, or all if there are none, as they stood at a time, for their commits to be saved or written back.
// Each group that is named had commits then, and history has their metadata.
func (s Service) StateAt(ctx context.Context, groups []string, at time.Time) (*history.PastState, error) {
	past, err := s.OffsetsAt(ctx, groups, at)
	if err != nil {
		return nil, err
	}
	for _, name := range groups {
		if past.MetadataCut[name] {
			return nil, usererr.InField("time", usererr.Conflict.Errorf(
				"History did not keep the commit metadata of %s at %s, since it took more than its share of --history-size. "+
					"Choose another time or a snapshot, or move the group to the offsets of that time, which writes no metadata.",
				name, human.Time(at),
			))
		}
	}
	return past, nil
}

// OffsetsAt is StateAt for showing offsets, which history has even where it has cut their metadata.
func (s Service) OffsetsAt(ctx context.Context, groups []string, at time.Time) (*history.PastState, error) {
	if at.After(time.Now().Add(offsets.ClockSkew)) {
		return nil, usererr.InField("time", usererr.Invalid.Errorf("%s is in the future. Is the zone right?", human.Time(at)))
	}
	if err := s.caller.NeedOnGroups(access.Viewer, groups...); err != nil {
		return nil, err
	}
	past, err := s.cluster.History.StateAt(ctx, groups, at, s.caller.Rights)
	if err != nil {
		return nil, usererr.InField("time", err)
	}
	state := past.Offsets()
	for _, name := range groups {
		if state.Group(name).Missing() {
			return nil, usererr.InField("time", usererr.NotFound.Errorf(
				"History has no offsets of a group named %s at %s.", name, human.Time(at),
			))
		}
	}
	return past, nil
}

// At returns a group as the last sample at or before a time has it.
func (s Service) At(ctx context.Context, name string, at time.Time) (*health.Health, error) {
	past, err := s.OffsetsAt(ctx, []string{name}, at)
	if err != nil {
		return nil, err
	}
	return past.Groups[0], nil
}

// DescribeSample tells when a past state's samples were taken.
func DescribeSample(past *history.PastState, asked time.Time) string {
	if len(past.Groups) == 0 {
		return ""
	}
	oldest := slices.MinFunc(past.Groups, func(a, b *health.Health) int { return a.ReadAt.Compare(b.ReadAt) }).ReadAt
	return fmt.Sprintf(
		"The offsets are from the sample of %s, %s before the time asked for.", human.Time(oldest), human.Duration(asked.Sub(oldest)),
	)
}

// ListGone lists the groups that history remembers and that have no commits now, and how many match.
// It leaves out those in the list of groups, such as one that runs again and has yet to commit.
func (s Service) ListGone(ctx context.Context, filter store.RowFilter) ([]history.GoneGroup, int, error) {
	var listed []string
	for _, g := range s.View().Groups {
		if !g.HasCommits() && offsets.CheckGroupName(g.Name) == nil {
			listed = append(listed, g.Name)
		}
	}
	filter.Within = s.caller.Rights.Scope(access.Viewer)
	return s.cluster.Store.GoneGroups(ctx, s.cluster.Name, filter, listed)
}

// Vanished reports whether a group that Kafka still lists has no members, and has lost the commits that history remembers.
// It is false if that cannot be told.
func (s Service) Vanished(ctx context.Context, g *offsets.Group) bool {
	if !g.Bare() || offsets.CheckGroupName(g.Name) != nil {
		return false
	}
	gone, err := s.Gone(ctx, g.Name)
	if err != nil {
		return false
	}
	denied, err := s.cluster.Kafka.DeniedTopics(ctx, gone.Topics...) // on which the commits may be merely hidden
	return err == nil && len(denied) == 0
}

// Gone finds a group that history remembers, and that has no commits now.
func (s Service) Gone(ctx context.Context, name string) (*history.GoneGroup, error) {
	filter := store.RowFilter{Group: name, Limit: 1, Within: s.caller.Rights.Scope(access.Viewer)}
	groups, _, err := s.cluster.Store.GoneGroups(ctx, s.cluster.Name, filter, nil)
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 || groups[0].Name != name {
		return nil, usererr.NotFound.Errorf("There is no group named %s.", name)
	}
	return &groups[0], nil
}

// PeakReadRate returns the most offsets a second that history shows a group reading before a time. It is 0 if it shows no reading.
func (s Service) PeakReadRate(ctx context.Context, group string, before time.Time) (peak float64, err error) {
	// History is thinned as it ages, and a longer range has fewer points an hour.
	for _, span := range []time.Duration{time.Hour, 24 * time.Hour, 90 * 24 * time.Hour} {
		chart, err := s.Chart(ctx, history.ChartQuery{Group: group, From: before.Add(-span), To: before})
		if err != nil && !usererr.NotFound.Is(err) {
			return 0, err
		}
		moved := make([]offsets.Window, len(chart.Marks))
		for i, mark := range chart.Marks {
			moved[i] = offsets.Window{From: cmp.Or(mark.Since, mark.Time.Add(-reset.RejoinWait)), To: mark.Time}
		}
		peak = max(peak, history.PeakReadRate(chart.Points, moved))
	}
	return peak, nil
}
