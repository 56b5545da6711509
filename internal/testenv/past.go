package testenv

import (
	"fmt"
	"iter"
	"time"

	"tidemark/offsets"
)

// Past makes up readings, to be recorded as history. Group n is named like group-00007, and reads topics 2n and 2n+1.
type Past struct {
	Groups, Topics, Partitions int
	End                        func(at time.Time, partition int) int64
	Commit                     func(at time.Time, group, partition int) int64
}

// Reads yields a cluster state for each step from one time to another, passing over those for which skip holds.
func (p Past) Reads(
	from, to time.Time, step func(at time.Time) time.Duration, skip func(at time.Time) bool,
) iter.Seq2[offsets.Window, *offsets.ClusterState] {
	return func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		for at, last := from, time.Second; !at.After(to); last, at = step(at), at.Add(step(at)) {
			if !skip(at) && !yield(offsets.Window{From: at.Add(-last), To: at}, p.reading(at)) {
				return
			}
		}
	}
}

func (p Past) reading(at time.Time) *offsets.ClusterState {
	state := &offsets.ClusterState{ClusterID: "past", Topics: map[string]*offsets.Topic{}}
	topics := make([]*offsets.Topic, p.Topics)
	for n := range topics {
		topic := &offsets.Topic{Name: fmt.Sprintf("topic-%04d", n), ID: fmt.Sprint("id", n)}
		for id := range p.Partitions {
			watermarks := offsets.Range{End: p.End(at, n*p.Partitions+id)}
			topic.Logs = append(topic.Logs, offsets.Log{
				Topic: topic.Name, ID: int32(id), TopicID: topic.ID, Watermarks: offsets.Some(watermarks),
			})
		}
		topics[n], state.Topics[topic.Name] = topic, topic
	}
	for g := range p.Groups {
		group := offsets.Group{Name: fmt.Sprintf("group-%05d", g), Type: offsets.Classic, State: offsets.Stable, Protocol: "consumer"}
		for _, n := range []int{2 * g % p.Topics, (2*g + 1) % p.Topics} {
			for id := range p.Partitions {
				commit := offsets.At(p.Commit(at, g, n*p.Partitions+id))
				group.Positions = append(group.Positions, offsets.Position{Log: &topics[n].Logs[id], Commit: offsets.Some(commit)})
			}
		}
		state.Groups = append(state.Groups, group)
	}
	return state
}
