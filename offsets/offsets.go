// Package offsets holds the state of a cluster, as one read finds it, and the rules for lag.
// It uses no network, database or clock: callers hand in what they have read.
package offsets

import (
	"cmp"
	"strconv"
	"strings"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string `json:"topic"`
	ID    int32  `json:"partition"`
}

func (p Partition) String() string { return p.Topic + "/" + strconv.Itoa(int(p.ID)) }

// Compare orders partitions by topic, then by number.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(strings.Compare(p.Topic, other.Topic), cmp.Compare(p.ID, other.ID))
}

// GroupPartition names the place of one commit: a group and a partition.
type GroupPartition struct {
	Group string `json:"group"`
	Partition
}

// Compare orders rows by group, then by partition.
func (r GroupPartition) Compare(other GroupPartition) int {
	if c := strings.Compare(r.Group, other.Group); c != 0 {
		return c
	}
	return r.Partition.Compare(other.Partition)
}

// NoEpoch is the leader epoch of a commit that claims none.
const NoEpoch = -1

// Commit is a committed offset. Its metadata and leader epoch are valid for that offset alone:
// given an epoch that ended earlier, a Java consumer assumes truncation and seeks back.
type Commit struct {
	Offset   int64  `json:"offset"`
	Metadata string `json:"metadata,omitempty"`
	Epoch    int32  `json:"leader_epoch"`
}

// At returns a bare commit, with no metadata and no epoch.
func At(offset int64) Commit { return Commit{Offset: offset, Epoch: NoEpoch} }

// OffsetOf returns the offset of a commit that may be absent.
func OffsetOf(commit Maybe[Commit]) Maybe[int64] {
	if !commit.Known {
		return Maybe[int64]{}
	}
	return Some(commit.Value.Offset)
}

// Range is the offsets from Start up to, and not including, End. A log's watermarks are one: its log start offset and high watermark.
type Range struct{ Start, End int64 }

// Clamp returns the offset within the range that is nearest to the given one.
func (r Range) Clamp(offset int64) int64 { return min(max(offset, r.Start), r.End) }

// Log is what is known of one partition's log.
type Log struct {
	Partition
	TopicID    string // empty on brokers older than 2.8
	Watermarks Maybe[Range]
	Err        error // why the watermarks are unknown
}

// Start returns the log's first offset.
func (l *Log) Start() Maybe[int64] { return Maybe[int64]{l.Watermarks.Value.Start, l.Watermarks.Known} }

// End returns the offset after the log's last record.
func (l *Log) End() Maybe[int64] { return Maybe[int64]{l.Watermarks.Value.End, l.Watermarks.Known} }
