package reset

import (
	"fmt"

	"tidemark/internal/human"
)

// A share group is done with more than what lies before its start offset. The broker remembers the records past it that are
// acknowledged or archived, and may store the start offset only with a later acknowledgement. Any write makes it forget those
// records, and the delivery counts of the rest, even a write of the start offset that it has.

// Skipped counts the offsets that the group has yet to read, and that the move passes over.
// Kafka does not say which of a share group's offsets are done, so between its start offset and the log end this is an upper bound.
func (m *Move) Skipped() int64 { return min(max(m.Change().Value, 0), m.unread()) }

// ReadAgain counts the offsets that the group is done with, and reads again after the move. It is a bound where Skipped is one.
func (m *Move) ReadAgain() int64 { return max(-m.Change().Value, 0) + m.redelivered() }

// redelivered counts those of them that lie past the old start offset.
func (m *Move) redelivered() int64 {
	if !m.Change().Known {
		return 0
	}
	log := m.Watermarks.Value
	return min(int64(m.Delivered), log.End-log.Clamp(m.To.Value.Offset))
}

// unread is the lag before the move.
func (m *Move) unread() int64 {
	log := m.Watermarks.Value
	return max(log.End-log.Clamp(m.From.Value.Offset)-int64(m.Delivered), 0)
}

// ShareSummary sums up the chosen rows of share groups.
type ShareSummary struct {
	Rows        int   `json:"rows"`
	Deletions   int   `json:"deletions"`
	Delivered   int64 `json:"delivered" doc:"Offsets past the old start offsets that are acknowledged or archived. Undo cannot restore that."`
	Redelivered int64 `json:"redelivered" doc:"Those of them that are delivered again. They are part of read_again."`
	Bounded     int   `json:"bounded" doc:"Rows whose target may lie among them, so that read_again and skipped are upper bounds."`
}

func (s *ShareSummary) add(m *Move) {
	s.Rows++
	s.Delivered += int64(m.Delivered)
	s.Redelivered += m.redelivered()
	if m.Delete {
		s.Deletions++
	}
	if m.Change().Value > 0 && m.redelivered() > 0 {
		s.Bounded++
	}
}

func (s *ShareSummary) cautions() (cautions []string) {
	if s.Rows == 0 {
		return nil
	}
	cautions = append(cautions, "On each chosen partition of a share group, even one that is at its target, Kafka forgets "+
		"which records are acknowledged, archived or in flight. Every record that it then delivers starts at a delivery count of 1.")
	if s.Redelivered > 0 {
		caution := fmt.Sprintf("The group is done with about %s past its start offsets. This delivers %s of them again.",
			human.Count(s.Delivered, "offset"), human.Number(s.Redelivered))
		if s.Bounded > 0 {
			caution += " Kafka does not say which they are, so that and the counts of what is read again and skipped are upper bounds."
		}
		cautions = append(cautions, caution)
	}
	return append(cautions, s.undoCaution())
}

// undoCaution says what an undo cannot bring back.
func (s *ShareSummary) undoCaution() string {
	caution := "Undo brings back a share group's start offsets, but not its acknowledgements and delivery counts"
	if s.Delivered > 0 {
		caution += ". So after an undo it gets about " + human.Count(s.Delivered, "offset") + " again that it is done with now"
	}
	return caution + "."
}

// resetPolicy names the setting that decides where the groups go on after their offsets are deleted.
func (s *Summary) resetPolicy() (whose, setting string) {
	switch s.Share.Deletions {
	case 0:
		return "consumer", "auto.offset.reset"
	case s.Deletions:
		return "group", "share.auto.offset.reset"
	}
	return "consumer", "auto.offset.reset=earliest, or a share group's share.auto.offset.reset"
}
