package plans

import (
	"context"
	"io"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const (
	previewLife = 24 * time.Hour
	maxReason   = 2000 // characters
)

// Preview works out what a request would do, and stores that as a new plan. It writes nothing to Kafka.
func (s Service) Preview(ctx context.Context, request *reset.Request) (*reset.Plan, error) {
	plan := &reset.Plan{Cluster: s.cluster.Name, CreatedAt: time.Now()}
	if err := setReason(plan, offsets.Some(request.Reason)); err != nil {
		return nil, err
	}
	return plan, s.preview(ctx, plan, request)
}

// PreviewFile previews a move to the offsets in a file, narrowed by the request's scope.
func (s Service) PreviewFile(ctx context.Context, content io.Reader, request *reset.Request) (*reset.Plan, error) {
	group := ""
	if len(request.Groups) == 1 {
		group = request.Groups[0]
	}
	file, err := s.snapshots().ReadFile(ctx, content, group)
	if err != nil {
		return nil, err
	}
	request.Strategy = reset.ToOffsets{Given: file.Set}
	return s.Preview(ctx, request)
}

// preview stores a plan with the rows that a request comes to now.
func (s Service) preview(ctx context.Context, plan *reset.Plan, request *reset.Request) error {
	draft, err := reset.Preview(ctx, request, loader{s}, s.caller)
	if err != nil {
		return err
	}
	now, moves := draft.State, draft.Moves
	plan.Title, plan.Strategy, plan.Options, plan.UndoOf = draft.Title, request.Strategy.Name(), request.Options, draft.UndoOf
	plan.State, plan.Detail = reset.Previewed, ""
	plan.Actor, plan.Account = s.caller.Actor.Name, s.caller.Actor.AccountID
	// A move that is found after the read began may be one that the preview does not show.
	plan.ClusterID, plan.PreviewedAt, plan.ExpiresAt = now.ClusterID, now.Began, now.Began.Add(previewLife)
	plan.Live, plan.SuggestedMap = false, draft.SuggestedMap
	if plan.DeletesGroups() {
		plan.Notes = slices.Concat(draft.Notes, reset.DeletionNotes(moves))
	} else {
		plan.Notes = slices.Concat(draft.Notes, s.logNotes(ctx, draft), reset.Notes(moves, now), s.expiryNotes(moves, now))
		plan.Disruption = reset.Disrupts(moves, now, s.caller.Rights, s.readRate)
		brokers, secured := s.cluster.Kafka.Bootstrap()
		plan.StateResets = reset.StateResets(moves, now, brokers, secured)
	}
	plan.UpdateSummary(moves, now)
	return s.cluster.Store.SavePlan(ctx, plan, store.PlanChange{Request: request, Moves: moves})
}
