package reset

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// Finish moves the rows that a partial plan chose, and did not write.
type Finish struct {
	Plan int64 `json:"rest_of"`
}

var finish = define(Definition{
	Param: RestOfParam,
}, func(a Argument) (Finish, error) {
	id, err := a.id()
	return Finish{id}, err
})

// Name implements Strategy.
func (Finish) Name() string { return "finish" }

func (s Finish) targets(ctx context.Context, d *Draft) ([]target, error) {
	plan, moves, err := d.loader.Plan(ctx, s.Plan)
	if err != nil {
		return nil, err
	}
	if plan.State != Partial {
		return nil, usererr.Conflict.Errorf("Only a partial plan can be finished, and the state of plan %d is %s.", plan.ID, plan.State)
	}
	if plan.DeletesGroups() {
		return nil, usererr.Conflict.Errorf("Plan %d deletes groups, and the rest may be in use. Preview a new deletion.", plan.ID)
	}
	d.Title = "Finish plan " + human.ID(s.Plan)
	return d.earlierTargets(ctx, plan.ClusterID, moves, toUnwrittenTarget)
}

func toUnwrittenTarget(m *Move, now *offsets.Group) (target, bool) {
	t := target{to: m.To.Value, delete: m.Delete}
	switch {
	case m.Result == LeftAlone:
		t.unchosen = "the group had passed this target"
	case now.Err == nil && offsets.OffsetOf(now.CommitOn(m.Partition)) != offsets.OffsetOf(m.From):
		t.unchosen = noteMovedSince
	}
	return t, m.Chosen && (!m.Result.MayHaveWritten() || m.Result == Overwritten)
}
