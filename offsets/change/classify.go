package change

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const (
	// A change counts as overwriting a plan for this long, and an unconfirmed write may land for as long.
	overwriteWindow = time.Hour
	// A group that never had members may have a consumer that needs none. Its jumps are held back for this many
	// reads, to see whether more follow.
	readsToHold = 9
	// A process remembers an outside move for this many reads, by when the leading one has recorded it.
	readsToRemember = 60
)

// classifier takes one group after another through a read.
type classifier struct {
	read   *Read
	writes map[string][]Write
	result Result
	steps  []step // reused from group to group
}

// classify returns a group's state after the read.
func (c *classifier) classify(last GroupState, g *offsets.Group) GroupState {
	if g.Err != nil {
		last.missed = true
		return last
	}
	read, a := c.read, last
	a.hadMembers = a.hadMembers || g.HasMembers() || read.MembersSeen[g.Name].After(a.Settled.From)
	// A share group's offsets have no leader epoch by which to tell a member that came and went between two reads. Its own epoch does.
	a.hadMembers = a.hadMembers || a.epoch.Known && g.Epoch.Known && a.epoch != g.Epoch
	a.inSource, a.share, a.epoch = !g.InKafka(), g.Type == offsets.Share || a.share && g.Missing(), g.Epoch
	a.Undone = slices.ContainsFunc(c.writes[g.Name], Write.isUndo)
	a.unwatched = a.unwatched || Late(a.readAt, read.From, read.Interval)
	a.readAt, a.QuietPeriod = read.To, a.cadence.quietPeriod(read.To)
	// A read that overlaps a plan may or may not show its writes, so the group is left for the next one.
	if slices.ContainsFunc(c.writes[g.Name], func(w Write) bool { return w.overlaps(read.Window) }) {
		a.MovedAt, a.StillSince = read.To, read.To
		return a
	}

	steps := c.compare(&a, g)
	if a.StillSince.IsZero() || a.hadMembers || len(steps) > 0 || slices.ContainsFunc(c.writes[g.Name], a.unsettled) {
		a.StillSince = read.To
	}
	v := c.findEvents(&a, g, steps)
	// A coordinator that has just taken over, or was frozen, may answer with old commits, and a list leaves out what we have
	// lost the permission for. So neither an event nor the first answer after an outage rests on such a read.
	if surprising := len(v.events) > 0; (surprising || a.missed) && c.mayBeStale(g) {
		c.result.Suspects = append(c.result.Suspects, Suspect{Group: g.Name, Topics: topicsOf(a.positions), MakesEvent: surprising})
		return last
	}
	c.settle(&a, g, v)
	return a
}

func (w Write) isUndo() bool { return w.Strategy == reset.Undo{}.Name() }

// unsettled reports whether a plan has ended since the group was last settled.
func (a *GroupState) unsettled(w Write) bool { return w.EndedAt.After(a.Settled.To) }

func (c *classifier) mayBeStale(g *offsets.Group) bool {
	return c.read.MayBeStale != nil && g.InKafka() && c.read.MayBeStale(g.Name)
}

func topicsOf(positions []offsets.Position) []string {
	return (&offsets.Group{Positions: positions}).Totals().Topics
}

// outcome is what the changes to a group come to.
type outcome struct {
	events       []Event
	firstCommits []Event // made from outside on their own, which is how groups are created, and so no event
	advanced     bool    // commits went forward with no member seen
}

// findEvents makes one event of all that was changed from outside at one go, so that it can be put back whole.
func (c *classifier) findEvents(a *GroupState, g *offsets.Group, steps []step) (v outcome) {
	slices.SortStableFunc(steps, func(x, y step) int { return x.plansBefore - y.plansBefore })
	window := offsets.Window{From: a.Settled.From, To: c.read.To}
	for stretch := range offsets.Runs(steps, func(s *step) int { return s.plansBefore }) {
		if expired := eventOf(g, window, stretch, func(s *step) bool { return s.kind == Expired }); expired != nil {
			v.events = append(v.events, *expired)
		}
		moved := slices.ContainsFunc(stretch, step.isExternal)
		advanced := !a.hadMembers && slices.ContainsFunc(stretch, step.forward)
		// Nothing reads in a share group without being a member.
		v.advanced = v.advanced || advanced && !a.share && (!moved || a.QuietPeriod > 0)
		switch {
		case moved:
			v.events = append(v.events, *eventOf(g, window, stretch, partOfMove(a, stretch)))
		case !a.noMemberPossible() || a.Memberless:
		case advanced && slices.ContainsFunc(stretch, step.forwardByTool):
			v.events = append(v.events, *eventOf(g, window, stretch, func(s *step) bool { return s.kind != Expired }))
		case advanced:
		default:
			if first := eventOf(g, window, stretch, func(s *step) bool { return s.kind == Jump }); first != nil {
				v.firstCommits = append(v.firstCommits, *first)
			}
		}
	}
	for _, e := range slices.Concat(v.events, v.firstCommits) {
		for i := range e.Moves {
			e.Moves[i].Share = a.share
		}
	}
	return v
}

// noMemberPossible reports whether the group is known to have had no member since it was last settled. A source never shows its consumers.
func (a *GroupState) noMemberPossible() bool {
	return !a.hadMembers && !a.unwatched && !a.inSource
}

// partOfMove tells which steps belong to an outside move. A step forward does if no consumer was seen at work.
// Otherwise it takes the leader epoch to tell: Kafka's tool commits none, and a consumer that did goes on doing so.
func partOfMove(a *GroupState, stretch []step) func(*step) bool {
	idle := !a.hadMembers && a.QuietPeriod == 0
	droppedEpoch := slices.ContainsFunc(stretch, func(s step) bool {
		return s.isExternal() && s.from.Known && s.from.Value.Epoch != offsets.NoEpoch && s.lacksEpoch()
	})
	return func(s *step) bool {
		return s.isExternal() || s.kind == Jump && (idle || droppedEpoch && s.lacksEpoch())
	}
}

// settle takes an outcome into the group state, and the group's commits as those to compare the next read with.
func (c *classifier) settle(a *GroupState, g *offsets.Group, v outcome) {
	now := c.read.To
	switch {
	case g.HasMembers():
		a.Memberless, a.cadence = false, cadence{}
	case v.advanced:
		a.cadence = a.cadence.with(now)
		a.Memberless = a.Memberless || a.cadence.steady()
	}
	a.QuietPeriod = a.cadence.quietPeriod(now)
	if len(v.events)+len(v.firstCommits) > 0 {
		a.MovedAt = now
	}
	a.recent = slices.DeleteFunc(slices.Concat(a.recent, v.events, v.firstCommits), func(e Event) bool {
		return now.Sub(e.Window.To) > readsToRemember*c.read.Interval || a.Memberless && e.Kind == Jump
	})
	a.held = slices.DeleteFunc(slices.Concat(a.held, v.events), func(e Event) bool { return a.Memberless && e.Kind == Jump })
	if !c.holds(a, g) {
		c.result.Events, a.held = append(c.result.Events, a.held...), nil
	}
	for i := range a.held {
		a.held[i].Incidental = true
	}
	a.emptied = !g.HasCommits() && (a.emptied || c.hadVisibleCommits(a))
	a.Settled, a.positions = c.read.Window, g.Positions
	a.hadMembers, a.unwatched, a.missed = g.HasMembers(), false, false
}

// hadVisibleCommits reports whether the group had commits that the read would show. Kafka hides those on a topic that it denies us.
func (c *classifier) hadVisibleCommits(a *GroupState) bool {
	hidden := func(name string) bool { return c.read.Topics[name] != nil && c.read.Topics[name].Err != nil }
	return (&offsets.Group{Positions: a.positions}).HasCommits() && !slices.ContainsFunc(topicsOf(a.positions), hidden)
}

// holds reports whether the group's events are jumps that may still turn out to be the first commits of a consumer without membership.
func (c *classifier) holds(a *GroupState, g *offsets.Group) bool {
	neverHadMembers := !a.share && g.Protocol == "" && g.State == offsets.Empty
	onlyJumps := !slices.ContainsFunc(a.held, func(e Event) bool { return e.Kind != Jump })
	return neverHadMembers && onlyJumps && c.read.To.Sub(a.cadence.latest) < readsToHold*c.read.Interval
}
