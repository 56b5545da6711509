// Package leader judges whether a cluster has a leader, which is the one Tidemark process that does its background work,
// and whether that process writes history. Like package offsets, it uses no network, database or clock.
package leader

import (
	"cmp"
	"time"
)

const (
	maxTakeover    = 15 * time.Second // for which the lock may be free while another process takes over
	maxMissedReads = 6
	minSilence     = 30 * time.Second // of history, before it counts as stalled, however short the interval
)

// Observation is what the database says of a cluster's leader.
type Observation struct {
	LockHeld  bool
	WrittenAt time.Time // of the newest read in history; zero if there is none
	Failure   string    // why the leader has failed to write history since then
}

// Status is how a cluster's background work stands. The zero value is unknown.
type Status struct {
	Known      bool // false until the database has answered, and while it does not
	Leaderless bool
	Stalled    bool      // history is not being written, which is also so without a leader
	WrittenAt  time.Time // of the newest read in history; zero if there is none
	Cause      string    // why it is stalled, in whole sentences; empty if that is not known
}

// Headline says what is wrong, or is empty.
func (s Status) Headline() string {
	switch {
	case s.Leaderless:
		return "No Tidemark process leads this cluster, so history is not being written, no alert is sent and no queued plan runs."
	case s.Stalled:
		return "History is not being written."
	}
	return ""
}

// Explanation gives the cause, or says where to look for it.
func (s Status) Explanation() string {
	return cmp.Or(s.Cause, "The cause is not known here; the logs of the Tidemark processes may have it.")
}

// Problem says what is wrong and why, or is empty.
func (s Status) Problem() string {
	if !s.Stalled {
		return ""
	}
	return s.Headline() + " " + s.Explanation()
}

// Tracker turns one process's observations into a status. It times silences by that process's clock alone, since the leader's may differ.
type Tracker struct {
	writtenAt time.Time
	movedAt   time.Time // when writtenAt was seen to change
	heldAt    time.Time // when the lock was last seen held
	ownCause  string
}

// Blame notes a failure that the database does not know of, such as why this process cannot lead. It stands until history is written.
func (t *Tracker) Blame(cause string) { t.ownCause = cause }

// Observe takes in an observation. A read of the cluster is due once in each period.
func (t *Tracker) Observe(seen Observation, period time.Duration, now time.Time) Status {
	if t.movedAt.IsZero() {
		t.writtenAt, t.movedAt, t.heldAt = seen.WrittenAt, now, now
	}
	if !seen.WrittenAt.Equal(t.writtenAt) {
		t.writtenAt, t.movedAt, t.ownCause = seen.WrittenAt, now, ""
	}
	if seen.LockHeld {
		t.heldAt = now
	}
	status := Status{Known: true, WrittenAt: seen.WrittenAt}
	switch {
	case !seen.LockHeld && (t.ownCause != "" || now.Sub(t.heldAt) > maxTakeover):
		status.Leaderless, status.Stalled, status.Cause = true, true, t.ownCause
	case seen.Failure != "" || now.Sub(t.movedAt) > max(maxMissedReads*period, minSilence):
		status.Stalled, status.Cause = true, cmp.Or(seen.Failure, t.ownCause)
	}
	return status
}
