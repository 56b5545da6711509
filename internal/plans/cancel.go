package plans

import (
	"cmp"
	"context"
	"strings"
	"time"

	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// Cancel discards a preview, or ends a plan that waits. The remark, if there is one, is shown on the plan and in the audit log.
func (s Service) Cancel(ctx context.Context, id int64, remark string) (*reset.Plan, error) {
	remark = strings.TrimSpace(remark)
	if err := checkReason(remark); err != nil {
		return nil, err
	}
	plan, moves, _, err := s.Moves(ctx, id, store.RowFilter{})
	if err != nil || plan.State == reset.Cancelled {
		return plan, err
	}
	if plan.State.Final() || plan.State == reset.Applying {
		return nil, usererr.Conflict.Errorf("Plan %d cannot be cancelled: its state is %s.", id, plan.State)
	}
	var change store.PlanChange
	plan.Detail = "Cancelled by " + s.caller.Actor.Name + ". Nothing was written."
	if remark != "" {
		plan.Detail += " Remark: " + remark
	}
	if plan.State != reset.Previewed {
		change.Entry, change.EntryMoves = planEntry(plan, "cancelled"), reset.Chosen(moves)
		change.Entry.Actor, change.Entry.Reason = s.caller.Actor.Name, cmp.Or(remark, plan.Reason)
	}
	plan.State, plan.EndedAt = reset.Cancelled, time.Now()
	return plan, s.cluster.Store.SavePlan(ctx, plan, change)
}
