package offsets

import (
	"strings"

	"tidemark/internal/usererr"
)

// Topic is a topic with its logs and their placements, both indexed by partition number.
type Topic struct {
	Name       string
	ID         string
	Internal   bool
	Logs       []Log
	Placements []Placement
	Err        error // why there are no logs
}

// DiskUsage is what all replicas of a topic take on the brokers' own disks.
type DiskUsage struct {
	Bytes Maybe[int64]
	Err   error // why that is unknown, if it was asked for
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

// SelectLogs picks one of the topic's logs, or all.
func (t *Topic) SelectLogs(partition Maybe[int32]) ([]Log, error) {
	switch id := partition.Value; {
	case !partition.Known:
		return t.Logs, nil
	case id < 0 || int(id) >= len(t.Logs):
		return nil, usererr.InField("partition", usererr.NotFound.Errorf("%s has partitions 0 to %d.", t.Name, len(t.Logs)-1))
	case t.Logs[id].Err != nil:
		return nil, usererr.Unavailable.Errorf("%s cannot be read: %s.", t.Logs[id].Partition, t.Logs[id].Err)
	default:
		return t.Logs[id : id+1], nil
	}
}
