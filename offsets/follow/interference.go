package follow

import (
	"fmt"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

func (g *MovedGroup) partition(row offsets.GroupPartition) *MovedPartition {
	i, found := slices.BinarySearchFunc(g.Partitions, row.Partition, func(p MovedPartition, want offsets.Partition) int {
		return p.Compare(want)
	})
	if !found || row.Group != g.Name {
		return nil
	}
	return &g.Partitions[i]
}

// TakeOtherMoves ends the follow-up if anything but a consumer has moved one of its partitions. It takes the later plans,
// the group's recorded events, and what the timed reads know of it beyond those. It reports whether that cannot be told yet.
func (g *MovedGroup) TakeOtherMoves(writes []change.Write, recorded []change.Event, state *change.GroupState) (unclear bool) {
	until := time.Time{} // of the first plan to move it again
	for _, write := range writes {
		unclear = g.takeWrite(write) || unclear
		if g.Outcome != reset.Following {
			until = write.WrittenAt
			break
		}
	}
	for _, event := range slices.Concat(recorded, state.Recent()) {
		// Such a jump may yet turn out to be the work of a consumer without membership, or has.
		doubtful := event.Held || event.Kind == change.Jump && (state.Holding() || state.Memberless)
		unclear = unclear || event.Held
		later := !until.IsZero() && event.Window.To.After(until)
		if !doubtful && !later && g.takeEvent(&event) {
			break
		}
	}
	return unclear || state.Holding()
}

// takeWrite ends the follow-up if a later plan has moved one of its partitions. It reports whether that plan is still writing one.
func (g *MovedGroup) takeWrite(write change.Write) (pending bool) {
	for i := range g.Partitions {
		m := reset.FindMove(write.Moves, offsets.GroupPartition{Group: g.Name, Partition: g.Partitions[i].Partition})
		switch {
		case m == nil || !m.Chosen:
		case write.EndedAt.IsZero():
			return true
		case m.Result.MayHaveWritten() && (m.Share || offsets.OffsetOf(m.From) != offsets.OffsetOf(m.To)):
			g.End(reset.FollowUpSuperseded, fmt.Sprintf("Plan %d moved it again.", write.ID), write.WrittenAt)
			return false
		}
	}
	return false
}

// takeEvent ends the follow-up if the event has moved one of its partitions since the plan, and reports that.
func (g *MovedGroup) takeEvent(event *change.Event) bool {
	if event.Window.To.Before(g.MovedAt) {
		return false
	}
	for i := range event.Moves {
		m := &event.Moves[i]
		p := g.partition(m.GroupPartition)
		// An event that was found together with the plan may have come before it.
		if p == nil || event.Window.From.Before(g.MovedAt) && offsets.OffsetOf(m.From) != offsets.Some(p.To) {
			continue
		}
		if event.Origin == audit.FromMember && m.To.Value.Offset >= p.To { // which merely reads part of it twice
			continue
		}
		moved := fmt.Sprintf("The commit on %s went from %s to %s", m.Partition,
			offsets.OrNone(offsets.OffsetOf(m.From)), offsets.OrNone(offsets.OffsetOf(m.To)))
		if event.Kind == change.Jump {
			g.End(reset.FollowUpSuperseded, moved+" while no member was seen, so it may not have read those records.", event.Window.To)
		} else {
			g.End(reset.FollowUpOverwritten, moved+", and not through a plan.", event.Window.To)
		}
		return true
	}
	return false
}
