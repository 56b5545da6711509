package offsets

import "strings"

// Topic is a topic with its logs and their placements, both indexed by partition number.
type Topic struct {
	Name       string
	ID         string
	Internal   bool
	Logs       []Log
	Placements []Placement
	Err        error // why there are no logs
}

// IsInternal reports whether a topic is Kafka's own, or by convention that of a tool such as the schema registry.
func IsInternal(topic string) bool { return strings.HasPrefix(topic, "__") || topic == "_schemas" }

// Placement is which brokers hold a partition.
type Placement struct {
	Leader                 Maybe[int32]
	Replicas, ISR, Offline []int32
}

// UnderReplicated reports whether some replica is out of sync.
func (p Placement) UnderReplicated() bool { return len(p.ISR) < len(p.Replicas) }

// CountUnhealthy counts the partitions with no leader, and the others whose in-sync replicas have shrunk.
func (t *Topic) CountUnhealthy() (offline, shrunk int) {
	for _, p := range t.Placements {
		if !p.Leader.Known {
			offline++
		} else if p.UnderReplicated() {
			shrunk++
		}
	}
	return offline, shrunk
}

// Replicas returns how many replicas the topic's partitions have, at most.
func (t *Topic) Replicas() (replicas int) {
	for _, p := range t.Placements {
		replicas = max(replicas, len(p.Replicas))
	}
	return replicas
}

// Size counts the offsets that the topic's logs hold. It is unknown if one of them is.
func (t *Topic) Size() Maybe[int64] {
	var size int64
	for i := range t.Logs {
		if !t.Logs[i].Watermarks.Known {
			return Maybe[int64]{}
		}
		size += t.Logs[i].Watermarks.Value.End - t.Logs[i].Watermarks.Value.Start
	}
	return Maybe[int64]{size, t.Err == nil}
}
