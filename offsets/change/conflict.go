package change

import (
	"fmt"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

// Conflict returns the cause if anything but a consumer has moved a chosen row of a waiting plan since its preview.
// It takes the plans that have been writing since then, and outside moves, of which it passes over the earlier ones.
func Conflict(plan *reset.Plan, moves []reset.Move, writes []Write, outside []Event) string {
	chosen := func(row offsets.GroupPartition) *reset.Move {
		if m := reset.FindMove(moves, row); m != nil && m.Chosen {
			return m
		}
		return nil
	}
	for _, write := range writes {
		for i := range write.Moves {
			other := &write.Moves[i]
			if write.ID != plan.ID && other.Result.MayHaveWritten() && chosen(other.GroupPartition) != nil {
				return fmt.Sprintf("Plan %d moved %s on %s while this one waited.", write.ID, other.Group, other.Partition)
			}
		}
	}
	for _, event := range outside {
		// A consumer that is stuck on a record may go back all the time, and a live move is what gets it past that.
		ownRewind := event.Origin == audit.FromMember && plan.Live
		if event.Window.To.Before(plan.PreviewedAt) || ownRewind {
			continue
		}
		maybeEarlier := event.Window.From.Before(plan.PreviewedAt)
		if event.Basis == audit.CommitLog { // whose time is the broker's
			maybeEarlier = event.Window.From.Before(plan.PreviewedAt.Add(offsets.ClockSkew))
		}
		for i := range event.Moves {
			other := &event.Moves[i]
			m := chosen(other.GroupPartition)
			if m == nil {
				continue
			}
			previewShowedIt := maybeEarlier && offsets.OffsetOf(m.From) == offsets.OffsetOf(other.To)
			if !previewShowedIt {
				return fmt.Sprintf("Something else moved %s on %s while this plan waited.", m.Group, m.Partition)
			}
		}
	}
	return ""
}
