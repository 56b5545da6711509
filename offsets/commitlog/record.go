// Package commitlog replays __consumer_offsets, the log in which coordinators keep every commit and every change of membership.
// It tells what changed, and package change says why. Like package offsets, it uses no network, database or clock.
package commitlog

import (
	"time"

	"tidemark/offsets"
)

// Topic is the log's name. All records of a group are on one of its partitions, in order.
const Topic = "__consumer_offsets"

// Kind is what a record is about.
type Kind int

// The kinds.
const (
	Unknown    Kind = iota // its type or its version is newer than Tidemark
	Irrelevant             // such as an assignment
	Commit
	Generation // of a classic group, with all its members
	Member     // of a group of the consumer or the streams protocol
	Epoch      // of such a group, which rises with each rebalance
	TxnCommitted
	TxnAborted
)

// Record is one record of the log.
type Record struct {
	Kind      Kind
	Offset    int64
	Batch     int64                // its first offset; a coordinator writes the records of one request in one batch
	Time      time.Time            // by the coordinator's clock
	Producer  offsets.Maybe[int64] // of a transaction
	Group     string
	Tombstone bool // it deletes what its key names

	Partition offsets.Partition // of a Commit
	TopicID   string            // empty before Kafka 4.1
	Commit    offsets.Commit

	Members  []offsets.Member // of a Generation; a Member has one, if only its id
	Protocol string           // of a Generation; empty if no member has ever joined
}

// Change is what one request, or one transaction, did to a group's commits.
type Change struct {
	Group     string
	Time      time.Time
	LogOffset int64 // of its first record
	Steps     []Step

	Members       []offsets.Member // that the group had
	HadMembers    bool             // ever, as far as the log tells
	Transactional bool
	Recorded      bool // it lies before the place from which the log is being followed
	Compacted     bool // records before it are missing, so that Members may be wrong, and Steps may stand for several

	Seen offsets.Window // in which it happened, by Tidemark's clock
}

// Any reports whether something holds for one of the change's steps.
func (c *Change) Any(holds func(*Step) bool) bool {
	for i := range c.Steps {
		if holds(&c.Steps[i]) {
			return true
		}
	}
	return false
}

// Step is a change to one commit.
type Step struct {
	offsets.Partition
	TopicID     string
	From, To    offsets.Maybe[offsets.Commit]
	FromTime    time.Time // when the offset became From
	FromOutside bool      // From was committed while the group had no members
	NeverSeen   bool      // the log has no earlier record of this commit, which compaction may have taken
	ExpiryClock time.Time // for a deletion: from when Kafka counted towards expiry
}

// Backward reports whether the commit went back.
func (s *Step) Backward() bool {
	return s.From.Known && s.To.Known && s.To.Value.Offset < s.From.Value.Offset
}

// Moved reports whether the offset is another than it was.
func (s *Step) Moved() bool { return offsets.OffsetOf(s.From) != offsets.OffsetOf(s.To) }

// FillIn gives the steps whose earlier records are gone the commits that history has of the group, and reports whether there were any.
func (c *Change) FillIn(recorded *offsets.Group) (filled bool) {
	for i := range c.Steps {
		if s := &c.Steps[i]; s.NeverSeen {
			s.From = recorded.CommitOn(s.Partition)
			filled = filled || s.From.Known
		}
	}
	c.Compacted = c.Compacted || filled
	return filled
}
