package offsets

import "strings"

// Topic is a topic with its logs and their placements, both indexed by partition number.
type Topic struct {
	Name       string
	ID         string
	Internal   bool
	Logs       []Log
	Placements []Placement
	Problem    string // why there are no logs
}

// IsInternal reports whether a topic is Kafka's own, or by convention that of a tool such as the schema registry.
func IsInternal(topic string) bool { return strings.HasPrefix(topic, "__") || topic == "_schemas" }

// Placement is which brokers hold a partition.
type Placement struct {
	Leader                    Maybe[int32]
	Replicas, InSync, Offline []int32
}

// Shrunk reports whether some replica is out of sync.
func (p Placement) Shrunk() bool { return len(p.InSync) < len(p.Replicas) }

// Trouble counts the partitions with no leader, and the others whose in-sync replicas have shrunk.
func (t *Topic) Trouble() (offline, shrunk int) {
	for _, p := range t.Placements {
		if !p.Leader.Known {
			offline++
		} else if p.Shrunk() {
			shrunk++
		}
	}
	return offline, shrunk
}

// Replicas returns how many replicas the topic's partitions have, at most.
func (t *Topic) Replicas() (most int) {
	for _, p := range t.Placements {
		most = max(most, len(p.Replicas))
	}
	return most
}

// Size counts the offsets that the topic's logs hold. It is unknown if one of them is.
func (t *Topic) Size() Maybe[int64] {
	var size int64
	for i := range t.Logs {
		if !t.Logs[i].Span.Known {
			return Maybe[int64]{}
		}
		size += t.Logs[i].Span.Value.End - t.Logs[i].Span.Value.Start
	}
	return Maybe[int64]{size, t.Problem == ""}
}
