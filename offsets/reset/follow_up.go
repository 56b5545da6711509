package reset

import "strings"

// FollowUp is how a plan's groups have fared since it was written. It is empty for a plan that is not followed.
type FollowUp string

// The follow-ups. All but the first are endings.
const (
	Following           FollowUp = "following"
	FollowUpDone        FollowUp = "done"        // every replay is through, and the group has gone on from every skip
	FollowUpTooFast     FollowUp = "too-fast"    // the group was past its replay sooner than it can be believed to have read it
	FollowUpOverwritten FollowUp = "overwritten" // something outside Tidemark moved its partitions first
	FollowUpSuperseded  FollowUp = "superseded"  // a later plan did
	FollowUpTimedOut    FollowUp = "timed-out"
)

// Words names the follow-up for people.
func (f FollowUp) Words() string { return strings.ReplaceAll(string(f), "-", " ") }

// FollowUpPrefix comes before an ending, in the action of its audit entry.
const FollowUpPrefix = "follow-up."

// Moved reports whether the row is known to have been given another offset than it had, or to have records delivered again.
func (m *Move) Moved() bool {
	return m.Result.Written() && m.To.Known && (!m.From.Known || m.From.Value.Offset != m.To.Value.Offset || m.redelivered() > 0)
}
