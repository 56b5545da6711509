package history

import (
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// Written is a plan that has written to Kafka, or is doing so, with its rows.
type Written struct {
	*offsets.Plan
	Moves []offsets.Move
}

func (w Written) overlaps(read offsets.Window) bool {
	return !w.WrittenAt.After(read.To) && (w.EndedAt.IsZero() || !w.EndedAt.Before(read.From))
}

func byGroup(plans []Written) map[string][]Written {
	groups := map[string][]Written{}
	for _, plan := range plans {
		for rows := range offsets.ByGroup(plan.Moves) {
			groups[rows[0].Group] = append(groups[rows[0].Group], Written{plan.Plan, rows})
		}
	}
	return groups
}

const (
	// A change counts as overwriting a plan for this long, and an unconfirmed write may land for as long.
	planShadow = time.Hour
	// A group that never had members may have a consumer that needs none. Its jumps are held back for this many
	// reads, to see whether more follow.
	readsToHold = 9
)

// watch is what it takes to tell a group's own progress, and our moves, from what others do to it.
type watch struct {
	ours     map[offsets.Partition]ourWrite
	oursTill time.Time
	doubted  time.Time        // the last read that was not believed
	advances offsets.Activity // made with no member seen, and not by us
	held     []Event
}

// ourWrite is the last write that a plan made, or may yet make, to a partition.
type ourWrite struct {
	plan     int64
	from, to offsets.Maybe[int64]
	ended    time.Time // zero unless it was verified
}

func writeOf(plan Written, m *offsets.Move) ourWrite {
	w := ourWrite{plan: plan.ID, from: offsets.OffsetOf(m.From), to: offsets.OffsetOf(m.To)}
	if m.Result == offsets.Verified {
		w.ended = plan.EndedAt
	}
	return w
}

// behindPlan reports whether a stopped group shows the very offset that a plan has just moved it from. A coordinator that has
// just taken over may answer so, which is why that is believed only after a few reads.
func (s *subject) behindPlan(g *health.Health, read *Read, plans []Written) bool {
	since := read.To.Add(-readsToHold * read.Interval)
	if g.HasMembers() || s.HasMembers() || len(plans) == 0 && s.oursTill.Add(-planShadow).Before(since) {
		return false
	}
	latest := map[offsets.Partition]ourWrite{}
	maps.Copy(latest, s.ours)
	for _, plan := range plans {
		for i := range plan.Moves {
			if m := &plan.Moves[i]; m.Result.MayHaveWritten() && plan.WrittenAt.Before(read.To) {
				latest[m.Partition] = writeOf(plan, m)
			}
		}
	}
	for p, w := range latest {
		if w.ended.After(since) && w.from != w.to && offsets.OffsetOf(g.CommitOn(p)) == w.from {
			s.doubted = read.To
			return true
		}
	}
	return false
}

// comparison gathers what happened to a group between two reads.
type comparison struct {
	*subject
	after    *health.Health
	unseen   bool // no member was seen, nor was there time for one to come and go unseen
	advanced bool
	planned  bool
	events   []Event
}

// compare finds the events between the group's last read and its next, and reports whether anything moved it.
func (s *subject) compare(g *health.Health, read *Read, plans []Written) (events []Event, moved bool) {
	if read.To.After(s.oursTill) {
		s.ours = nil
	}
	c := comparison{subject: s, after: g, unseen: !s.HasMembers() && !g.HasMembers() && !s.resumed && (!read.late(s.ReadAt) || !read.late(s.doubted))}
	c.unseen = c.unseen && offsets.Source(g.Name) == "" // a source never shows its consumers
	plans = slices.DeleteFunc(slices.Clone(plans), func(w Written) bool { return !w.EndedAt.After(s.ReadAt) || w.WrittenAt.After(read.To) })
	for pair := range offsets.Pairs(&s.Group, &g.Group) {
		c.partition(pair, read, plans)
	}
	events = c.holdJumps(read)
	return events, c.planned || slices.ContainsFunc(c.events, func(e Event) bool { return e.Kind != Lost })
}

func (c *comparison) partition(pair offsets.Pair, read *Read, plans []Written) {
	at, now := pair.Was.Commit, pair.Is.Commit
	losing := pair.Was.Log != nil && pair.Is.Log != nil && c.after.Tracks[pair.IsIndex].Losing && !c.Tracks[pair.WasIndex].Losing
	if len(plans) == 0 && !losing && offsets.OffsetOf(at) == offsets.OffsetOf(now) {
		return
	}
	log := (&offsets.Reading{Topics: read.Topics}).Log(pair.Partition())
	if topic := read.Topics[log.Topic]; topic == nil || topic.Problem != "" || pair.Was.Log != nil && pair.Was.Log.TopicID != topic.ID {
		return // the commit went with its topic, or is hidden with it
	}
	for _, plan := range plans {
		m := offsets.FindMove(plan.Moves, offsets.Row{Group: c.Name, Partition: log.Partition})
		if m == nil || !m.Result.MayHaveWritten() || offsets.OffsetOf(m.From) == offsets.OffsetOf(m.To) {
			continue
		}
		if m.Result != offsets.NoAnswer {
			c.step(log, at, m.From)
			at = m.To
		}
		if c.planned = true; c.ours == nil {
			c.ours = map[offsets.Partition]ourWrite{}
		}
		c.ours[log.Partition], c.oursTill = writeOf(plan, m), read.To.Add(planShadow)
	}
	c.step(log, at, now)
	if losing {
		c.note(Lost, 0, moveOf(c.Name, log, now, offsets.Some(offsets.At(log.Span.Value.Start))))
	}
}

// step judges a change that no plan is known to have made.
func (c *comparison) step(log *offsets.Log, from, to offsets.Maybe[offsets.Commit]) {
	was, is := offsets.OffsetOf(from), offsets.OffsetOf(to)
	if was == is {
		return
	}
	ours, shadowed := c.ours[log.Partition]
	if shadowed && is == ours.to { // a write that had no answer
		c.planned = true
		return
	}
	delete(c.ours, log.Partition)
	shadowed = shadowed && was == ours.to
	move := moveOf(c.Name, log, from, to)
	switch backward := was.Known && is.Value < was.Value; {
	case !is.Known && !c.Expires.IsZero() && c.after.ReadAt.After(c.Expires):
		c.note(Expired, 0, move)
	case !is.Known:
		c.note(Deleted, 0, move)
	// A consumer that ignores a rewind goes on from where it was.
	case shadowed && (backward || c.unseen && ours.from.Known && ours.from.Value > was.Value && is.Value >= ours.from.Value):
		c.note(Overwritten, ours.plan, move)
	case backward:
		c.note(Rewind, 0, move)
	case c.unseen && was.Known:
		if c.advanced = true; !c.memberless {
			c.note(Jump, 0, move)
		}
	}
}

func (c *comparison) note(kind EventKind, plan int64, move offsets.Move) {
	i := slices.IndexFunc(c.events, func(e Event) bool {
		return e.Kind == kind && e.Plan == plan && e.Moves[len(e.Moves)-1].Row != move.Row
	})
	if i < 0 {
		i, c.events = len(c.events), append(c.events, Event{Kind: kind, Plan: plan, Window: offsets.Window{From: c.Began, To: c.after.ReadAt}})
	}
	c.events[i].Moves = append(c.events[i].Moves, move)
}

// holdJumps returns the events that are certain by now. Jumps that keep coming are a consumer's progress.
func (c *comparison) holdJumps(read *Read) (certain []Event) {
	if c.after.HasMembers() {
		c.memberless, c.advances = false, nil
	} else if c.advanced {
		c.advances = c.advances.With(offsets.Window{From: c.Began, To: read.To})
		c.memberless = c.memberless || c.advances.Steady()
	}
	c.held = append(c.held, c.events...)
	if c.memberless {
		c.held = slices.DeleteFunc(c.held, func(e Event) bool { return e.Kind == Jump })
	}
	onlyJumps := !slices.ContainsFunc(c.held, func(e Event) bool { return e.Kind != Jump })
	if n := len(c.held); n > 0 && onlyJumps && c.after.Protocol == "" && c.after.State == offsets.Empty && read.To.Sub(c.held[n-1].Window.To) < readsToHold*read.Interval {
		return nil
	}
	certain, c.held = c.held, nil
	return certain
}
