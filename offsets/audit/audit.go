// Package audit holds the entries of the audit log.
package audit

import (
	"slices"
	"strings"
	"time"
)

// The actor of the events that Tidemark did not cause, which is no possible name of an account, and the start of their actions.
const (
	OutsideActor = "(outside)"
	EventPrefix  = "outside."
)

// AnonymousActor is the actor of failed sign-ins. It is no possible name of an account either.
const AnonymousActor = "(anonymous)"

// Basis is what an event rests on.
type Basis string

// The bases.
const (
	TimedReads Basis = "timed-reads"      // two of them were compared
	CommitLog  Basis = "consumer-offsets" // it was read from __consumer_offsets
)

// Origin is where a commit came from. It is empty where that is not known.
type Origin string

// The origins.
const (
	FromMember  Origin = "member"
	FromOutside Origin = "outside" // the group: an admin's tool, or a consumer that is no member
)

// Entry is one line of the audit log, without its rows.
type Entry struct {
	ID         int64
	Time       time.Time
	Since      time.Time // an event happened between this and Time, which are the same if it is known exactly
	Basis      Basis     // of an event
	Origin     Origin    // of an event
	Cluster    string    // empty for what concerns no cluster, such as accounts
	ClusterID  string    // of an event
	Actor      string
	Address    string // of the client whose request caused it; empty if none did, or the reader may not see it
	Action     string // such as "plan.applied" or "snapshot.deleted"
	Subject    string // the plan's title, or the name of the snapshot or account
	Reason     string // in the actor's words
	Detail     string // in Tidemark's
	Plan       int64
	Snapshot   int64
	Groups     []string // when read, only the first few
	GroupCount int
	Rows       int
}

// IsEvent reports whether the entry records something that Tidemark did not cause.
func (e *Entry) IsEvent() bool { return strings.HasPrefix(e.Action, EventPrefix) }

// CanPutBack reports whether the entry is an event that a plan can reverse.
func (e *Entry) CanPutBack() bool { return slices.Contains(OutsideMoves(), e.Action) }

// OutsideMoves lists the actions of the events in which a group's commits were changed.
func OutsideMoves() []string {
	return []string{
		EventPrefix + "rewind", EventPrefix + "jump", EventPrefix + "first-commit",
		EventPrefix + "deleted", EventPrefix + "expired", EventPrefix + "overwritten",
	}
}

// IsOverwrite reports whether the entry records that something committed over a plan's targets.
func (e *Entry) IsOverwrite() bool { return strings.HasSuffix(e.Action, ".overwritten") }
