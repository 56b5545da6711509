package reset

import (
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// target is where a strategy wants a row to go, before it is held against the log.
type target struct {
	offsets.GroupPartition
	to        offsets.Commit
	delete    bool
	withGroup bool   // the commit is deleted with its group, whatever the state of its log
	exact     bool   // it is not clamped to the log
	stay      bool   // at the present commit, even outside the log
	relative  bool   // past the end, it is clamped without asking
	saved     bool   // it was read from the cluster and topic below, whose ids may be empty
	cluster   string // id
	topicID   string
	savedOn   string    // the name of that topic, if it is not the row's
	future    time.Time // the time that was asked for, if it has not come yet
	problem   string
	note      string
	unchosen  string // why the row starts unselected
}

// resolve holds a target against the log.
func (t target) resolve(state *offsets.ClusterState, options Options) Move {
	log, group := state.Log(t.Partition), state.Group(t.Group)
	m := Move{
		GroupPartition: t.GroupPartition, TopicID: log.TopicID, Watermarks: log.Watermarks, Delete: t.delete, Note: t.note,
		Share: group.Type == offsets.Share,
	}
	m.takeOldOffset(group)
	if m.Share { // a start offset has neither metadata nor an epoch
		t.to = offsets.At(t.to.Offset)
	}
	foreign := t.foreignTo(state.ClusterID, log)
	switch {
	case t.withGroup:
	case log.Err != nil:
		m.block(Unmovable, log.Err.Error())
	case t.problem != "":
		m.block(Unmovable, t.problem)
	case foreign != "" && !options.SameOffsets:
		m.block(OtherLog, foreign)
	case t.delete:
	case t.exact && foreign == "":
		m.To = offsets.Some(t.to)
	case t.stay:
		m.To = m.From
	case !t.future.IsZero() && !options.AllowClamp:
		m.clampTarget(t.to, true)
		m.block(PastEnd, human.Time(t.future)+" is in the future")
	case !t.future.IsZero():
		m.clampTarget(t.to, true)
		m.Clamped, m.Note = true, "clamped: "+human.Time(t.future)+" is in the future"
	case foreign != "" || t.saved && t.cluster == "":
		m.clampTarget(offsets.At(t.to.Offset), options.AllowClamp)
	default:
		m.clampTarget(t.to, t.relative || options.AllowClamp)
	}
	return m
}

// takeOldOffset notes where the group stands on the row's partition.
func (m *Move) takeOldOffset(g *offsets.Group) {
	var position offsets.Position
	if i, found := g.IndexOf(m.Partition); found {
		position = g.Positions[i]
	}
	m.From, m.Delivered = position.Commit, position.Delivered
}

// foreignTo says why a saved offset does not count the records of this log, if it does not.
func (t target) foreignTo(clusterID string, log *offsets.Log) string {
	switch {
	case t.savedOn != "":
		return "the offset was saved on another topic, " + t.savedOn
	case t.cluster != "" && t.cluster != clusterID:
		return "the offset was saved on another cluster"
	case t.topicID != "" && log.TopicID != "" && t.topicID != log.TopicID:
		return "the topic was re-created after the offset was saved"
	}
	return ""
}

// clampTarget sets the row's target, within the log.
func (m *Move) clampTarget(to offsets.Commit, clampToEnd bool) {
	watermarks := m.Watermarks.Value
	switch {
	case to.Offset < watermarks.Start:
		m.Clamped, m.Note = true, fmt.Sprintf("clamped: %s is below the log start", human.Number(to.Offset))
		to = offsets.At(watermarks.Start)
	case to.Offset > watermarks.End && clampToEnd:
		m.Clamped, m.Note = true, fmt.Sprintf("clamped: %s is past the log end", human.Number(to.Offset))
		to = offsets.At(watermarks.End)
	case to.Offset > watermarks.End && offsets.OffsetOf(m.From) != offsets.Some(to.Offset):
		m.block(PastEnd, fmt.Sprintf("%s is past the log end, %s", human.Number(to.Offset), human.Number(watermarks.End)))
	}
	m.setTarget(to)
}

// setTarget lets a row that does not move keep its metadata, unless the target brings its own.
func (m *Move) setTarget(to offsets.Commit) {
	m.To = offsets.Some(to)
	if m.From.Known && to == offsets.At(m.From.Value.Offset) {
		m.To = m.From
	}
}
