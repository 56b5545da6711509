package reset

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// Undo leads back to the old offsets of a plan.
type Undo struct {
	Plan int64 `json:"undo_of"`
}

var undo = define(Definition{
	Param: UndoOfParam,
}, func(a Argument) (Undo, error) {
	id, err := a.id()
	return Undo{id}, err
})

// Name implements Strategy.
func (Undo) Name() string { return "undo" }

func (s Undo) targets(ctx context.Context, d *Draft) ([]target, error) {
	plan, moves, err := d.loader.Plan(ctx, s.Plan)
	if err != nil {
		return nil, err
	}
	if !plan.State.Undoable() {
		return nil, usererr.Conflict.Errorf("Plan %d has nothing to undo: its state is %s.", plan.ID, plan.State)
	}
	d.Title, d.UndoOf = "Undo plan "+human.ID(s.Plan), s.Plan
	if !plan.DeletesGroups() {
		return d.earlierTargets(ctx, plan.ClusterID, moves, toOldOffset)
	}
	if plan.Summary.Deletions == 0 {
		return nil, usererr.Conflict.Errorf("Plan %d has nothing to undo: the groups that it deleted had no offsets.", plan.ID)
	}
	return d.earlierTargets(ctx, plan.ClusterID, moves, toDeletedOffset)
}
