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
		case m.From.Known && now.Group(m.Group).Missing():
			return m.staleness(now.Reading, plan.Bound())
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
			m.refresh(now.Reading, plan.Strategy)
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

// skipsAhead reports whether the row, as previewed, is meant to get the group past records, and never to have any read again.
func (m *Move) skipsAhead(strategy Strategy) bool {
	span := m.Span.Value
	clampedToEnd := m.Clamped && m.To.Value.Offset == span.End && span.Start < span.End
	return m.Change().Value > 0 || m.Change().Value == 0 && (strategy == ToLatest || clampedToEnd)
}

// refresh takes the old offset and the log's span afresh. It leaves alone a row that was to skip ahead, if the group has passed its target.
func (m *Move) refresh(reading *Reading, strategy Strategy) {
	previewed, skipsAhead := OffsetOf(m.From), m.skipsAhead(strategy)
	m.From = reading.Group(m.Group).CommitOn(m.Partition)
	m.Span = reading.Log(m.Partition).Span
	if m.Delete {
		return
	}
	at, target, start := OffsetOf(m.From), m.To.Value.Offset, m.Span.Value.Start
	switch {
	case at == Some(target):
		m.setTarget(m.To.Value)
	case skipsAhead && at != previewed && at.Value > target:
		m.Result, m.Cause = LeftAlone, "the group got past this target while the plan waited"
	case target < start:
		m.Clamped, m.Note = true, fmt.Sprintf("raised to the log start: retention passed %s after the preview", Number(target))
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
