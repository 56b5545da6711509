package plans

import (
	"context"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// Revision is a user's changes to a preview.
type Revision struct {
	Plan      int64
	Seen      int // the revision that the user saw; 0 for whichever is the latest
	Edits     []reset.Edit
	Options   *reset.Options        // nil keeps them
	MapTopics []string              // replaces the mappings of topics, unless it is nil
	Only      string                // if not empty, the rows that do not match this filter are left out
	Reason    offsets.Maybe[string] // unknown keeps it
	Remark    string                // on a plan that awaits approval, and is cancelled for the change
}

// Revise previews a plan afresh, keeping the user's earlier choices and adding new ones.
// A plan that has ended without writing anything stays as it is, and a new one is made from it. One that awaits
// approval is cancelled first, so that no approval can reach what was changed.
func (s Service) Revise(ctx context.Context, r Revision) (*reset.Plan, error) {
	plan, err := s.Get(ctx, r.Plan)
	if err == nil && plan.State == reset.Awaiting {
		plan, err = s.Cancel(ctx, r.Plan, r.Remark)
	}
	switch {
	case err != nil:
		return nil, err
	case plan.State.Final() && !plan.State.Undoable():
		plan = &reset.Plan{Cluster: s.cluster.Name, CreatedAt: time.Now(), Reason: plan.Reason}
	case plan.State != reset.Previewed:
		return nil, usererr.Conflict.Errorf("Plan %d is %s, so it cannot be changed.", plan.ID, plan.State)
	case r.Seen != 0 && r.Seen != plan.Revision:
		return nil, store.ErrPlanChanged
	}
	if err := setReason(plan, r.Reason); err != nil {
		return nil, err
	}
	request, err := s.cluster.Store.PlanRequest(ctx, r.Plan)
	if err != nil {
		return nil, err
	}
	request.Edits = append(request.Edits, r.Edits...)
	if r.Only != "" {
		request.KeepOnly(r.Only)
	}
	if r.Options != nil {
		request.Options = *r.Options
	}
	if r.MapTopics != nil {
		if err := request.MapTopics(r.MapTopics); err != nil {
			return nil, err
		}
	}
	return plan, s.preview(ctx, plan, request)
}

// SetReason changes a preview's reason, and leaves its targets as they are.
func (s Service) SetReason(ctx context.Context, id int64, seen int, reason string) error {
	plan, err := s.Get(ctx, id)
	if err != nil {
		return err
	}
	if plan.State != reset.Previewed || plan.Revision != seen {
		return store.ErrPlanChanged
	}
	if err := setReason(plan, offsets.Some(reason)); err != nil {
		return err
	}
	return s.cluster.Store.SavePlan(ctx, plan, store.PlanChange{})
}

// setReason keeps the plan's reason unless a new one is given.
func setReason(plan *reset.Plan, reason offsets.Maybe[string]) error {
	if reason.Known {
		plan.Reason = reason.Value
	}
	return checkReason(reason.Value)
}

// checkReason refuses a reason or a remark that cannot be stored.
func checkReason(text string) error {
	return usererr.InField("reason", parse.CheckText("reason", text, maxReason))
}
