package change

import (
	"fmt"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/reset"
)

// Kind is a kind of change that Tidemark did not cause. In the audit log it follows "outside.".
type Kind string

// The kinds of event.
const (
	Rewind         Kind = "rewind"
	Jump           Kind = "jump"
	FirstCommitted Kind = "first-commit" // only __consumer_offsets tells that from a consumer's
	Deleted        Kind = "deleted"
	Expired        Kind = "expired"
	Overwritten    Kind = "overwritten"
	Lost           Kind = "lost"
	TopicDeleted   Kind = "topic-deleted"
	TopicRecreated Kind = "topic-recreated"
	OtherCluster   Kind = "other-cluster"
	ClockSetBack   Kind = "clock-set-back"
	Compacted      Kind = "compacted"
)

// Event is a change that Tidemark did not cause.
type Event struct {
	Kind   Kind
	Window offsets.Window // in which it happened
	Moves  []reset.Move   // from before to after; for Lost, to the log start
	Topic  string
	Plan   int64     // that was overwritten
	Ahead  time.Time // for ClockSetBack: the time that history had reached
	Held   bool      // it is not in the audit log yet

	// Incidental is set for a jump that may have been a consumer's progress, and for records that a stopped group has lost.
	Incidental bool

	// These are for an event that was read from __consumer_offsets. Its window is one moment, by the broker's clock.
	Basis      audit.Basis
	LogOffset  int64
	Origin     audit.Origin
	Members    []string // that the group had, if the commit came from one
	LastOfMany bool     // more rewinds by the group's own consumers go unrecorded for a while
}

// Group names the group of an event that concerns just one.
func (e *Event) Group() string { return e.Moves[0].Group }

// OfShareGroup reports whether the event's rows are start offsets, of which __consumer_offsets tells nothing.
func (e *Event) OfShareGroup() bool { return len(e.Moves) > 0 && e.Moves[0].Share }

// MoveOf returns a row of an event.
func MoveOf(group string, log *offsets.Log, from, to offsets.Maybe[offsets.Commit]) reset.Move {
	return reset.Move{
		Group: group, Partition: log.Partition, TopicID: log.TopicID, Watermarks: log.Watermarks,
		From: from, To: to, Delete: !to.Known, Chosen: true,
	}
}

// rowCounts counts an event's rows by the way that they went, and the offsets by which they did.
type rowCounts struct {
	back, forward, first, gone int
	rewound, skipped           int64
}

func (e *Event) countRows() (t rowCounts) {
	for _, m := range e.Moves {
		switch distance := m.To.Value.Offset - m.From.Value.Offset; {
		case !m.To.Known:
			t.gone++
		case !m.From.Known:
			t.first++
		case distance < 0:
			t.back, t.rewound = t.back+1, t.rewound-distance
		default:
			t.forward, t.skipped = t.forward+1, t.skipped+distance
		}
	}
	return t
}

// mixed describes rows that did not all go the same way, and is empty if they did.
func (t rowCounts) mixed() string {
	var parts []string
	for _, way := range []struct {
		count  int
		format string
	}{{t.back, "went back on %s"}, {t.forward, "went forward on %s"}, {t.first, "appeared on %s"}, {t.gone, "vanished from %s"}} {
		if way.count > 0 {
			parts = append(parts, fmt.Sprintf(way.format, human.Count(way.count, "partition")))
		}
	}
	last := len(parts) - 1
	if last < 1 {
		return ""
	}
	return "Commits " + strings.Join(parts[:last], ", ") + " and " + parts[last] + "."
}

// Entry words the event for the audit log.
func (e *Event) Entry(cluster, clusterID string) *audit.Entry {
	entry := &audit.Entry{
		Time: e.Window.To, Since: e.Window.From, Cluster: cluster, ClusterID: clusterID,
		Actor: audit.OutsideActor, Action: audit.EventPrefix + string(e.Kind), Plan: e.Plan, Basis: e.Basis, Origin: e.Origin,
	}
	t := e.countRows()
	entry.Subject, entry.Detail = e.words(t)
	if mixed := t.mixed(); mixed != "" {
		entry.Detail = mixed
	}
	entry.Detail += e.originWords()
	return entry
}

// namedMembers is how many of a group's members an event names.
const namedMembers = 50

func (e *Event) originWords() (words string) {
	switch rest := len(e.Members) - namedMembers; {
	case e.Origin == audit.FromMember && rest > 0:
		words = fmt.Sprintf(" It came from a member: one of %s and %d more.", strings.Join(e.Members[:namedMembers], ", "), rest)
	case e.Origin == audit.FromMember && len(e.Members) > 1:
		words = " It came from a member: one of " + strings.Join(e.Members, ", ") + "."
	case e.Origin == audit.FromMember:
		words = " It came from the group's member, " + e.Members[0] + "."
	case e.Origin == audit.FromOutside:
		words = " It came from outside the group."
	}
	if e.LastOfMany {
		words += fmt.Sprintf(" Its consumers have gone back %d times in an hour, so no more of that is recorded in it.", maxOwnRewinds)
	}
	return words
}

func (e *Event) words(t rowCounts) (subject, detail string) {
	const otherRecords = "Offsets from before count other records."
	partitions := human.Count(len(e.Moves), "partition")
	switch e.Kind {
	case Rewind:
		subject = "Rewound by " + human.Count(t.rewound, "offset")
		if t.skipped > 0 {
			subject += ", and jumped ahead by " + human.Number(t.skipped)
		}
		return subject, "The commits of " + partitions + " went back."
	case Jump:
		return "Jumped ahead by " + human.Count(t.skipped, "offset"), "The commits of " + partitions +
			" went forward while no member was seen."
	case FirstCommitted:
		return "First commits", "Commits appeared on " + partitions + "."
	case Compacted:
		return "Part of " + commitlog.Topic + " was compacted before it was read",
			"For some groups, only the last commit of that time was left. Moves between may be missing from the audit log."
	case Deleted:
		return "Offsets deleted", "The commits of " + partitions + " are gone. Somebody deleted them, or they expired."
	case Expired:
		return "Offsets expired", "The commits of " + partitions + " are gone, now that the time for which Kafka keeps them is up."
	case Overwritten:
		return fmt.Sprintf("Plan %d was overwritten", e.Plan), "On " + partitions + ", something else committed over the plan's targets."
	case Lost:
		return "Lost " + human.Count(t.skipped, "unread offset"), "On " + partitions + ", the log now starts after the commit."
	case TopicDeleted:
		return "Topic " + e.Topic + " was deleted", "It had " + human.Count(len(e.Moves), "commit") + "."
	case TopicRecreated:
		return "Topic " + e.Topic + " was re-created", otherRecords
	case ClockSetBack:
		return "The clock went back by " + human.Duration(e.Ahead.Sub(e.Window.To)),
			"History had reached " + human.Time(e.Ahead) + ". It goes on from the present time, and replaces the samples that are " +
				"dated later as it gets to them."
	default:
		return "The brokers belong to another cluster", otherRecords
	}
}
