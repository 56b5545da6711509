package offsets

import (
	"math"
	"slices"
	"time"
)

// Inputs is what a strategy needs besides a reading of the cluster.
type Inputs struct {
	Saved    SavedSet                 // for ToOffsets, Restore, AsOf and FromCluster, already narrowed and renamed
	Landings []Landing                // the rows of those that go by time
	Earlier  []Move                   // for Undo, PutBack and Finish, with the cluster's id in Saved
	ByTime   map[Partition]TimeOffset // for ToTime
	Now      time.Time
	Notes    []string // what the user should know of these
}

// ClockSkew is how far the clocks of several machines may differ. A time that is further ahead lies in the future.
const ClockSkew = time.Minute

// TimeOffset is the first offset whose record is not older than some time.
type TimeOffset struct {
	Offset  Maybe[int64] // unknown when every record is older
	Time    time.Time    // of that record
	Problem string
}

// target is where a strategy wants a row to go, before it is held against the log.
type target struct {
	Row
	to       Commit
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
func (r *Request) Rows(reading *Reading) ([]Row, error) {
	named, err := r.namedPartitions(reading)
	if err != nil {
		return nil, err
	}
	groups := slices.Compact(slices.Sorted(slices.Values(r.Groups)))
	if r.AllGroups {
		for i := range reading.Groups {
			if g := &reading.Groups[i]; g.savable() && Source(g.Name) == "" && (r.Strategy != CopyGroup || g.Name != r.Source) {
				groups = append(groups, g.Name)
			}
		}
	}
	var rows []Row
	inScope := r.Matcher()
	for _, name := range groups {
		if len(rows) > MaxRows {
			return nil, errTooManyRows
		}
		if !r.Committed && r.Strategy != CopyGroup && r.Strategy != DeleteOffsets {
			for _, p := range named {
				rows = append(rows, Row{name, p})
			}
			continue
		}
		committer := reading.Group(name)
		if r.Strategy == CopyGroup {
			committer = reading.Group(r.Source)
		}
		for _, p := range committer.Positions {
			row, committed := Row{name, p.Log.Partition}, p.Listed()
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
func (r *Request) namedPartitions(reading *Reading) ([]Partition, error) {
	var all []Partition
	for _, choice := range r.Topics {
		topic := reading.Topics[choice.Topic]
		switch {
		case len(choice.Partitions) > 0:
			for _, id := range choice.Partitions {
				all = append(all, Partition{choice.Topic, id})
			}
		case topic == nil:
			return nil, InField("topics", NotFound.Errorf("There is no topic named %s.", choice.Topic))
		case topic.Problem != "":
			return nil, InField("topics", Unavailable.Errorf("Topic %s cannot be read: %s.", choice.Topic, topic.Problem))
		default:
			for i := range topic.Logs {
				all = append(all, topic.Logs[i].Partition)
			}
		}
	}
	slices.SortFunc(all, Partition.Compare)
	return slices.Compact(all), nil
}

func (r *Request) targets(reading *Reading, inputs Inputs) ([]target, error) {
	if r.Strategy.Reverses() {
		return undoTargets(inputs, reading, r.Matcher()), nil
	}
	if r.Strategy == Finish {
		return restTargets(inputs, reading, r.Matcher()), nil
	}
	if r.Strategy.HasOwnRows() {
		targets := make([]target, len(inputs.Saved.Offsets))
		for i, s := range inputs.Saved.Offsets {
			targets[i] = target{Row: s.Row, to: s.Commit, saved: true, cluster: inputs.Saved.ClusterID, topicID: s.TopicID}
		}
		if r.Options.ByTime { // which needs all partitions of a topic, so only now can some be left out
			for i := range inputs.Landings {
				targets = append(targets, inputs.Landings[i].target(reading))
			}
			inScope := Scope{Topics: r.Topics}.Matcher()
			targets = slices.DeleteFunc(targets, func(t target) bool { return !inScope(t.Row) })
			slices.SortFunc(targets, func(a, b target) int { return a.Compare(b.Row) })
		}
		return targets, nil
	}
	rows, err := r.Rows(reading)
	targets := make([]target, len(rows))
	for i, row := range rows {
		targets[i] = r.target(row, reading, inputs)
	}
	return targets, err
}

func (r *Request) target(row Row, reading *Reading, inputs Inputs) target {
	t := target{Row: row}
	span := reading.Log(row.Partition).Span.Value
	now := reading.Group(row.Group).CommitOn(row.Partition)
	switch r.Strategy { //nolint:exhaustive // The rest bring their own rows.
	case ToEarliest:
		t.to = At(span.Start)
	case ToLatest:
		t.to = At(span.End)
	case ToCurrent:
		t.to, t.stay = At(span.End), now.Known
	case ToOffset:
		t.to = At(r.Offset)
	case SkipRecord:
		if t.to = At(r.Offset + 1); now.Known && now.Value.Offset > r.Offset {
			t.problem = "the group is past that record already"
		}
	case ShiftBy:
		t.to, t.relative = At(now.Value.Offset+min(r.Offset, math.MaxInt64-now.Value.Offset)), true
		if !now.Known {
			t.problem = "no commit to shift from"
		}
	case ToTime:
		found := inputs.ByTime[row.Partition]
		t.to, t.problem, t.relative = At(span.End), found.Problem, true
		if found.Offset.Known {
			t.to = At(found.Offset.Value)
		}
		if r.Time.After(inputs.Now.Add(ClockSkew)) {
			t.future = r.Time
		}
	case CopyGroup:
		t.to = At(reading.Group(r.Source).CommitOn(row.Partition).Value.Offset)
	case DeleteOffsets:
		t.delete = true
	}
	return t
}

const noteMovedSince = "has moved since"

// undoTargets leads back to the old offsets of the rows that were written, or may have been.
func undoTargets(inputs Inputs, reading *Reading, inScope func(Row) bool) []target {
	var targets []target
	for i := range inputs.Earlier {
		m := &inputs.Earlier[i]
		if !m.Result.MayHaveWritten() || !inScope(m.Row) {
			continue
		}
		t := target{
			Row: m.Row, to: m.From.Value, delete: !m.From.Known,
			saved: true, cluster: inputs.Saved.ClusterID, topicID: m.TopicID,
		}
		group := reading.Group(m.Group)
		now := OffsetOf(group.CommitOn(m.Partition))
		if group.Problem == "" && now != OffsetOf(m.To) {
			t.unchosen = noteMovedSince
			if now == OffsetOf(m.From) {
				t.unchosen = "is back at its old offset already"
			}
		}
		targets = append(targets, t)
	}
	return targets
}

// restTargets leads to the targets of the rows that a plan chose, and did not write.
func restTargets(inputs Inputs, reading *Reading, inScope func(Row) bool) []target {
	var targets []target
	for i := range inputs.Earlier {
		m := &inputs.Earlier[i]
		if !m.Chosen || m.Result.MayHaveWritten() || !inScope(m.Row) {
			continue
		}
		t := target{Row: m.Row, to: m.To.Value, delete: m.Delete, saved: true, cluster: inputs.Saved.ClusterID, topicID: m.TopicID}
		group := reading.Group(m.Group)
		now := OffsetOf(group.CommitOn(m.Partition))
		switch {
		case m.Result == LeftAlone:
			t.unchosen = "the group had passed this target"
		case group.Problem == "" && now != OffsetOf(m.From):
			t.unchosen = noteMovedSince
		}
		targets = append(targets, t)
	}
	return targets
}
