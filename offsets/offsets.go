// Package offsets holds the state of a cluster, as one read finds it, and the rules for lag.
// It uses no network, database or clock: callers hand in what they have read.
package offsets

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/human"
)

// Maybe is a value that may be absent or unknown. Tidemark never uses 0 or -1 for that.
type Maybe[T comparable] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T comparable](value T) Maybe[T] { return Maybe[T]{Value: value, Known: true} }

// Pointer returns the value, or nil if it is unknown.
func (m Maybe[T]) Pointer() *T {
	if !m.Known {
		return nil
	}
	return &m.Value
}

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

// Range is the range of a log: its first offset, and the one after its last record.
type Range struct{ Start, End int64 }

// Clamp returns the offset within the range that is nearest to the given one.
func (s Range) Clamp(offset int64) int64 { return min(max(offset, s.Start), s.End) }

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

// FarAhead is how far past now a record's timestamp must lie to be taken for a mistake, as one in microseconds is.
const FarAhead = 24 * time.Hour

// Window is the time between two reads.
type Window struct{ From, To time.Time }

// OrNone prints an offset that may be absent.
func OrNone(offset Maybe[int64]) string {
	if !offset.Known {
		return "none"
	}
	return human.Number(offset.Value)
}

// ClockSkew is how far the clocks of several machines may differ. A time that is further ahead lies in the future.
const ClockSkew = time.Minute

// TimeOffset is the first offset whose record is not older than some time.
type TimeOffset struct {
	Offset Maybe[int64] // unknown when every record is older
	Time   time.Time    // of that record
	Err    error
}
