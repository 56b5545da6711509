package reset

import (
	"fmt"
	"iter"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// Recheck holds a plan's chosen rows against the present, just before they are written.
// It updates each row's obstacle, and returns the cause if the plan has gone stale.
// If there is neither, From holds the old offsets to save, and the due rows can be written.
// The rights are those of whoever has a live plan applied. To that, a group whose members may be removed is no obstacle.
func Recheck(plan *Plan, moves []Move, now FreshState, rights access.Rights) (stale string) {
	if now.ClusterID != plan.ClusterID {
		return "These brokers now belong to another cluster."
	}
	if plan.DeletesGroups() {
		return recheckDeletions(plan, moves, now)
	}
	for m, group := range chosenWithGroups(moves, now) {
		mayHaveCleared := m.Obstacle.EndsWithConsumers() || m.Obstacle == NoGroup || m.Obstacle == Unmovable && m.hasTarget()
		if mayHaveCleared {
			m.block("", "")
		}
		if problem := now.expectTypeOf(m); problem != "" {
			return fmt.Sprintf("Group %s has changed since the preview: %s.", m.Group, problem)
		}
		switch log := now.Log(m.Partition); {
		case m.Obstacle != "":
		case log.Err != nil:
			m.block(Unmovable, log.Err.Error())
		case log.TopicID != m.TopicID:
			return fmt.Sprintf("Topic %s was re-created after the preview.", m.Topic)
		case m.From.Known && group.Missing():
			return m.staleness(group, log, plan.Deferred())
		}
	}
	blockGroups(moves, now, plan.Options)
	if plan.Live {
		unblockRunning(moves, now, rights)
	}
	if Blocked(moves) {
		return ""
	}
	for m, group := range chosenWithGroups(moves, now) {
		if stale := m.staleness(group, now.Log(m.Partition), plan.Deferred()); stale != "" {
			return stale
		}
	}
	due, toEnd := false, DefinitionOf(plan.Strategy).SkipsToEnd
	for m, group := range chosenWithGroups(moves, now) {
		m.refresh(group, now.Log(m.Partition), toEnd)
		due = due || m.ShouldWrite()
	}
	if !due {
		return "The group had passed every target by then, so nothing was written."
	}
	return ""
}

// chosenWithGroups yields each chosen row with its group, which it looks up once.
func chosenWithGroups(moves []Move, now FreshState) iter.Seq2[*Move, *offsets.Group] {
	return func(yield func(*Move, *offsets.Group) bool) {
		for rows := range ByGroup(moves) {
			group := now.Group(rows[0].Group)
			for i := range rows {
				if rows[i].Chosen && !yield(&rows[i], group) {
					return
				}
			}
		}
	}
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
func (m *Move) hasTarget() bool { return m.Watermarks.Known && (m.To.Known || m.Delete) }

func (m *Move) staleness(group *offsets.Group, log *offsets.Log, bound bool) string {
	was, is := offsets.OffsetOf(m.From), offsets.OffsetOf(group.CommitOn(m.Partition))
	progress := is.Known && (!was.Known || is.Value > was.Value)
	if is != was && (!bound || !progress) {
		return fmt.Sprintf(
			"The commit of %s on %s changed from %s to %s after the preview.", m.Group,
			m.Partition, offsets.OrNone(was), offsets.OrNone(is),
		)
	}
	to := offsets.OffsetOf(m.To)
	if to.Known && to != is && to.Value > log.Watermarks.Value.End && !m.restoresOutsideLog() {
		return fmt.Sprintf("The log of %s now ends before the target, %s.", m.Partition, human.Number(to.Value))
	}
	return ""
}

// restoresOutsideLog reports whether the row, as previewed, brings back a deleted group's commit that lay outside the log.
func (m *Move) restoresOutsideLog() bool {
	return !m.From.Known && m.To.Known && m.Watermarks.Value.Clamp(m.To.Value.Offset) != m.To.Value.Offset
}

// skipsAhead reports whether the row, as previewed, is meant to get the group past records, and never to have any read again.
func (m *Move) skipsAhead(toEnd bool) bool {
	watermarks := m.Watermarks.Value
	clampedToEnd := m.Clamped && m.To.Value.Offset == watermarks.End && watermarks.Start < watermarks.End
	return m.Change().Value > 0 || m.Change().Value == 0 && (toEnd || clampedToEnd)
}

// refresh takes the old offset and the log's watermarks afresh.
// It leaves alone a row that was to skip ahead, if the group has passed its target.
func (m *Move) refresh(group *offsets.Group, log *offsets.Log, toEnd bool) {
	previewed, skipsAhead, exact := offsets.OffsetOf(m.From), m.skipsAhead(toEnd), m.restoresOutsideLog()
	m.takeOldOffset(group)
	m.Watermarks = log.Watermarks
	if m.Delete {
		return
	}
	at, target, start := offsets.OffsetOf(m.From), m.To.Value.Offset, m.Watermarks.Value.Start
	switch {
	case skipsAhead && at != previewed && at.Value+int64(m.Delivered) > target:
		m.Result, m.Cause = LeftAlone, "the group got past this target while the plan waited"
	case at == offsets.Some(target):
		m.setTarget(m.To.Value)
	case target < start && !exact:
		m.Clamped, m.Note = true, fmt.Sprintf("raised to the log start: retention passed %s after the preview", human.Number(target))
		m.To = offsets.Some(offsets.At(start))
	}
}
