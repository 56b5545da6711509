package reset

import (
	"strings"

	"tidemark/offsets"
	"tidemark/offsets/audit"
)

// Phase tells what the rows of a plan or an audit entry stand for, and so what may be claimed of them.
type Phase int

// The phases.
const (
	Planned  Phase = iota // they may yet be written
	Ended                 // their results tell whether they were
	Happened              // they are what was found in Kafka, or was changed in a snapshot
)

// Phase tells what the rows of a plan in this state stand for.
func (s State) Phase() Phase {
	if s.Final() {
		return Ended
	}
	return Planned
}

// PhaseOf tells what the rows of an audit entry stand for.
func PhaseOf(e *audit.Entry) Phase {
	switch e.Action {
	case "plan.queued", "plan.awaiting-approval", "plan.approved", "plan.overridden", "plan.removing-members":
		return Planned
	}
	if strings.HasPrefix(e.Action, "plan.") || strings.HasPrefix(e.Action, FollowUpPrefix) || e.Action == "topic.requested" {
		return Ended
	}
	return Happened
}

// Arrived reports whether the row is known to have reached its target.
func (m *Move) Arrived(phase Phase) bool { return phase == Happened || m.Result.Written() }

// After returns the offset that the row is known to have been given.
func (m *Move) After(phase Phase) offsets.Maybe[int64] {
	if !m.Arrived(phase) {
		return offsets.Maybe[int64]{}
	}
	return offsets.OffsetOf(m.To)
}

// ChangeIn returns the change that the row has made, or is planned to make. It is unknown for a row that ended unwritten.
func (m *Move) ChangeIn(phase Phase) offsets.Maybe[int64] {
	if phase != Planned && !m.Arrived(phase) {
		return offsets.Maybe[int64]{}
	}
	return m.Change()
}
