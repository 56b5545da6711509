package handlers

import (
	"context"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/usererr"
	"tidemark/offsets/follow"
	"tidemark/store"
)

func (s *server) apiFollowUp(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Window
	Group string `query:"group" doc:"Only this group."`
}) (*reply[api.FollowUp], error) {
	plan, report, err := svc.Plans().FollowUp(ctx, in.ID, store.FollowUpFilter{Group: in.Group, Skip: in.Skip, Limit: in.Limit})
	if err != nil {
		return nil, err
	}
	if report == nil {
		return nil, usererr.Conflict.Errorf("Plan %d is not followed, since it is not known to have moved an offset. Its state is %s.",
			plan.ID, plan.State)
	}
	now := time.Now().UTC()
	groups := each(report.Groups, func(g *follow.MovedGroup) api.FollowedGroup {
		replay := g.Replay(now)
		wire := api.FollowedGroup{MovedGroup: *g, ReplaySize: replay.Size, Replayed: replay.Done}
		if replay.Left.Value > 0 {
			wire.ReplayEndsAt = new(now.Add(replay.Left.Value))
		}
		return wire
	})
	return &reply[api.FollowUp]{api.FollowUp{
		Plan: plan.ID, Outcome: report.Outcome(), Detail: report.Sentence(now), Groups: groups, Total: report.Total(),
	}}, nil
}
