package shares

import (
	"context"
	"encoding/json"
	"slices"

	"tidemark/internal/auth"
	"tidemark/internal/backend"
	"tidemark/internal/groups"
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
		groups, _ := view.List(overview.Filter{Search: scope.Search, Show: scope.Show, Team: scope.Team, Limit: len(view.Groups)})
		return groups
	}
	return slices.DeleteFunc([]*overview.Group{view.Group(scope.Group)}, func(g *overview.Group) bool { return g == nil })
}

// Opened is what a link shows: its scope, as far as its maker may see that now. It never asks Kafka.
type Opened struct {
	sharing.Page

	maker  Service
	live   []*overview.Group
	frozen []sharing.Group
}

// Open finds the link with a secret, on any of some clusters that share a database.
func Open(ctx context.Context, clusters []*backend.Cluster, secret string) (*Opened, error) {
	db := clusters[0].Store
	link, err := db.ShareBySecret(ctx, auth.Digest(secret))
	if err != nil {
		return nil, err
	}
	grants, err := db.GrantsThrough(ctx, link.Account, link.Token)
	if err != nil {
		return nil, err
	}
	maker, group := access.Actor{Grants: grants}.On(link.Cluster), link.Scope.Group
	i := slices.IndexFunc(clusters, func(c *backend.Cluster) bool { return c.Name == link.Cluster })
	makerMaySee := maker.Need(access.Viewer) == nil && (group == "" || maker.Rights.OnGroup(access.Viewer, group))
	if i < 0 || !makerMaySee {
		return nil, store.ErrNoShare
	}
	o := &Opened{
		Title: link.Title(), Cluster: link.Cluster, Frozen: link.Frozen, Single: group != "", At: link.CreatedAt, ExpiresAt: link.ExpiresAt,
		maker: New(clusters[i], maker),
	}
	if link.Frozen {
		return o, o.loadFrozen(ctx, link.ID)
	}
	view := o.maker.groups().View()
	o.live, o.At, o.Stale = inScope(view, link.Scope), view.ReadAt, !view.Current()
	return o, nil
}

// loadFrozen loads what was stored with the link, without the groups that its maker may no longer see all of.
func (o *Opened) loadFrozen(ctx context.Context, id int64) error {
	frozen, err := o.maker.cluster.Store.FrozenShare(ctx, id)
	if err == nil {
		err = json.Unmarshal(frozen, &o.frozen)
	}
	o.frozen = slices.DeleteFunc(o.frozen, func(g sharing.Group) bool {
		rights := o.maker.caller.Rights
		hidden := func(topic string) bool { return !rights.On(access.Viewer, g.Name, topic) }
		return !rights.OnWholeGroup(access.Viewer, g.Name) && (len(g.Topics) == 0 || slices.ContainsFunc(g.Topics, hidden))
	})
	return err
}

// Groups lists the groups, worst first, without their partitions.
func (o *Opened) Groups() []sharing.Group {
	groups := slices.Clone(o.frozen)
	for _, g := range o.live {
		groups = append(groups, sharing.GroupOf(g, false))
	}
	return groups
}

// Group returns one of the groups with its partitions. A link to one group takes no notice of the name.
func (o *Opened) Group(name string) (*sharing.Group, error) {
	if i := slices.IndexFunc(o.frozen, func(g sharing.Group) bool { return o.Single || g.Name == name }); i >= 0 {
		return &o.frozen[i], nil
	}
	if i := slices.IndexFunc(o.live, func(g *overview.Group) bool { return o.Single || g.Name == name }); i >= 0 {
		return new(sharing.GroupOf(o.live[i], true)), nil
	}
	return nil, usererr.NotFound.Errorf("This link shows no such group at the moment.")
}

// Chart draws one of the groups. A frozen link's chart ends at its moment. The marks say only what kind of change each was.
func (o *Opened) Chart(ctx context.Context, q *history.ChartQuery) (groups.Chart, error) {
	g, err := o.Group(q.Group)
	if err != nil {
		return groups.Chart{}, err
	}
	q.Group = g.Name
	if o.Frozen && q.To.After(o.At) {
		q.From, q.To = q.From.Add(o.At.Sub(q.To)), o.At
	}
	chart, err := o.maker.groups().Chart(ctx, *q)
	chart.Rebalances = nil // which name members
	for i, mark := range chart.Marks {
		chart.Marks[i] = &audit.Entry{Time: mark.Time, Action: mark.Action, Subject: "Moved by a plan"}
		if mark.IsEvent() {
			chart.Marks[i].Subject = "Changed outside Tidemark"
		}
	}
	return chart, err
}
