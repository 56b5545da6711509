package change

import (
	"fmt"

	"tidemark/offsets"
)

// Overtaken returns the cause if anything but a consumer has moved a chosen row of a waiting plan since its preview.
// It takes the plans that have been writing since then, and outside moves, of which it passes over the earlier ones.
func Overtaken(plan *offsets.Plan, moves []offsets.Move, writes []Write, outside []Event) string {
	chosen := func(row offsets.Row) *offsets.Move {
		if m := offsets.FindMove(moves, row); m != nil && m.Chosen {
			return m
		}
		return nil
	}
	for _, write := range writes {
		for i := range write.Moves {
			other := &write.Moves[i]
			if write.ID != plan.ID && other.Result.MayHaveWritten() && chosen(other.Row) != nil {
				return fmt.Sprintf("Plan %d moved %s on %s while this one waited.", write.ID, other.Group, other.Partition)
			}
		}
	}
	for _, event := range outside {
		if event.Window.To.Before(plan.PreviewedAt) {
			continue
		}
		for i := range event.Moves {
			other := &event.Moves[i]
			m := chosen(other.Row)
			if m == nil {
				continue
			}
			previewShowedIt := event.Window.From.Before(plan.PreviewedAt) && offsets.OffsetOf(m.From) == offsets.OffsetOf(other.To)
			if !previewShowedIt {
				return fmt.Sprintf("Something else moved %s on %s while this plan waited.", m.Group, m.Partition)
			}
		}
	}
	return ""
}
