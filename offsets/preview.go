package offsets

import (
	"fmt"
	"strings"
	"time"
)

// MaxRows is the most rows that one plan or snapshot holds.
const MaxRows = 2_000_000

var errTooManyRows = Invalid.Errorf("That is more than %s rows, the limit for one plan or snapshot.", Number(MaxRows))

// Present is the cluster as a plan finds it.
type Present struct {
	*Reading
	Committing map[string]time.Duration // the groups that commit without having members, with their Quiet
}

// Preview works out a request's rows, in order, and what stands in the way of each.
func Preview(r *Request, now Present, inputs Inputs) ([]Move, error) {
	if err := r.checkGroups(now.Reading); err != nil {
		return nil, err
	}
	targets, err := r.targets(now.Reading, inputs)
	switch {
	case err != nil:
		return nil, err
	case len(targets) == 0:
		return nil, InField("topics", Invalid.Errorf("There is nothing to move: no offset matches this choice of groups and partitions."))
	case len(targets) > MaxRows:
		return nil, errTooManyRows
	}
	edits := mergeEdits(r.Edits)
	moves := make([]Move, len(targets))
	for i, t := range targets {
		edit, edited := edits[t.Row]
		if edit.Offset != nil {
			t = target{Row: t.Row, to: At(*edit.Offset)}
		}
		m := t.resolve(now.Reading, r.Options)
		m.Chosen = (t.unchosen == "" || r.Options.IncludeMoved) && !r.filtersOut(t.Row)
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
			if m := &moves[i]; m.Obstacle == Unmovable || m.Obstacle == External || m.Obstacle.Passes() && !r.Options.WhenStopped {
				m.Chosen = false
			}
		}
	}
	return moves, nil
}

// checkGroups refuses a request whose groups give no rows to show the trouble on.
func (r *Request) checkGroups(reading *Reading) error {
	if r.Strategy.HasOwnRows() {
		return nil
	}
	if r.Strategy == CopyGroup {
		if err := reading.Group(r.Source).CheckReadable(); err != nil {
			return InField("source", err)
		}
	}
	if err := reading.CheckComplete(); err != nil && !r.Options.SkipUnmovable {
		return err
	}
	for _, name := range r.Groups {
		g := reading.Group(name)
		if g.Problem == "" && (!g.Missing() || !r.Options.CreateGroup) {
			if err := g.CheckReadable(); err != nil {
				return InField("groups", err)
			}
		}
	}
	return nil
}

func mergeEdits(edits []Edit) map[Row]Edit {
	merged := make(map[Row]Edit, len(edits))
	for _, edit := range edits {
		if edit.Offset == nil {
			edit.Offset = merged[edit.Row].Offset
		}
		merged[edit.Row] = edit
	}
	return merged
}

// resolve holds a target against the log.
func (t target) resolve(reading *Reading, options Options) Move {
	log := reading.Log(t.Partition)
	m := Move{
		Row: t.Row, TopicID: log.TopicID, Span: log.Span, Delete: t.delete, Note: t.note,
		From: reading.Group(t.Group).CommitOn(t.Partition),
	}
	foreign := t.foreignTo(reading.ClusterID, log)
	switch {
	case log.Problem != "":
		m.block(Unmovable, log.Problem)
	case t.problem != "":
		m.block(Unmovable, t.problem)
	case foreign != "" && !options.SameOffsets:
		m.block(OtherLog, foreign)
	case t.delete:
	case t.stay:
		m.To = m.From
	case !t.future.IsZero() && !options.AllowClamp:
		m.aim(t.to, true)
		m.block(PastEnd, Stamp(t.future)+" is in the future")
	case !t.future.IsZero():
		m.aim(t.to, true)
		m.Clamped, m.Note = true, "clamped: "+Stamp(t.future)+" is in the future"
	case foreign != "" || t.saved && t.cluster == "":
		m.aim(At(t.to.Offset), options.AllowClamp)
	default:
		m.aim(t.to, t.relative || options.AllowClamp)
	}
	return m
}

// foreignTo says why a saved offset does not count the records of this log, if it does not.
func (t target) foreignTo(clusterID string, log *Log) string {
	switch {
	case t.cluster != "" && t.cluster != clusterID:
		return "the offset was saved on another cluster"
	case t.topicID != "" && log.TopicID != "" && t.topicID != log.TopicID:
		return "the topic was re-created after the offset was saved"
	}
	return ""
}

// aim sets the row's target, within the log.
func (m *Move) aim(to Commit, clampToEnd bool) {
	span := m.Span.Value
	switch {
	case to.Offset < span.Start:
		m.Clamped, m.Note = true, fmt.Sprintf("clamped: %s is below the log start", Number(to.Offset))
		to = At(span.Start)
	case to.Offset > span.End && clampToEnd:
		m.Clamped, m.Note = true, fmt.Sprintf("clamped: %s is past the log end", Number(to.Offset))
		to = At(span.End)
	case to.Offset > span.End && OffsetOf(m.From) != Some(to.Offset):
		m.block(PastEnd, fmt.Sprintf("%s is past the log end, %s", Number(to.Offset), Number(span.End)))
	}
	m.setTarget(to)
}

// setTarget lets a row that does not move keep its metadata, unless the target brings its own.
func (m *Move) setTarget(to Commit) {
	m.To = Some(to)
	if m.From.Known && to == At(m.From.Value.Offset) {
		m.To = m.From
	}
}

// blockGroups marks the rows whose group cannot be moved. A row's own obstacle comes first, so
// that a plan which shows only Running is sure to be ready once the group stops.
func blockGroups(moves []Move, now Present, options Options) {
	for rows := range ByGroup(moves) {
		group := now.Group(rows[0].Group)
		obstacle, cause := group.obstacle(now.Committing[group.Name] > 0, options)
		if obstacle == "" {
			continue
		}
		for topic := range Runs(rows, func(m *Move) string { return m.Topic }) {
			// Kafka lets a running group's offsets be deleted on a topic that it no longer reads.
			deletable := obstacle == Running && group.Abandoned(topic[0].Topic)
			for i := range topic {
				if m := &topic[i]; group.Problem != "" || m.Obstacle == "" && (!m.Delete || !deletable) {
					m.block(obstacle, cause)
				}
			}
		}
	}
}

func (g *Group) obstacle(committing bool, options Options) (Obstacle, string) {
	switch {
	case g.Problem != "":
		return Unmovable, "the group cannot be read: " + g.Problem
	case Source(g.Name) != "":
		return External, "its offsets live in source " + Source(g.Name) + ", which Tidemark does not write to"
	case g.Type == Share:
		return Unmovable, "it is a share group, and Tidemark does not handle their offsets"
	case g.Missing() && !options.CreateGroup:
		return NoGroup, "there is no such group"
	case len(g.Members) > 0:
		names := make([]string, len(g.Members))
		for i, m := range g.Members {
			names[i] = strings.ReplaceAll(m.ClientID, "\x00", "") + " on " + m.Host
		}
		return Running, fmt.Sprintf("the group is running, with %s: %s", Count(len(names), "member"), List(names, len(names)))
	case g.HasMembers():
		return Running, fmt.Sprintf("the group is running (its state is %s)", g.State)
	case g.Pending:
		return Running, "an open transaction holds a commit of the group"
	case committing && !options.AssumeStopped:
		return Committing, "the group has no members, but something keeps committing for it"
	}
	return "", ""
}

// Notes says what moving these rows cannot do.
func Notes(moves []Move, now Present) []string {
	var streams, memberless, created []string
	for rows := range ByGroup(moves) {
		switch g := now.Group(rows[0].Group); {
		case g.Problem != "" || Source(g.Name) != "":
		case g.Missing():
			created = append(created, g.Name)
		case g.IsStreams():
			streams = append(streams, g.Name)
		case now.Committing[g.Name] > 0 || g.Type == Classic && g.Protocol == "" && !g.HasMembers():
			memberless = append(memberless, g.Name)
		}
	}
	var notes []string
	add := func(names []string, before, after string) {
		if len(names) > 0 {
			notes = append(notes, before+List(names, len(names))+after)
		}
	}
	add(created, "Kafka had no group named ", " before this plan, which creates it.")
	add(streams, "Kafka Streams runs ", ". A move changes where it reads, not its state stores: records read again are counted again.")
	add(memberless, "Commits for ", " did not come from group members. If Flink or Spark made them, the job resumes from its own checkpoint, which a move does not change.")
	add(now.Unread(), "Left out: ", ".")
	return notes
}
