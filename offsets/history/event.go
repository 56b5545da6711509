package history

import (
	"fmt"
	"maps"
	"slices"

	"tidemark/offsets"
)

// EventKind is a kind of change that Tidemark did not cause. In the audit log it follows "outside.".
type EventKind string

// The kinds of event.
const (
	Rewind         EventKind = "rewind"
	Jump           EventKind = "jump"
	Deleted        EventKind = "deleted"
	Expired        EventKind = "expired"
	Overwritten    EventKind = "overwritten"
	Lost           EventKind = "lost"
	TopicDeleted   EventKind = "topic-deleted"
	TopicRecreated EventKind = "topic-recreated"
	OtherCluster   EventKind = "other-cluster"
)

// Event is a change that Tidemark did not cause.
type Event struct {
	Kind   EventKind
	Window offsets.Window // in which it happened
	Moves  []offsets.Move // from before to after; for Lost, to the log start
	Topic  string
	Plan   int64 // that was overwritten
}

// Entry words the event for the audit log.
func (e *Event) Entry(cluster, clusterID string) *offsets.Entry {
	var back, ahead int64
	for _, m := range e.Moves {
		if m.From.Known && m.To.Known {
			back, ahead = back+max(m.From.Value.Offset-m.To.Value.Offset, 0), ahead+max(m.To.Value.Offset-m.From.Value.Offset, 0)
		}
	}
	entry := &offsets.Entry{
		Time: e.Window.To, Since: e.Window.From, Cluster: cluster, ClusterID: clusterID,
		Actor: offsets.Outsider, Action: offsets.Outside + string(e.Kind), Plan: e.Plan,
	}
	partitions := offsets.Count(len(e.Moves), "partition")
	switch e.Kind {
	case Rewind:
		entry.Subject, entry.Detail = "Rewound by "+offsets.Count(back, "offset"), "The commits of "+partitions+" went back."
	case Jump:
		entry.Subject, entry.Detail = "Jumped ahead by "+offsets.Count(ahead, "offset"), "The commits of "+partitions+" went forward while no member was seen."
	case Deleted:
		entry.Subject, entry.Detail = "Offsets deleted", "The commits of "+partitions+" are gone. Somebody deleted them, or they expired."
	case Expired:
		entry.Subject, entry.Detail = "Offsets expired", "The commits of "+partitions+" are gone, now that the time for which Kafka keeps them is up."
	case Overwritten:
		entry.Subject, entry.Detail = fmt.Sprintf("Plan %d was overwritten", e.Plan), "On "+partitions+", something else committed over the plan's targets."
	case Lost:
		entry.Subject, entry.Detail = "Lost "+offsets.Count(ahead, "unread offset"), "On "+partitions+", the log now starts after the commit."
	case TopicDeleted:
		entry.Subject, entry.Detail = "Topic "+e.Topic+" was deleted", "It had "+offsets.Count(len(e.Moves), "commit")+"."
	case TopicRecreated:
		entry.Subject, entry.Detail = "Topic "+e.Topic+" was re-created", "Offsets from before count other records."
	case OtherCluster:
		entry.Subject, entry.Detail = "The brokers belong to another cluster", "Offsets from before count other records."
	}
	return entry
}

// topicEvents finds the topics that were deleted or re-created, with the commits that went with them.
func (d *Diary) topicEvents(read *Read) (events []Event) {
	window := offsets.Window{From: d.at, To: read.To}
	for _, name := range slices.Sorted(maps.Keys(d.topics)) {
		switch topic := read.Topics[name]; {
		case topic == nil:
			d.goneTopics[name] = true
			events = append(events, Event{Kind: TopicDeleted, Window: window, Topic: name, Moves: d.commitsOn(name)})
		case topic.Problem == "" && topic.ID != d.topics[name].ID:
			events = append(events, Event{Kind: TopicRecreated, Window: window, Topic: name, Moves: d.commitsOn(name)})
		}
	}
	for name := range d.goneTopics {
		if topic := read.Topics[name]; topic != nil && topic.Problem == "" {
			delete(d.goneTopics, name)
			events = append(events, Event{Kind: TopicRecreated, Window: window, Topic: name})
		}
	}
	return events
}

func (d *Diary) commitsOn(topic string) (moves []offsets.Move) {
	for name, s := range d.groups {
		if !slices.Contains(s.Topics, topic) {
			continue
		}
		for _, p := range s.Positions {
			if p.Log.Topic == topic && p.Commit.Known {
				moves = append(moves, moveOf(name, p.Log, p.Commit, offsets.Maybe[offsets.Commit]{}))
			}
		}
	}
	slices.SortFunc(moves, func(a, b offsets.Move) int { return a.Compare(b.Row) })
	return moves
}

func moveOf(group string, log *offsets.Log, from, to offsets.Maybe[offsets.Commit]) offsets.Move {
	return offsets.Move{Row: offsets.Row{Group: group, Partition: log.Partition}, TopicID: log.TopicID, Span: log.Span, From: from, To: to, Delete: !to.Known, Chosen: true}
}
