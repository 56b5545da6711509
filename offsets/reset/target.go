package reset

import (
	"math"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Inputs is what a strategy needs besides a reading of the cluster.
type Inputs struct {
	Saved            snapshot.Set                             // for ToOffsets, Restore, AsOf and FromCluster, already narrowed and renamed
	TimestampTargets []TimestampTarget                        // the rows of those that go by time
	Earlier          []Move                                   // for Undo, PutBack and Finish, with the cluster's id in Saved
	ByTime           map[offsets.Partition]offsets.TimeOffset // for ToTime
	Now              time.Time
	Notes            []string // what the user should know of these
}

// target is where a strategy wants a row to go, before it is held against the log.
type target struct {
	offsets.GroupPartition
	to       offsets.Commit
	delete   bool
	stay     bool   // at the present commit, even outside the log
	relative bool   // past the end, it is clamped without asking
	saved    bool   // it was read from the cluster and topic below, whose ids may be empty
	cluster  string // id
	topicID  string
	future   time.Time // the time that was asked for, if it has not come yet
	problem  string
	note     string
	unchosen string // why the row starts unselected
}

// Rows lists the rows that the request's scope chooses, in order.
func (r *Request) Rows(state *offsets.ClusterState) ([]offsets.GroupPartition, error) {
	named, err := r.namedPartitions(state)
	if err != nil {
		return nil, err
	}
	groups := slices.Compact(slices.Sorted(slices.Values(r.Groups)))
	if r.AllGroups {
		for i := range state.Groups {
			if g := &state.Groups[i]; g.Savable() && g.InKafka() && (r.Strategy != CopyGroup || g.Name != r.Source) {
				groups = append(groups, g.Name)
			}
		}
	}
	var rows []offsets.GroupPartition
	inScope := r.Matcher()
	for _, name := range groups {
		if len(rows) > offsets.MaxRows {
			return nil, offsets.ErrTooManyRows
		}
		if !r.Committed && r.Strategy != CopyGroup && r.Strategy != DeleteOffsets {
			for _, p := range named {
				rows = append(rows, offsets.GroupPartition{name, p})
			}
			continue
		}
		committer := state.Group(name)
		if r.Strategy == CopyGroup {
			committer = state.Group(r.Source)
		}
		for _, p := range committer.Positions {
			row, committed := offsets.GroupPartition{name, p.Log.Partition}, p.Listed()
			if r.Strategy == CopyGroup {
				committed = p.Commit.Known
			}
			if committed && inScope(row) {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

// namedPartitions spells out the scope's topics. A partition that does not exist is kept, so that
// the preview can name it.
func (r *Request) namedPartitions(state *offsets.ClusterState) ([]offsets.Partition, error) {
	var all []offsets.Partition
	for _, choice := range r.Topics {
		topic := state.Topics[choice.Topic]
		switch {
		case len(choice.Partitions) > 0:
			for _, id := range choice.Partitions {
				all = append(all, offsets.Partition{choice.Topic, id})
			}
		case topic == nil:
			return nil, usererr.InField("topics", usererr.NotFound.Errorf("There is no topic named %s.", choice.Topic))
		case topic.Err != nil:
			return nil, usererr.InField("topics", usererr.Unavailable.Errorf("Topic %s cannot be read: %s.", choice.Topic, topic.Err))
		default:
			for i := range topic.Logs {
				all = append(all, topic.Logs[i].Partition)
			}
		}
	}
	slices.SortFunc(all, offsets.Partition.Compare)
	return slices.Compact(all), nil
}

func (r *Request) targets(state *offsets.ClusterState, inputs Inputs) ([]target, error) {
	if r.Strategy.Reverses() {
		return undoTargets(inputs, state, r.Matcher()), nil
	}
	if r.Strategy == Finish {
		return restTargets(inputs, state, r.Matcher()), nil
	}
	if r.Strategy.HasOwnRows() {
		targets := make([]target, len(inputs.Saved.Offsets))
		for i, s := range inputs.Saved.Offsets {
			targets[i] = target{GroupPartition: s.GroupPartition, to: s.Commit, saved: true, cluster: inputs.Saved.ClusterID, topicID: s.TopicID}
		}
		if r.Options.ByTime { // which needs all partitions of a topic, so only now can some be left out
			for i := range inputs.TimestampTargets {
				targets = append(targets, inputs.TimestampTargets[i].target(state))
			}
			inScope := Scope{Topics: r.Topics}.Matcher()
			targets = slices.DeleteFunc(targets, func(t target) bool { return !inScope(t.GroupPartition) })
			slices.SortFunc(targets, func(a, b target) int { return a.Compare(b.GroupPartition) })
		}
		return targets, nil
	}
	rows, err := r.Rows(state)
	targets := make([]target, len(rows))
	for i, row := range rows {
		targets[i] = r.target(row, state, inputs)
	}
	return targets, err
}

func (r *Request) target(row offsets.GroupPartition, state *offsets.ClusterState, inputs Inputs) target {
	t := target{GroupPartition: row}
	watermarks := state.Log(row.Partition).Watermarks.Value
	now := state.Group(row.Group).CommitOn(row.Partition)
	switch r.Strategy { //nolint:exhaustive // The rest bring their own rows.
	case ToEarliest:
		t.to = offsets.At(watermarks.Start)
	case ToLatest:
		t.to = offsets.At(watermarks.End)
	case ToCurrent:
		t.to, t.stay = offsets.At(watermarks.End), now.Known
	case ToOffset:
		t.to = offsets.At(r.Offset)
	case SkipRecord:
		if t.to = offsets.At(r.Offset + 1); now.Known && now.Value.Offset > r.Offset {
			t.problem = "the group is past that record already"
		}
	case ShiftBy:
		t.to, t.relative = offsets.At(now.Value.Offset+min(r.Offset, math.MaxInt64-now.Value.Offset)), true
		if !now.Known {
			t.problem = "no commit to shift from"
		}
	case ToTime:
		found := inputs.ByTime[row.Partition]
		t.to, t.problem, t.relative = offsets.At(watermarks.End), human.Error(found.Err), true
		if found.Offset.Known {
			t.to = offsets.At(found.Offset.Value)
		}
		if r.Time.After(inputs.Now.Add(offsets.ClockSkew)) {
			t.future = r.Time
		}
	case CopyGroup:
		t.to = offsets.At(state.Group(r.Source).CommitOn(row.Partition).Value.Offset)
	case DeleteOffsets:
		t.delete = true
	}
	return t
}

const noteMovedSince = "has moved since"

// undoTargets leads back to the old offsets of the rows that were written, or may have been.
func undoTargets(inputs Inputs, state *offsets.ClusterState, inScope func(offsets.GroupPartition) bool) []target {
	var targets []target
	for i := range inputs.Earlier {
		m := &inputs.Earlier[i]
		if !m.Result.MayHaveWritten() || !inScope(m.GroupPartition) {
			continue
		}
		t := target{
			GroupPartition: m.GroupPartition, to: m.From.Value, delete: !m.From.Known,
			saved: true, cluster: inputs.Saved.ClusterID, topicID: m.TopicID,
		}
		group := state.Group(m.Group)
		now := offsets.OffsetOf(group.CommitOn(m.Partition))
		if group.Err == nil && now != offsets.OffsetOf(m.To) {
			t.unchosen = noteMovedSince
			if now == offsets.OffsetOf(m.From) {
				t.unchosen = "is back at its old offset already"
			}
		}
		targets = append(targets, t)
	}
	return targets
}

// restTargets leads to the targets of the rows that a plan chose, and did not write.
func restTargets(inputs Inputs, state *offsets.ClusterState, inScope func(offsets.GroupPartition) bool) []target {
	var targets []target
	for i := range inputs.Earlier {
		m := &inputs.Earlier[i]
		if !m.Chosen || m.Result.MayHaveWritten() || !inScope(m.GroupPartition) {
			continue
		}
		t := target{GroupPartition: m.GroupPartition, to: m.To.Value, delete: m.Delete, saved: true, cluster: inputs.Saved.ClusterID, topicID: m.TopicID}
		group := state.Group(m.Group)
		now := offsets.OffsetOf(group.CommitOn(m.Partition))
		switch {
		case m.Result == LeftAlone:
			t.unchosen = "the group had passed this target"
		case group.Err == nil && now != offsets.OffsetOf(m.From):
			t.unchosen = noteMovedSince
		}
		targets = append(targets, t)
	}
	return targets
}
