package change

import (
	"time"

	"tidemark/offsets"
)

// GroupState is what is known of how one group's commits have changed.
type GroupState struct {
	Group   string
	Settled offsets.Window // the last read whose changes are all accounted for
	MovedAt time.Time      // the last read to find that something other than a consumer had moved the group, or was doing so
	Undone  bool           // an undo has just written to the group

	// StillSince is the read since which this process has found the group without members, and its offsets unchanged.
	StillSince time.Time

	// Memberless is set once the group is known to commit without members, and stays set until it has some.
	Memberless bool
	// QuietPeriod is above 0 while such a group runs. It is how long the group must be still to count as stopped.
	QuietPeriod time.Duration

	positions  []offsets.Position   // as of Settled
	readAt     time.Time            // of the last read that found the group
	hadMembers bool                 // at some read from Settled on
	unwatched  bool                 // since Settled, there was time for a member to come and go between two reads
	inSource   bool                 // its offsets live outside Kafka
	share      bool                 // it is a share group, or was until it went
	epoch      offsets.Maybe[int32] // at the last read
	emptied    bool
	missed     bool // by the last read
	cadence    cadence

	ours      map[offsets.Partition]ourWrite // shared with earlier states, so it is copied before a change
	oursUntil time.Time
	held      []Event // jumps that may yet turn out to be a consumer's progress
	recent    []Event // outside moves that another process may not have put into the audit log yet
}

// SettledBy reports whether the changes up to a read are accounted for, as they are for a group that the state has let go.
func (a *GroupState) SettledBy(read time.Time) bool {
	return a == &unknownGroup || a.Settled.To.Equal(read)
}

// Recent lists the latest moves that were made outside Tidemark, also those that are held back or make no event.
func (a *GroupState) Recent() []Event { return a.recent }

// Holding reports whether jumps of the group are held back, so that it is not yet known who made its latest commits.
func (a *GroupState) Holding() bool { return len(a.held) > 0 }

// Emptied reports whether the group has lost all its commits. Kafka goes on listing it until its next sweep for expired offsets.
func (a *GroupState) Emptied() bool { return a.emptied }

// MayBeCommitting reports whether a consumer without membership may be at work, on less evidence than Memberless takes:
// the group has just gone forward, or its last commit changed nothing, as on a quiet topic. That commit's time may be zero.
// A group that history knows to commit without members may too, until this process has watched it for a while.
func (a *GroupState) MayBeCommitting(lastCommit time.Time, interval time.Duration) bool {
	const clockError = time.Second
	lately := func(at time.Time) bool { return a.readAt.Sub(at) < readsToHold*interval }
	unmeasured := !a.cadence.steady() && (lately(a.cadence.latest) || a.Memberless && lately(a.StillSince))
	repeated := lastCommit.After(a.StillSince.Add(clockError)) && a.readAt.Sub(lastCommit) < longestGap
	return unmeasured || repeated
}

// ourWrite is the last write that a plan made, or may yet make, to a partition.
type ourWrite struct {
	plan     int64
	from, to offsets.Maybe[int64]
}
