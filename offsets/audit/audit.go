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

// Entry is one line of the audit log, without its rows.
type Entry struct {
	ID         int64
	Time       time.Time
	Since      time.Time // an event happened between this and Time
	Cluster    string    // empty for what concerns no cluster, such as accounts
	ClusterID  string    // of an event
	Actor      string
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
		EventPrefix + "rewind", EventPrefix + "jump", EventPrefix + "deleted", EventPrefix + "expired", EventPrefix + "overwritten",
	}
}
