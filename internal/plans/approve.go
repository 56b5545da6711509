package plans

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// askApproval puts a plan up for approval, unless it could not be applied anyway.
func (s Service) askApproval(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	switch blocked := len(plan.Summary.Blockers) > 0; {
	case blocked && (plan.Wait == 0 && !plan.Live || !plan.Summary.CanWait()):
		return s.applier.refuse(ctx, plan, moves, plan.Summary.Refusal())
	case plan.Live && plan.Disruption != nil && !plan.Disruption.Possible():
		return s.applier.refuse(ctx, plan, moves, "Nothing was written. "+plan.Disruption.Refusal())
	}
	// A plan that was approved for the queue has not been approved for removing members.
	plan.QueuedAt, plan.Approver, plan.Override = time.Time{}, "", false
	plan.State, plan.Detail = reset.Awaiting, "Waits for another operator to approve it."
	if plan.Live {
		plan.Detail = "Waits for another operator to approve it as a live move."
	}
	reset.BeginWait(plan, moves)
	return s.cluster.Store.SavePlan(ctx, plan, audited(plan, "awaiting-approval", moves))
}

// Approval is a second person's go-ahead. A plan that awaits one cannot change, so its id says exactly what is approved.
type Approval struct {
	Plan     int64
	Override bool // by an admin, in an emergency, who may be the one who asked
	Reason   string
}

// Approve applies or queues a plan that awaits approval. Approving it again changes nothing.
func (s Service) Approve(ctx context.Context, a Approval) (*reset.Plan, error) {
	plan, moves, _, err := s.Moves(ctx, a.Plan, store.RowFilter{})
	a.Reason = strings.TrimSpace(a.Reason)
	switch {
	case err != nil:
		return nil, err
	case plan.State != reset.Awaiting && plan.Approver != "":
		return plan, nil
	case plan.State != reset.Awaiting || time.Now().After(plan.ExpiresAt):
		return nil, usererr.Conflict.Errorf("Plan %d does not await approval: its state is %s.", plan.ID, plan.State)
	case a.Override && !s.caller.Rights.Somewhere(access.Admin):
		return nil, s.caller.Need(access.Admin)
	case a.Override && a.Reason == "":
		return nil, usererr.InField("reason", usererr.Invalid.Errorf("Say why this cannot wait for a second person."))
	case !a.Override && plan.Account == s.caller.Actor.AccountID:
		return nil, usererr.Forbidden.Errorf("You asked for this plan, so another operator must approve it.")
	}
	if err := checkReason(a.Reason); err != nil {
		return nil, err
	}
	change := store.PlanChange{
		Entry: s.caller.AuditEntry("plan.approved", plan.Title, "Asked for by "+plan.Actor+"."), EntryMoves: reset.Chosen(moves),
	}
	change.Entry.Plan, change.Entry.Reason = plan.ID, a.Reason
	plan.Approver, plan.Override = s.caller.Actor.Name, a.Override
	if a.Override {
		change.Entry.Action, change.Notice = "plan.overridden", &alert.Notice{
			Cluster: s.cluster.Name, Rule: "Approval overridden", Time: time.Now(),
		}
		change.Notice.Add(alert.Item{
			State: "event", Group: human.List(plan.Summary.SomeGroups, plan.Summary.Groups),
			URL: s.cluster.URL + "plans/" + human.ID(plan.ID),
			Text: fmt.Sprintf(
				"%s let plan %d (%s) go ahead with no second approver: %s", s.caller.Actor.Name, plan.ID, plan.Title, a.Reason,
			),
		})
	}
	if err := s.cluster.Store.SavePlan(ctx, plan, change); err != nil {
		return nil, err
	}
	if plan.Account != s.caller.Actor.AccountID { // the next entries are the asker's, who must not be given the approver's address
		ctx = audit.WithAddress(ctx, "")
	}
	return s.applyOrQueue(ctx, plan, moves, true)
}
