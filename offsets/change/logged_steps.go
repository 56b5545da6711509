package change

import (
	"errors"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/reset"
)

// planRequest names one of the requests by which a plan writes a group, by its first row.
type planRequest struct {
	plan  int64
	first offsets.GroupPartition
}

// EvidenceSince returns the time from which the classifier must be told of plans, to classify a change.
func EvidenceSince(change *commitlog.Change) time.Time {
	since := change.Seen.From.Add(-overwriteWindow)
	for _, s := range change.Steps {
		if from := s.FromTime.Add(-offsets.ClockSkew); s.FromOutside && from.Before(since) {
			since = from
		}
	}
	return since
}

// stepsOf names the steps of a change that moved a commit, unless they are a plan's. It notes the first commits after a plan's.
func (c *LogClassifier) stepsOf(change *commitlog.Change, writes []Write) (steps []step, ours bool) {
	if c.isPlans(change, writes) {
		return nil, true
	}
	for i := range change.Steps {
		logged := &change.Steps[i]
		if !logged.Moved() || c.evidence.State == nil || c.wentWithTopic(change, logged) {
			continue
		}
		row := offsets.GroupPartition{Group: change.Group, Partition: logged.Partition}
		s := step{log: c.logOf(logged), from: logged.From, to: logged.To}
		write := lastWrite(writes, row, logged)
		recent := write
		if change.Time.Sub(logged.FromTime) > overwriteWindow {
			recent = nil
		}
		retention := c.evidence.Retention
		expired := retention.Known && !logged.ExpiryClock.IsZero() && change.Time.Sub(logged.ExpiryClock) >= retention.Value
		s.name(recent, len(change.Members) == 0 && !change.Transactional && !change.Compacted, expired)
		if write != nil && s.kind == Jump && !change.Compacted {
			c.result.FirstCommits = append(c.result.FirstCommits, FirstCommit{write.plan, row, logged.To.Value.Offset, change.Time})
		}
		steps = append(steps, s)
	}
	return steps, false
}

// isPlans reports whether a change is a request that a plan has sent. A plan stores its rows before it sends any.
func (c *LogClassifier) isPlans(change *commitlog.Change, writes []Write) bool {
	if change.Transactional {
		return false
	}
	first := offsets.GroupPartition{Group: change.Group, Partition: change.Steps[0].Partition}
	for _, w := range writes {
		// Compaction may have left only part of a request, and the log no earlier commit.
		foreign := func(s commitlog.Step) bool {
			m := reset.FindMove(w.Moves, offsets.GroupPartition{Group: change.Group, Partition: s.Partition})
			if m == nil || !m.Result.MayHaveWritten() || offsets.OffsetOf(m.To) != offsets.OffsetOf(s.To) {
				return true
			}
			sent := w.sending(m)
			sameStart := offsets.OffsetOf(m.From) == offsets.OffsetOf(s.From) && sent.Overlaps(change.Seen)
			return !sameStart && !sent.Overlaps(offsets.Window{From: change.Time, To: change.Time.Add(time.Millisecond)})
		}
		if slices.ContainsFunc(change.Steps, foreign) {
			continue
		}
		// A request that is repeated after a doubtful answer changes nothing the second time.
		_, again := c.matched[planRequest{w.ID, first}]
		if !again || !slices.ContainsFunc(change.Steps, func(s commitlog.Step) bool { return s.Moved() }) {
			c.matched[planRequest{w.ID, first}] = change.Seen.To
			return true
		}
	}
	return false
}

// sending returns when a row's write may have reached Kafka. One that got no answer may land late.
func (w Write) sending(m *reset.Move) offsets.Window {
	unanswered := m.Result == reset.NoAnswer || m.Result == reset.Verified && m.Cause != ""
	if w.EndedAt.IsZero() || unanswered {
		return offsets.Window{From: w.WrittenAt, To: w.WrittenAt.Add(overwriteWindow)}
	}
	return offsets.Window{From: w.WrittenAt, To: w.EndedAt}
}

// lastWrite finds the plan whose target a step starts from, or returns nil.
func lastWrite(writes []Write, row offsets.GroupPartition, s *commitlog.Step) *ourWrite {
	if !s.FromOutside {
		return nil
	}
	committed := offsets.Window{From: s.FromTime.Add(-offsets.ClockSkew), To: s.FromTime.Add(offsets.ClockSkew)}
	for _, w := range slices.Backward(writes) {
		m := reset.FindMove(w.Moves, row)
		if m == nil || !m.Result.MayHaveWritten() || offsets.OffsetOf(m.From) == offsets.OffsetOf(m.To) {
			continue
		}
		if offsets.OffsetOf(m.To) == offsets.OffsetOf(s.From) && w.sending(m).Overlaps(committed) {
			return &ourWrite{plan: w.ID, from: offsets.OffsetOf(m.From), to: offsets.OffsetOf(m.To)}
		}
	}
	return nil
}

// wentWithTopic reports whether a commit was deleted because its topic was, which has an event of its own.
func (c *LogClassifier) wentWithTopic(change *commitlog.Change, s *commitlog.Step) bool {
	gone := errors.Is(c.evidence.State.Log(s.Partition).Err, offsets.ErrNoTopic)
	return !s.To.Known && (gone || !c.evidence.Recreated[s.Topic].Before(change.Seen.From))
}

// logOf returns the log that a step's offsets count. Its watermarks are unknown if the topic has been re-created since.
func (c *LogClassifier) logOf(s *commitlog.Step) *offsets.Log {
	log := c.evidence.State.Log(s.Partition)
	if s.TopicID != "" && s.TopicID != log.TopicID {
		return &offsets.Log{Partition: s.Partition, TopicID: s.TopicID}
	}
	return log
}
