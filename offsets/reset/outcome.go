package reset

import "tidemark/offsets"

// noAnswerYet is the cause of a row that is in flight.
const noAnswerYet = "no answer was recorded"

// MarkInFlight marks the due rows that have no result as about to be written. Stored like this, they are right after a crash.
func MarkInFlight(moves []Move) {
	for i := range moves {
		if m := &moves[i]; m.Chosen && m.Result == "" {
			m.Result, m.Cause = NoAnswer, noAnswerYet
		}
	}
}

// InFlight reports whether the row is about to be written.
func (m *Move) InFlight() bool { return m.Result == NoAnswer && m.Cause == noAnswerYet }

// oldOffsetReadBack is the cause of an acknowledged row whose write was lost or put back, or whose read-back was old.
// It is all that the stored row has to show for that, so its words must not change.
const oldOffsetReadBack = "the old offset was read back"

// Landed reports whether Kafka took the row's write, as far as is known.
func (m *Move) Landed() bool {
	return m.Result.Written() || m.Result == Overwritten || m.Result == Acknowledged && m.Cause != oldOffsetReadBack
}

// ReadBack settles a row against a later read of its group, and reports whether that changed the row.
// Once the old offset has been read back, any other than the target may be a consumer going on from there.
func (m *Move) ReadBack(group *offsets.Group) bool {
	if group.Err != nil || group.PendingTxnCommit {
		return false
	}
	held := offsets.OffsetOf(group.CommitOn(m.Partition))
	return m.settle(held == offsets.OffsetOf(m.To), held == offsets.OffsetOf(m.From), func() string {
		return "the commit read back is " + offsets.OrNone(held)
	})
}

// settle takes in whether a read found the row at its target, and whether as it was. If neither, movedOn says what it found.
func (m *Move) settle(arrived, unmoved bool, movedOn func() string) bool {
	switch {
	case m.Result == Acknowledged && arrived:
		m.Result, m.Cause = Verified, ""
	case m.Result == Acknowledged && !m.Landed():
		return false
	case m.Result == Acknowledged && unmoved:
		m.Cause = oldOffsetReadBack
	case m.Result == Acknowledged:
		m.Result, m.Cause = MovedOn, movedOn()
	case m.Result == NoAnswer && arrived,
		// A coordinator that loses its partition answers with an error, even if the commit survives.
		m.Result == Refused && arrived && !unmoved:
		m.Result, m.Cause = Verified, "not acknowledged, but found by reading back"
	default:
		return false
	}
	return true
}

// Outcome is the state that a plan ends in, given the results of its rows.
func (s *Summary) Outcome() State {
	switch {
	case s.Results[NoAnswer]+s.Results[Acknowledged] > 0:
		return Unconfirmed
	case s.Results[LeftAlone] == s.Chosen:
		return Stale
	case s.Written() == 0:
		return Failed
	case s.Written() < s.Chosen:
		return Partial
	}
	return Applied
}
