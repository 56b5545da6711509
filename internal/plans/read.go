package plans

import (
	"context"
	"errors"
	"fmt"

	"tidemark/internal/backend"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
	"tidemark/offsets/follow"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// Get returns a plan, if the actor is an operator of all its rows.
func (s Service) Get(ctx context.Context, id int64) (*reset.Plan, error) {
	plans, err := s.List(ctx, store.PlanFilter{ID: id, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(plans) == 0 || plans[0].ID != id {
		return nil, usererr.NotFound.Errorf("There is no plan %d.", id)
	}
	return plans[0], nil
}

// Moves returns a plan with some of its rows, and how many match. The rows belong to that revision.
func (s Service) Moves(ctx context.Context, id int64, filter store.RowFilter) (*reset.Plan, []reset.Move, int, error) {
	plan, moves, total, err := loadPlan(ctx, s.cluster, id, filter)
	// Checked afterwards, since a new preview can add rows.
	if _, refusal := s.Get(ctx, id); refusal != nil {
		return nil, nil, 0, refusal
	}
	return plan, moves, total, err
}

// StreamMoves is Moves for any number of rows. A long stream fails if the plan gets another revision before it ends.
func (s Service) StreamMoves(ctx context.Context, id int64, filter store.RowFilter) (*reset.Plan, offsets.Stream[reset.Move], int, error) {
	for {
		plan, err := s.Get(ctx, id)
		if err != nil {
			return nil, nil, 0, err
		}
		moves, total, err := s.cluster.Store.StreamPlanMoves(ctx, plan, filter)
		if !errors.Is(err, store.ErrPlanChanged) {
			return plan, moves, total, err
		}
	}
}

// FollowUp returns a plan with how its groups have fared since it was written. That is nil for a plan which is not followed.
func (s Service) FollowUp(ctx context.Context, id int64, filter store.FollowUpFilter) (*reset.Plan, *follow.Report, error) {
	plan, err := s.Get(ctx, id)
	if err != nil || plan.FollowUp == "" {
		return plan, nil, err
	}
	report, err := s.cluster.Store.FollowUp(ctx, id, filter)
	return plan, report, err
}

// Stretches returns a plan with the records that it has skipped or replayed, or would. Only narrows that, unless it is empty.
func (s Service) Stretches(ctx context.Context, id int64, only reset.Effect) (*reset.Plan, []reset.Stretch, error) {
	if only != "" && only != reset.Skipped && only != reset.Replayed {
		return nil, nil, usererr.InField("only", usererr.Invalid.Errorf("Ask for the records that were skipped, or replayed."))
	}
	plan, moves, _, err := s.Moves(ctx, id, store.RowFilter{})
	if err != nil {
		return nil, nil, err
	}
	if plan.State == reset.Unconfirmed {
		return nil, nil, usererr.Conflict.Errorf("Plan %d is unconfirmed, so it is not known which records it has passed over.", id)
	}
	return plan, reset.Stretches(moves, plan.State.Phase(), only), nil
}

// loadPlan reads a plan and its rows, again if the plan was revised between the two reads.
func loadPlan(ctx context.Context, cluster *backend.Cluster, id int64, filter store.RowFilter) (*reset.Plan, []reset.Move, int, error) {
	plan, err := cluster.Store.Plan(ctx, cluster.Name, id)
	for err == nil {
		seen := plan.Revision
		moves, total, movesErr := cluster.Store.PlanMoves(ctx, id, filter)
		if movesErr != nil {
			return nil, nil, 0, movesErr
		}
		plan, err = cluster.Store.Plan(ctx, cluster.Name, id)
		if err == nil && plan.Revision == seen {
			return plan, moves, total, nil
		}
	}
	return nil, nil, 0, err
}

// List lists the plans that the actor is an operator of, newest first.
func (s Service) List(ctx context.Context, filter store.PlanFilter) ([]*reset.Plan, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	filter.Within = s.caller.Rights.Scope(access.Operator)
	return s.cluster.Store.Plans(ctx, s.cluster.Name, filter)
}

// Export returns a plan's targets as a file.
func (s Service) Export(ctx context.Context, id int64, format files.Format, withGroup bool) (files.Download, error) {
	_, moves, _, err := s.StreamMoves(ctx, id, store.RowFilter{})
	if err != nil {
		return files.Download{}, err
	}
	return files.ExportTargets(fmt.Sprint("plan-", id), format, moves, withGroup)
}
