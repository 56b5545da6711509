package shares

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"tidemark/internal/auth"
	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/sharing"
)

// How long a link lasts.
const (
	DefaultLife = 7 * 24 * time.Hour
	maxLife     = 365 * 24 * time.Hour
)

// maxFrozenPartitions is the most partitions that a frozen link holds.
const maxFrozenPartitions = 50_000

// Request asks for a link that works with no account.
type Request struct {
	sharing.Scope
	Frozen bool
	Life   time.Duration
	Secret string // which is stored only as a hash
}

// Create makes a link. It lasts no longer than the token that makes it.
func (s Service) Create(ctx context.Context, r Request) (*sharing.Link, error) {
	switch {
	case r.Life < time.Second || r.Life > maxLife:
		return nil, usererr.InField("expires", usererr.Invalid.Errorf("A link lasts from a second up to a year."))
	case r.Group != "" && r.Search+r.Show+r.Team != "":
		return nil, usererr.InField("group", usererr.Invalid.Errorf("Share a group or a filter, not both."))
	case !slices.Contains([]string{"", "attention", "running", "stopped", "lagging", "abandoned"}, r.Show):
		return nil, usererr.InField("show", usererr.Invalid.Errorf("Show attention, running, stopped, lagging or abandoned."))
	}
	filterErr := cmp.Or(parse.CheckText("filter", r.Search, 500), parse.CheckText("team", r.Team, 100))
	if err := cmp.Or(s.caller.Need(access.Viewer), offsets.CheckGroupName(r.Group), filterErr); err != nil {
		return nil, err
	}
	frozen, err := s.freeze(ctx, r)
	if err != nil {
		return nil, err
	}
	actor := s.caller.Actor
	share := &sharing.Link{
		Cluster: s.cluster.Name, Account: actor.AccountID, Actor: actor.Name,
		Scope: r.Scope, Frozen: r.Frozen, ExpiresAt: time.Now().Add(r.Life),
	}
	if actor.Limited() || actor.Expiring() {
		share.Token = actor.Token.ID
	}
	if actor.Token.Expired(share.ExpiresAt) {
		share.ExpiresAt = *actor.Token.ExpiresAt
	}
	entry := s.caller.AuditEntry("share.created", share.Title(), "It expires at "+human.Time(share.ExpiresAt)+".")
	return share, s.cluster.Store.CreateShare(ctx, share, auth.Digest(r.Secret), frozen, entry)
}

// freeze checks that there is something to share, and returns it if the link is to be frozen.
func (s Service) freeze(ctx context.Context, r Request) (json.RawMessage, error) {
	view, err := s.groups().LoadedView()
	if err != nil {
		return nil, err
	}
	groups := inScope(view, r.Scope)
	if r.Group != "" {
		g, err := s.groups().Get(ctx, r.Group)
		if err != nil {
			return nil, usererr.InField("group", err)
		}
		groups = append(groups[:0:0], g)
	}
	if !r.Frozen {
		return nil, nil
	}
	shared, size := make([]sharing.Group, len(groups)), 0
	for i, g := range groups {
		size += len(g.Positions)
		if size > maxFrozenPartitions {
			return nil, usererr.Invalid.Errorf(
				"A frozen link holds up to %s partitions. Narrow the filter.", human.Number(maxFrozenPartitions),
			)
		}
		shared[i] = sharing.GroupOf(g, true)
	}
	return json.Marshal(shared)
}

// List lists the actor's links or, for an admin, everybody's. Those of a token with limits are the ones that it made.
func (s Service) List(ctx context.Context) ([]*sharing.Link, error) {
	actor, isAdmin := s.caller.Actor, s.caller.Rights.Somewhere(access.Admin)
	links, err := s.cluster.Store.Shares(ctx, s.cluster.Name, offsets.Maybe[int64]{Value: actor.AccountID, Known: !isAdmin})
	if actor.Limited() && !isAdmin {
		links = slices.DeleteFunc(links, func(link *sharing.Link) bool { return link.Token != actor.Token.ID })
	}
	return links, err
}

// Revoke ends one of those links.
func (s Service) Revoke(ctx context.Context, id int64) error {
	shares, err := s.List(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(shares, func(s *sharing.Link) bool { return s.ID == id })
	if i < 0 {
		return usererr.NotFound.Errorf("You have no link %d.", id)
	}
	return s.cluster.Store.DeleteShare(ctx, id, s.caller.AuditEntry(
		"share.revoked", shares[i].Title(), "It was made by "+shares[i].Actor+".",
	))
}
