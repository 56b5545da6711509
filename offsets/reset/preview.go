package reset

import (
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// LiveState is the cluster as a plan finds it.
type LiveState struct {
	*offsets.ClusterState
	Committing map[string]time.Duration // the groups that commit without having members, with their Quiet
}

// Preview works out a request's rows, in order, and what stands in the way of each.
func Preview(r *Request, now LiveState, inputs Inputs) ([]Move, error) {
	if err := r.checkGroups(now.ClusterState); err != nil {
		return nil, err
	}
	targets, err := r.targets(now.ClusterState, inputs)
	switch {
	case err != nil:
		return nil, err
	case len(targets) == 0:
		return nil, usererr.InField("topics", usererr.Invalid.Errorf("There is nothing to move: no offset matches this choice of groups and partitions."))
	case len(targets) > offsets.MaxRows:
		return nil, offsets.ErrTooManyRows
	}
	edits := mergeEdits(r.Edits)
	moves := make([]Move, len(targets))
	for i, t := range targets {
		edit, edited := edits[t.GroupPartition]
		if edit.Offset != nil {
			t = target{GroupPartition: t.GroupPartition, to: offsets.At(*edit.Offset)}
		}
		m := t.resolve(now.ClusterState, r.Options)
		m.Chosen = (t.unchosen == "" || r.Options.IncludeMoved) && !r.filtersOut(t.GroupPartition)
		if edited {
			m.Chosen = edit.Chosen
		}
		if m.Note == "" || !m.Chosen && t.unchosen != "" {
			m.Note = t.unchosen
		}
		moves[i] = m
	}
	blockGroups(moves, now, r.Options)
	if r.Options.SkipUnmovable {
		for i := range moves {
			if m := &moves[i]; m.Obstacle == Unmovable || m.Obstacle == External || m.Obstacle.EndsWithConsumers() && !r.Options.WhenStopped {
				m.Chosen = false
			}
		}
	}
	return moves, nil
}

// checkGroups refuses a request whose groups give no rows to show the trouble on.
func (r *Request) checkGroups(state *offsets.ClusterState) error {
	if r.Strategy.HasOwnRows() {
		return nil
	}
	if r.Strategy == CopyGroup {
		if err := state.Group(r.Source).CheckReadable(); err != nil {
			return usererr.InField("source", err)
		}
	}
	if err := state.CheckComplete(); err != nil && !r.Options.SkipUnmovable {
		return err
	}
	for _, name := range r.Groups {
		g := state.Group(name)
		if g.Err == nil && (!g.Missing() || !r.Options.CreateGroup) {
			if err := g.CheckReadable(); err != nil {
				return usererr.InField("groups", err)
			}
		}
	}
	return nil
}

// resolve holds a target against the log.
func (t target) resolve(state *offsets.ClusterState, options Options) Move {
	log := state.Log(t.Partition)
	m := Move{
		GroupPartition: t.GroupPartition, TopicID: log.TopicID, Watermarks: log.Watermarks, Delete: t.delete, Note: t.note,
		From: state.Group(t.Group).CommitOn(t.Partition),
	}
	foreign := t.foreignTo(state.ClusterID, log)
	switch {
	case log.Err != nil:
		m.block(Unmovable, log.Err.Error())
	case t.problem != "":
		m.block(Unmovable, t.problem)
	case foreign != "" && !options.SameOffsets:
		m.block(OtherLog, foreign)
	case t.delete:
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

// foreignTo says why a saved offset does not count the records of this log, if it does not.
func (t target) foreignTo(clusterID string, log *offsets.Log) string {
	switch {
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
