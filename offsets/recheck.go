package offsets

import "fmt"

// Recheck holds a plan's chosen rows against the present, just before they are written.
// It updates each row's obstacle, and returns the cause if the plan has gone stale.
// If there is neither, From holds the old offsets to save, and the due rows can be written.
func Recheck(plan *Plan, moves []Move, now Present) (stale string) {
	if now.ClusterID != plan.ClusterID {
		return "These brokers now belong to another cluster."
	}
	for i := range moves {
		m := &moves[i]
		if !m.Chosen {
			continue
		}
		if m.Obstacle.Passes() || m.Obstacle == NoGroup || m.Obstacle == Unmovable && m.hasTarget() {
			m.block("", "")
		}
		switch log := now.Log(m.Partition); {
		case m.Obstacle != "":
		case log.Problem != "":
			m.block(Unmovable, log.Problem)
		case log.TopicID != m.TopicID:
			return fmt.Sprintf("Topic %s was re-created after the preview.", m.Topic)
		}
	}
	blockGroups(moves, now, plan.Options)
	if Blocked(moves) {
		return ""
	}
	for i := range moves {
		if m := &moves[i]; m.Chosen {
			if stale := m.staleness(now.Reading, plan.Bound()); stale != "" {
				return stale
			}
		}
	}
	due := false
	for i := range moves {
		if m := &moves[i]; m.Chosen {
			m.refresh(now.Reading)
			due = due || m.Due()
		}
	}
	if !due {
		return "The group had passed every target by the time it stopped, so nothing was written."
	}
	return ""
}

// Blocked reports whether any chosen row has an obstacle.
func Blocked(moves []Move) bool {
	for i := range moves {
		if moves[i].Chosen && moves[i].Obstacle != "" {
			return true
		}
	}
	return false
}

// hasTarget reports whether the preview got far enough to show where the row goes.
func (m *Move) hasTarget() bool { return m.Span.Known && (m.To.Known || m.Delete) }

func (m *Move) staleness(reading *Reading, bound bool) string {
	was, is := OffsetOf(m.From), OffsetOf(reading.Group(m.Group).CommitOn(m.Partition))
	progress := is.Known && (!was.Known || is.Value > was.Value)
	if is != was && (!bound || !progress) {
		return fmt.Sprintf("The commit of %s on %s changed from %s to %s after the preview.", m.Group, m.Partition, Shown(was), Shown(is))
	}
	if to := OffsetOf(m.To); to.Known && to != is && to.Value > reading.Log(m.Partition).Span.Value.End {
		return fmt.Sprintf("The log of %s now ends before the target, %s.", m.Partition, Number(to.Value))
	}
	return ""
}

// refresh takes the old offset and the log's span afresh.
func (m *Move) refresh(reading *Reading) {
	previewed := m.direction(m.From)
	m.From = reading.Group(m.Group).CommitOn(m.Partition)
	m.Span = reading.Log(m.Partition).Span
	if m.Delete {
		return
	}
	switch direction, start := m.direction(m.From), m.Span.Value.Start; {
	case direction == Some(0):
		m.setTarget(m.To.Value)
	case direction != previewed:
		m.Result, m.Cause = LeftAlone, "the group got past this target while the plan waited"
		if !previewed.Known {
			m.Cause = "the group made its first commit here while the plan waited"
		}
	case m.To.Value.Offset < start:
		m.Clamped, m.Note = true, fmt.Sprintf("raised to the log start: retention passed %s after the preview", Number(m.To.Value.Offset))
		m.To = Some(At(start))
	}
}

// Shown prints an offset that may be absent.
func Shown(offset Maybe[int64]) string {
	if !offset.Known {
		return "none"
	}
	return Number(offset.Value)
}
