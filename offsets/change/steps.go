package change

import (
	"maps"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// step is a change to one commit that no plan made.
type step struct {
	kind        Kind // Jump for any step forward, and for a first commit, whoever made it
	plan        int64
	plansBefore int // how many of the group's plans came before it, since the last read
	log         *offsets.Log
	from, to    offsets.Maybe[offsets.Commit]
}

// isExternal reports whether the step is one that a consumer which reads on does not make.
func (s step) isExternal() bool {
	return s.kind == Rewind || s.kind == Deleted || s.kind == Overwritten
}

func (s step) forward() bool {
	return s.from.Known && s.to.Known && s.to.Value.Offset > s.from.Value.Offset
}

func (s step) lacksEpoch() bool { return s.to.Known && s.to.Value.Epoch == offsets.NoEpoch }

// forwardByTool reports whether a step forward lacks the leader epoch that most consumers commit, and Kafka's tool does not.
// With one, it is rather that of a consumer which came and went between two reads.
func (s step) forwardByTool() bool { return s.forward() && s.lacksEpoch() }

// eventOf makes an event of some steps, named after the gravest. It is nil if there are none.
func eventOf(g *offsets.Group, window offsets.Window, steps []step, belongs func(*step) bool) *Event {
	gravity := []Kind{Jump, Expired, Deleted, Rewind, Overwritten}
	e := &Event{Window: window}
	for i := range steps {
		s := &steps[i]
		if !belongs(s) {
			continue
		}
		e.Moves = append(e.Moves, MoveOf(g.Name, s.log, s.from, s.to))
		if slices.Index(gravity, s.kind) > slices.Index(gravity, e.Kind) {
			e.Kind, e.Plan = s.kind, s.plan
		}
	}
	if len(e.Moves) == 0 {
		return nil
	}
	return e
}

// comparison follows each commit of one group from its last state to a read, by way of the plans in between.
type comparison struct {
	*classifier
	group    *GroupState
	plans    []Write
	topic    *offsets.Topic // that was last looked up
	ownsOurs bool           // account.ours has been copied
}

// compare notes the plans' writes in the group state, and returns the steps that are left. They are valid until the next call.
func (c *classifier) compare(a *GroupState, g *offsets.Group) []step {
	if c.read.To.After(a.oursUntil) {
		a.ours = nil
	}
	plans := slices.DeleteFunc(slices.Clone(c.writes[g.Name]), func(w Write) bool {
		return !a.unsettled(w) || w.WrittenAt.After(c.read.To)
	})
	c.steps = c.steps[:0]
	if len(a.positions) == 0 && len(plans) == 0 && !a.noMemberPossible() { // as for every group at the first read
		return nil
	}
	compared := comparison{classifier: c, group: a, plans: plans}
	for pair := range offsets.Pairs(&offsets.Group{Positions: a.positions}, g) {
		if len(plans) > 0 || offsets.OffsetOf(pair.Was.Commit) != offsets.OffsetOf(pair.Is.Commit) {
			compared.follow(pair)
		}
	}
	return c.steps
}

func (c *comparison) follow(pair offsets.Pair) {
	partition := pair.Partition()
	if c.topic == nil || c.topic.Name != partition.Topic {
		c.topic = c.read.Topics[partition.Topic]
	}
	hidden := c.topic == nil || c.topic.Err != nil
	if hidden || pair.Was.Log != nil && pair.Was.Log.TopicID != c.topic.ID {
		return // the commit went with its topic, or is hidden with it
	}
	log, at := pair.Is.Log, pair.Was.Commit
	if log == nil {
		log = c.read.Log(partition)
	}
	for i, plan := range c.plans {
		m := reset.FindMove(plan.Moves, offsets.GroupPartition{Group: c.group.Group, Partition: partition})
		if m == nil || !m.Result.MayHaveWritten() || offsets.OffsetOf(m.From) == offsets.OffsetOf(m.To) {
			continue
		}
		write := ourWrite{plan: plan.ID, from: offsets.OffsetOf(m.From), to: offsets.OffsetOf(m.To)}
		if m.Landed() {
			c.note(step{plansBefore: i, log: log, from: at, to: m.From})
			at = m.To
		}
		c.ours()[partition] = write
		c.group.MovedAt, c.group.oursUntil = c.read.To, c.read.To.Add(overwriteWindow)
	}
	// Kafka lists a partition with no start offset also when its share coordinator has failed to answer. A deletion unlists it.
	if c.group.share && pair.Is.Log != nil && !pair.Is.Commit.Known {
		return
	}
	c.note(step{plansBefore: len(c.plans), log: log, from: at, to: pair.Is.Commit})
}

// ours returns the group state's writes, to be changed.
func (c *comparison) ours() map[offsets.Partition]ourWrite {
	if !c.ownsOurs {
		own := make(map[offsets.Partition]ourWrite, len(c.group.ours))
		maps.Copy(own, c.group.ours)
		c.group.ours, c.ownsOurs = own, true
	}
	return c.group.ours
}

// note names a change, and adds it to the steps unless it is a write of ours that has landed late.
func (c *comparison) note(s step) {
	was, is := offsets.OffsetOf(s.from), offsets.OffsetOf(s.to)
	if was == is {
		return
	}
	write, written := c.group.ours[s.log.Partition]
	if written && is == write.to {
		c.group.MovedAt = c.read.To
		return
	}
	if written {
		delete(c.ours(), s.log.Partition)
	}
	last := &write
	if !written {
		last = nil
	}
	s.name(last, c.group.noMemberPossible(), !is.Known && c.expired())
	c.steps = append(c.steps, s)
}

// name gives a step its kind, however it was found. The write is a plan's recent one to its partition, or nil.
func (s *step) name(write *ourWrite, noMember, expired bool) {
	was, is := offsets.OffsetOf(s.from), offsets.OffsetOf(s.to)
	backward := was.Known && is.Value < was.Value
	fromTarget := write != nil && was == write.to
	// A consumer without membership that takes no notice of a rewind goes on from where it was.
	ignored := fromTarget && noMember && write.from.Known && write.from.Value > was.Value && is.Value >= write.from.Value
	switch {
	case !is.Known && expired:
		s.kind = Expired
	case !is.Known:
		s.kind = Deleted
	case fromTarget && backward, ignored:
		s.kind, s.plan = Overwritten, write.plan
	case backward:
		s.kind = Rewind
	default:
		s.kind = Jump
	}
}

func (c *comparison) expired() bool {
	if c.read.Expires == nil {
		return false
	}
	due := c.read.Expires(c.group.Group)
	return !due.IsZero() && c.read.To.After(due)
}
