package ops

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"tidemark/internal/auth"
	"tidemark/internal/monitor"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/health"
	"tidemark/store"
)

// SharedGroup is all that a link shows of a group. Frozen links store it, so its JSON must stay readable.
type SharedGroup struct {
	Name       string                       `json:"name"`
	Status     health.Status                `json:"status"`
	Reason     string                       `json:"reason"`
	Lag        offsets.Maybe[int64]         `json:"lag"`
	Complete   bool                         `json:"complete"`
	Age        offsets.Maybe[time.Duration] `json:"age"`
	Estimated  bool                         `json:"estimated"`
	Spark      []offsets.Maybe[int64]       `json:"spark"`
	Topics     []string                     `json:"topics"`
	Partitions []SharedPartition            `json:"partitions"`
}

// SharedPartition is all that a link shows of a group's position.
type SharedPartition struct {
	offsets.Partition
	Committed offsets.Maybe[int64]         `json:"committed"`
	End       offsets.Maybe[int64]         `json:"end"`
	Lag       offsets.Maybe[int64]         `json:"lag"`
	Age       offsets.Maybe[time.Duration] `json:"age"`
	Estimated bool                         `json:"estimated"`
}

func sharedGroup(g *monitor.Group, withPartitions bool) SharedGroup {
	shared := SharedGroup{
		Name: g.Name, Status: g.Status, Reason: g.Reason, Lag: g.Lag, Complete: g.Complete(), Age: g.Age, Estimated: g.Estimated, Spark: g.Spark.Lags(), Topics: g.Topics,
	}
	if !g.Complete() && g.Status == health.Unknown { // the cause may name a broker
		shared.Reason = "Some of its figures are missing or old."
	}
	for i := 0; i < len(g.Positions) && withPartitions; i++ {
		p := g.Positions[i]
		shared.Partitions = append(shared.Partitions, SharedPartition{p.Log.Partition, offsets.OffsetOf(p.Commit), p.Log.End(), p.Lag(), g.AgeAt(i), g.Partitions[i].Estimated()})
	}
	return shared
}

func inScope(view *monitor.View, scope store.ShareScope) []*monitor.Group {
	if scope.Group == "" {
		groups, _ := view.List(monitor.Filter{Search: scope.Search, Show: scope.Show, Limit: len(view.Groups)})
		return groups
	}
	return slices.DeleteFunc([]*monitor.Group{view.Group(scope.Group)}, func(g *monitor.Group) bool { return g == nil })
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
	live   []*monitor.Group
	frozen []SharedGroup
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
		Title: ShareTitle(share), Cluster: share.Cluster, Frozen: share.Frozen, Single: share.Scope.Group != "",
		At: share.CreatedAt, ExpiresAt: share.ExpiresAt, maker: clusters[i].As(auth.Actor{Grants: grants}),
	}
	if s.Single && !s.maker.Rights.OnGroup(access.Viewer, share.Scope.Group) {
		return nil, store.ErrNoShare
	}
	if share.Frozen {
		return s, s.thaw(ctx, share.ID)
	}
	view := s.maker.View()
	s.live, s.At, s.Stale = inScope(view, share.Scope), view.ReadAt, view.Problem != "" || view.ReadAt.IsZero()
	return s, nil
}

func (s *Shared) thaw(ctx context.Context, id int64) error {
	frozen, err := s.maker.store.FrozenShare(ctx, id)
	if err == nil {
		err = json.Unmarshal(frozen, &s.frozen)
	}
	s.frozen = slices.DeleteFunc(s.frozen, func(g SharedGroup) bool {
		rights := s.maker.Rights
		hidden := func(topic string) bool { return !rights.On(access.Viewer, g.Name, topic) }
		return !rights.OnWholeGroup(access.Viewer, g.Name) && (len(g.Topics) == 0 || slices.ContainsFunc(g.Topics, hidden))
	})
	return err
}

// Groups lists the groups, worst first, without their partitions.
func (s *Shared) Groups() []SharedGroup {
	groups := slices.Clone(s.frozen)
	for _, g := range s.live {
		groups = append(groups, sharedGroup(g, false))
	}
	return groups
}

// Group returns one of the groups with its partitions. A link to one group takes no notice of the name.
func (s *Shared) Group(name string) (*SharedGroup, error) {
	if i := slices.IndexFunc(s.frozen, func(g SharedGroup) bool { return s.Single || g.Name == name }); i >= 0 {
		return &s.frozen[i], nil
	}
	if i := slices.IndexFunc(s.live, func(g *monitor.Group) bool { return s.Single || g.Name == name }); i >= 0 {
		return new(sharedGroup(s.live[i], true)), nil
	}
	return nil, usererr.NotFound.Errorf("This link shows no such group at the moment.")
}

// Chart draws one of the groups. A frozen link's chart ends at its moment. The marks say only what kind of change each was.
func (s *Shared) Chart(ctx context.Context, q *monitor.ChartQuery) (Chart, error) {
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
