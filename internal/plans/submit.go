package plans

import (
	"context"
	"errors"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// How long a queued plan waits for its groups to stop.
const (
	DefaultWait = time.Hour
	MaxWait     = 7 * 24 * time.Hour
)

// Submission is a user's go-ahead for a preview.
type Submission struct {
	Plan   int64
	Seen   int                   // the revision that the user saw; 0 for whichever is the latest
	Reason offsets.Maybe[string] // unknown keeps the plan's
	Wait   time.Duration         // if above 0, a plan whose groups are running is queued for this long
	Live   bool                  // or else their members are removed; this also takes a plan out of the queue
}

// Submit applies or queues a previewed plan, or puts it up for approval. Submitting it again changes nothing.
// A plan that is refused, goes stale or fails comes back without an error, and says so itself.
// A live plan may come back while it is still being applied, since it waits for the members.
func (s Service) Submit(ctx context.Context, submission Submission) (*reset.Plan, error) {
	plan, moves, _, err := s.Moves(ctx, submission.Plan, store.RowFilter{})
	switch {
	case err != nil:
		return nil, err
	case submission.Live && submission.Wait > 0:
		return nil, usererr.Invalid.Errorf("A plan is either applied live or queued, not both.")
	case plan.State != reset.Previewed && (plan.State != reset.Queued || !submission.Live):
		return plan, nil
	case plan.DeletesGroups() && (submission.Live || submission.Wait > 0):
		return nil, usererr.Invalid.Errorf("A running group is never deleted, so this plan is neither queued nor applied live.")
	case s.cluster.ReadOnly:
		return nil, usererr.Forbidden.Errorf("Cluster %s is read-only, so no plan is applied to it.", s.cluster.Name)
	case s.cluster.NoLiveMoves && submission.Live:
		return nil, usererr.Forbidden.Errorf("Cluster %s forbids live moves. Queue the plan, and stop the consumers.", s.cluster.Name)
	case submission.Live && !s.caller.Actor.Token.Limit.AllTopics():
		// The account's grants decide whose members may be removed, and would let in those that read other topics too.
		return nil, usererr.Forbidden.Errorf("A token that is limited to topics cannot move live. Queue the plan, or limit it by groups.")
	case submission.Seen != 0 && submission.Seen != plan.Revision:
		return nil, store.ErrPlanChanged
	case time.Now().After(plan.ExpiresAt):
		return nil, usererr.Conflict.Errorf("The preview is too old to apply. Preview it again.")
	case plan.Summary.Chosen == 0:
		return nil, usererr.Invalid.Errorf("No partition is chosen, so there is nothing to apply.")
	case submission.Wait > MaxWait:
		return nil, usererr.InField("wait", usererr.Invalid.Errorf("A plan can wait %s at most.", human.Duration(MaxWait)))
	}
	if err := setReason(plan, submission.Reason); err != nil {
		return nil, err
	}
	plan.Actor, plan.Account, plan.Wait = s.caller.Actor.Name, s.caller.Actor.AccountID, submission.Wait
	plan.Live = submission.Live
	if s.cluster.SecondApprover {
		return plan, s.askApproval(ctx, plan, moves)
	}
	plan, err = s.applyOrQueue(ctx, plan, moves, len(plan.Summary.Blockers) > 0)
	if err == nil && submission.Live && plan.State == reset.Queued {
		return nil, usererr.Conflict.Errorf("%s The plan stays queued.", plan.Detail)
	}
	return plan, err
}

// applyOrQueue applies a plan or, if it may wait and its groups may be running, queues it.
func (s Service) applyOrQueue(ctx context.Context, plan *reset.Plan, moves []reset.Move, running bool) (_ *reset.Plan, err error) {
	switch {
	case plan.Wait > 0 && running && plan.Summary.CanWait():
		err = s.queue(ctx, plan, moves, plan.Wait)
	case plan.Live:
		err = s.applyInBackground(ctx, plan, moves)
	default:
		err = s.applier.apply(ctx, plan, moves, s.cluster.Monitor.View().Changes)
	}
	if errors.Is(err, store.ErrPlanChanged) { // perhaps by a second click
		latest, readErr := s.Get(ctx, plan.ID)
		if readErr == nil && latest.State != reset.Previewed && latest.State != reset.Awaiting {
			return latest, nil
		}
	} else if usererr.Conflict.Is(err) { // another plan holds one of the groups
		plan.Detail = err.Error()
		err = errors.Join(err, s.cluster.Store.Audit(ctx, planEntry(plan, "refused"), reset.Chosen(moves)))
	}
	return plan, err
}

// applyInBackground applies a plan, and waits for that only until the plan has been applying for a moment. It updates the plan.
func (s Service) applyInBackground(ctx context.Context, plan *reset.Plan, moves []reset.Move) error {
	own, ended := *plan, make(chan error, 1)
	go func() {
		err := s.applier.apply(ctx, &own, moves, s.cluster.Monitor.View().Changes)
		if !usererr.Conflict.Is(err) {
			s.cluster.LogFailure(context.WithoutCancel(ctx), "applying plan "+human.ID(own.ID), err)
		}
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			*plan = own
			return err
		case <-time.After(time.Second):
		}
		latest, err := s.cluster.Store.Plan(ctx, s.cluster.Name, plan.ID)
		if err != nil {
			return err
		}
		if latest.State == reset.Applying {
			*plan = *latest
			return nil
		}
	}
}

func (s Service) queue(ctx context.Context, plan *reset.Plan, moves []reset.Move, wait time.Duration) error {
	plan.State, plan.QueuedAt, plan.ExpiresAt = reset.Queued, time.Now(), time.Now().Add(wait)
	plan.Detail = "Waits up to " + human.Duration(wait) + " for the consumers to stop."
	reset.BeginWait(plan, moves)
	change := audited(plan, "queued", moves)
	change.Hold, _ = offsets.Names(change.EntryMoves)
	return s.cluster.Store.SavePlan(ctx, plan, change)
}
