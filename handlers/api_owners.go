package handlers

import (
	"context"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/offsets/owner"
)

func wireOwner(o owner.Counted) api.Owner {
	return api.Owner{
		ID: o.ID, Declared: o.Declared, Matches: o.Matches,
		Groups: o.Groups, Team: o.Team, Runbook: o.Runbook, Destination: o.Destination, Ignore: o.Ignore,
	}
}

func (s *server) apiOwners(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Owner], error) {
	owners, err := svc.Alerts().Owners(ctx)
	return &reply[[]api.Owner]{each(owners, wireOwner)}, err
}

func saveOwner(ctx context.Context, svc *cluster.Services, id int64, in api.NewOwner) (*reply[api.Owner], error) {
	saved, err := svc.Alerts().SaveOwner(ctx, owner.Assignment{
		ID: id, Groups: in.Groups, Team: in.Team, Runbook: in.Runbook, Destination: in.Destination, Ignore: in.Ignore,
	})
	return &reply[api.Owner]{wireOwner(saved)}, err
}

func (s *server) apiSetOwner(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewOwner }) (*reply[api.Owner], error) {
	return saveOwner(ctx, svc, 0, in.Body)
}

func (s *server) apiReplaceOwner(ctx context.Context, svc *cluster.Services, in *struct {
	ExistingID
	Body api.NewOwner
}) (*reply[api.Owner], error) {
	return saveOwner(ctx, svc, in.ID, in.Body)
}

func (s *server) apiDeleteOwner(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Alerts().DeleteOwner(ctx, in.ID)
}
