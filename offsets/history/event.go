package history

import (
	"maps"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
)

// maxGoneTopics is how many deleted topics are remembered for more than a day, to tell when one is created again.
const maxGoneTopics = 10_000

// topicEvents finds the topics that were deleted or re-created, with the commits that went with them.
func (d *ChangeDetector) topicEvents(read *Read) (events []change.Event) {
	window := offsets.Window{From: d.at, To: read.To}
	for _, name := range slices.Sorted(maps.Keys(d.topics)) {
		switch topic := read.Topics[name]; {
		case topic == nil:
			d.goneTopics[name] = read.To
			events = append(events, change.Event{Kind: change.TopicDeleted, Window: window, Topic: name, Moves: d.commitsOn(name)})
		case topic.Err == nil && topic.ID != d.topics[name].ID:
			events = append(events, change.Event{Kind: change.TopicRecreated, Window: window, Topic: name, Moves: d.commitsOn(name)})
		}
	}
	for name, since := range d.goneTopics {
		if topic := read.Topics[name]; topic != nil && topic.Err == nil {
			delete(d.goneTopics, name)
			events = append(events, change.Event{Kind: change.TopicRecreated, Window: window, Topic: name})
		} else if len(d.goneTopics) > maxGoneTopics && read.To.Sub(since) > day {
			delete(d.goneTopics, name)
		}
	}
	return events
}

func (d *ChangeDetector) commitsOn(topic string) (moves []reset.Move) {
	for name, s := range d.groups {
		if !slices.Contains(s.Topics, topic) {
			continue
		}
		for _, p := range s.Positions {
			if p.Log.Topic == topic && p.Commit.Known {
				moves = append(moves, change.MoveOf(name, p.Log, p.Commit, offsets.Maybe[offsets.Commit]{}))
			}
		}
	}
	slices.SortFunc(moves, func(a, b reset.Move) int { return a.Compare(b.GroupPartition) })
	return moves
}

// lostEvent finds the commits that the log start has passed since a group was last seen. It is nil if there are none.
func lostEvent(before, after *health.Health) *change.Event {
	if after.Lost == 0 {
		return nil
	}
	var moves []reset.Move
	for pair := range offsets.Pairs(&before.Group, &after.Group) {
		was, is := pair.Was.Log, pair.Is.Log
		sameLog := was != nil && is != nil && was.TopicID == is.TopicID
		if sameLog && after.Partitions[pair.IsIndex].Losing && !before.Partitions[pair.WasIndex].Losing {
			moves = append(moves, change.MoveOf(after.Name, is, pair.Is.Commit, offsets.Some(offsets.At(is.Watermarks.Value.Start))))
		}
	}
	if len(moves) == 0 {
		return nil
	}
	return &change.Event{
		Kind: change.Lost, Window: offsets.Window{From: before.Began, To: after.ReadAt}, Moves: moves,
		Incidental: !after.Running(),
	}
}
