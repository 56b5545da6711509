package offsets

// Intend marks the due rows as about to be written. Stored like this, they are right after a crash.
func Intend(moves []Move) {
	for i := range moves {
		if m := &moves[i]; m.Due() {
			m.Result, m.Cause = NoAnswer, "no answer was recorded"
		}
	}
}

// ReadBack settles a row against a later reading of its group, and reports whether its result changed.
func (m *Move) ReadBack(group *Group) bool {
	if group.Problem != "" || group.Pending {
		return false
	}
	held := OffsetOf(group.CommitOn(m.Partition))
	arrived := held == OffsetOf(m.To)
	switch {
	case m.Result == Acknowledged && arrived:
		m.Result, m.Cause = Verified, ""
	case m.Result == Acknowledged && held == OffsetOf(m.From): // the write was lost or put back, or the answer is old
		m.Cause = "the old offset was read back"
		return false
	case m.Result == Acknowledged:
		m.Result, m.Cause = MovedOn, "the commit read back is "+Shown(held)
	case m.Result == NoAnswer && arrived,
		// A coordinator that loses its partition answers with an error, even if the commit survives.
		m.Result == Refused && arrived && held != OffsetOf(m.From):
		m.Result, m.Cause = Verified, "not acknowledged, but found by reading back"
	default:
		return false
	}
	return true
}

// Outcome is the state that a plan ends in, given the results of its rows.
func (s *Summary) Outcome() State {
	switch written := s.Results[Verified] + s.Results[MovedOn]; {
	case s.Results[NoAnswer]+s.Results[Acknowledged] > 0:
		return Unconfirmed
	case written == 0:
		return Failed
	case written < s.Chosen:
		return Partial
	}
	return Applied
}
