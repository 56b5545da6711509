package ops

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"tidemark/internal/auth"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
	"tidemark/offsets/sharing"
	"tidemark/store"
)

func inScope(view *overview.View, scope sharing.Scope) []*overview.Group {
	if scope.Group == "" {
		groups, _ := view.List(overview.Filter{Search: scope.Search, Show: scope.Show, Limit: len(view.Groups)})
		return groups
	}
	return slices.DeleteFunc([]*overview.Group{view.Group(scope.Group)}, func(g *overview.Group) bool { return g == nil })
}

// Shared is what a link shows: its scope, as far as its maker may see that now. It never asks Kafka.
type Shared struct {
	Title     string
	Cluster   string
	Frozen    bool
	Single    bool      // it is a link to one group
	At        time.Time // of the figures
	Stale     bool      // Kafka does not answer
	ExpiresAt time.Time

	maker  *Desk
	live   []*overview.Group
	frozen []sharing.Group
}

// OpenShare finds the link with a secret, on any of some clusters that share a database.
func OpenShare(ctx context.Context, clusters []*Cluster, secret string) (*Shared, error) {
	db := clusters[0].store
	share, err := db.ShareBySecret(ctx, auth.Digest(secret))
	if err != nil {
		return nil, err
	}
	grants, err := db.GrantsOf(ctx, share.Account)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(clusters, func(c *Cluster) bool { return c.Name == share.Cluster })
	if i < 0 || !grants.On(share.Cluster).Somewhere(access.Viewer) {
		return nil, store.ErrNoShare
	}
	s := &Shared{
		Title: share.Title(), Cluster: share.Cluster, Frozen: share.Frozen, Single: share.Scope.Group != "",
		At: share.CreatedAt, ExpiresAt: share.ExpiresAt, maker: clusters[i].As(access.Actor{Grants: grants}),
	}
	if s.Single && !s.maker.Rights.OnGroup(access.Viewer, share.Scope.Group) {
		return nil, store.ErrNoShare
	}
	if share.Frozen {
		return s, s.thaw(ctx, share.ID)
	}
	view := s.maker.View()
	s.live, s.At, s.Stale = inScope(view, share.Scope), view.ReadAt, view.Err != nil || view.ReadAt.IsZero()
	return s, nil
}

func (s *Shared) thaw(ctx context.Context, id int64) error {
	frozen, err := s.maker.store.FrozenShare(ctx, id)
	if err == nil {
		err = json.Unmarshal(frozen, &s.frozen)
	}
	s.frozen = slices.DeleteFunc(s.frozen, func(g sharing.Group) bool {
		rights := s.maker.Rights
		hidden := func(topic string) bool { return !rights.On(access.Viewer, g.Name, topic) }
		return !rights.OnWholeGroup(access.Viewer, g.Name) && (len(g.Topics) == 0 || slices.ContainsFunc(g.Topics, hidden))
	})
	return err
}

// Groups lists the groups, worst first, without their partitions.
func (s *Shared) Groups() []sharing.Group {
	groups := slices.Clone(s.frozen)
	for _, g := range s.live {
		groups = append(groups, sharing.GroupOf(g, false))
	}
	return groups
}

// Group returns one of the groups with its partitions. A link to one group takes no notice of the name.
func (s *Shared) Group(name string) (*sharing.Group, error) {
	if i := slices.IndexFunc(s.frozen, func(g sharing.Group) bool { return s.Single || g.Name == name }); i >= 0 {
		return &s.frozen[i], nil
	}
	if i := slices.IndexFunc(s.live, func(g *overview.Group) bool { return s.Single || g.Name == name }); i >= 0 {
		return new(sharing.GroupOf(s.live[i], true)), nil
	}
	return nil, usererr.NotFound.Errorf("This link shows no such group at the moment.")
}

// Chart draws one of the groups. A frozen link's chart ends at its moment. The marks say only what kind of change each was.
func (s *Shared) Chart(ctx context.Context, q *history.ChartQuery) (Chart, error) {
	g, err := s.Group(q.Group)
	if err != nil {
		return Chart{}, err
	}
	if q.Group = g.Name; s.Frozen && q.To.After(s.At) {
		q.From, q.To = q.From.Add(s.At.Sub(q.To)), s.At
	}
	chart, err := s.maker.Chart(ctx, *q)
	for i, mark := range chart.Marks {
		chart.Marks[i] = &audit.Entry{Time: mark.Time, Action: mark.Action, Subject: "Moved by a plan"}
		if mark.IsEvent() {
			chart.Marks[i].Subject = "Changed outside Tidemark"
		}
	}
	return chart, err
}
