package handlers

import (
	"context"
	"crypto/rand"

	"tidemark/internal/api"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	"tidemark/internal/shares"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/leader"
	"tidemark/offsets/overview"
	"tidemark/offsets/sharing"
)

func (s *server) apiClusters(ctx context.Context, _ *cluster.Services, _ *struct{}) (*reply[[]api.Cluster], error) {
	return &reply[[]api.Cluster]{each(callerOf(ctx).visible, func(svc *cluster.Services) api.Cluster {
		view, policy := svc.Groups().View(), svc.Policy()
		return api.Cluster{
			Name: svc.Cluster, ReadOnly: policy.ReadOnly, SecondApprover: policy.SecondApprover, Sandbox: policy.Sandbox,
			NoLiveMoves: policy.NoLiveMoves, Events: wireEvents(view), Background: wireBackground(svc.Leader()),
			Groups: len(view.Groups), ReadAt: nonZero(view.ReadAt.UTC()), Problem: human.Error(view.Err),
		}
	})}, nil
}

func wireBackground(status leader.Status) *api.Background {
	if !status.Known {
		return nil
	}
	return &api.Background{
		HasLeader: !status.Leaderless, HistoryStalled: status.Stalled, HistoryEndsAt: nonZero(status.WrittenAt.UTC()),
		Problem: status.Problem(),
	}
}

func wireEvents(view *overview.View) api.Events {
	log := &view.CommitLog
	if !log.Followed() {
		return api.Events{Basis: audit.TimedReads, Problem: log.Problem}
	}
	events := api.Events{
		Basis: audit.CommitLog, Since: new(log.Since.UTC()), ReadAt: new(log.ReadAt().UTC()), Behind: log.Behind, Unknown: log.Unknown,
	}
	if log.Late(view.Interval) {
		events.Problem = log.Lateness()
	}
	return events
}

func wireShare(share *sharing.Link) api.Share {
	return api.Share{
		ID: share.ID, Cluster: share.Cluster, Title: share.Title(), Frozen: share.Frozen, Actor: share.Actor,
		CreatedAt: share.CreatedAt.UTC(), ExpiresAt: share.ExpiresAt.UTC(),
	}
}

func (s *server) apiShare(ctx context.Context, svc *cluster.Services, in *struct{ Body api.ShareRequest }) (*reply[api.Share], error) {
	scope, secret := sharing.Scope{Group: in.Body.Group, Search: in.Body.Search, Show: in.Body.Show, Team: in.Body.Team}, rand.Text()
	made, err := share(ctx, svc, shares.Request{Scope: scope, Frozen: in.Body.Frozen, Secret: secret}, in.Body.Expires)
	if err != nil {
		return nil, err
	}
	answer := wireShare(made)
	answer.URL = shareLink(callerOf(ctx).origin, secret)
	return &reply[api.Share]{answer}, nil
}

func (s *server) apiShares(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Share], error) {
	shares, err := svc.Shares().List(ctx)
	return &reply[[]api.Share]{each(shares, wireShare)}, err
}

func (s *server) apiRevoke(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Shares().Revoke(ctx, in.ID)
}

func wireAccount(a *access.Account) api.Account {
	return api.Account{
		ID: a.ID, Name: a.Name, Grants: append(access.Grants{}, a.Grants...), Disabled: a.Disabled, SingleSignOn: a.Subject != "",
	}
}

// accountReply answers with an account, and with the link that has a secret, if one was made.
func accountReply(ctx context.Context, secret string) func(*access.Account, error) (*reply[api.Account], error) {
	return func(account *access.Account, err error) (*reply[api.Account], error) {
		if err != nil {
			return nil, err
		}
		answer := wireAccount(account)
		answer.Link, answer.Warnings = welcomeLink(callerOf(ctx).origin, secret), grantWarnings(ctx, account.Grants)
		return &reply[api.Account]{answer}, nil
	}
}

func (s *server) apiAccounts(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Account], error) {
	accounts, err := s.auth.Accounts(ctx, svc.Actor)
	return &reply[[]api.Account]{each(accounts, wireAccount)}, err
}

func (s *server) apiInvite(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewAccount }) (*reply[api.Account], error) {
	secret := rand.Text()
	return accountReply(ctx, secret)(s.auth.Invite(ctx, svc.Actor, in.Body.Name, in.Body.Grants, secret))
}

func (s *server) apiChangeAccount(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Body api.AccountChange
}) (*reply[api.Account], error) {
	change := auth.Change{Grants: in.Body.Grants, Disabled: in.Body.Disabled}
	if in.Body.NewLink {
		change.LinkSecret = rand.Text()
	}
	return accountReply(ctx, change.LinkSecret)(s.auth.ChangeAccount(ctx, svc.Actor, in.ID, change))
}
