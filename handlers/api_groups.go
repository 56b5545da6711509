package handlers

import (
	"cmp"
	"context"
	"math"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// GroupFilter narrows and orders groups.
type GroupFilter struct {
	Search  string `query:"q" doc:"Words that must all occur in the group's name or topics."`
	Show    string `query:"show" enum:"attention,running,stopped,lagging,abandoned"`
	Team    string `query:"team" doc:"That owns the groups, or - for none."`
	Sort    string `query:"sort" default:"name" enum:"name,status,lag,behind,state,type,members"`
	Reverse bool   `query:"reverse"`
}

func (f GroupFilter) filter(w Window) overview.Filter {
	return overview.Filter{
		Search: f.Search, Show: f.Show, Team: f.Team, Order: overview.Order(f.Sort), Reverse: f.Reverse, Skip: w.Skip, Limit: w.Limit,
	}
}

func (s *server) apiGroups(ctx context.Context, svc *cluster.Services, in *struct {
	GroupFilter
	StreamWindow
	Partitions  bool `query:"partitions" doc:"Include each group's partitions."`
	AllClusters bool `query:"all_clusters" doc:"List the groups of every cluster that the caller may see."`
}) (*streamed[api.Groups], error) {
	if _, err := svc.Groups().LoadedView(); err != nil && !in.AllClusters {
		return nil, err
	}
	span := spanOf(ctx, in.AllClusters)
	groups, total := span.List(in.filter(Window{Skip: in.Skip, Limit: cmp.Or(in.Limit, math.MaxInt32-in.Skip)}))
	list := api.Groups{Items: []api.Group{}, Total: total, ReadAt: span.ReadAt().UTC(), Problems: span.Problems()}
	return streamList(list, "items", offsets.StreamOf(groups), func(g *overview.ClusterGroup, b []byte) []byte {
		group := wireGroup(g.Group, in.Partitions)
		if in.AllClusters {
			group.Cluster = g.Cluster
		}
		return group.AppendJSON(b)
	}), nil
}

func (s *server) apiGroup(ctx context.Context, svc *cluster.Services, in *struct {
	Name string `query:"name" required:"true"`
	At   string `query:"at" doc:"A past time, or a while ago like 2h. Without it, the group is read afresh."`
}) (*reply[api.Group], error) {
	at, err := utcTime("at", in.At)
	if err != nil {
		return nil, err
	}
	if at.IsZero() {
		g, err := svc.Groups().Get(ctx, in.Name)
		if err != nil {
			return nil, usererr.InField("name", err)
		}
		activity, err := svc.Groups().Activity(ctx, g)
		group := wireGroup(g, true)
		group.Warning = activity.Churn
		for i, p := range g.Positions {
			group.Partitions[i].CommittedAt = nonZero(activity.Times.On(p.Log.Partition).UTC())
		}
		return &reply[api.Group]{group}, err
	}
	past, err := svc.Groups().At(ctx, in.Name, at)
	if err != nil {
		return nil, usererr.InField("at", err)
	}
	group := wireGroup(&overview.Group{Health: *past}, true)
	group.Members = nil
	return &reply[api.Group]{group}, nil
}

func (s *server) apiLagSheet(ctx context.Context, svc *cluster.Services, in *struct {
	GroupFilter
	Group string `query:"group" doc:"Just this group, read afresh."`
}) (*huma.StreamResponse, error) {
	return fileResponse(svc.Groups().ExportLag(ctx, named(in.Group), in.filter(Window{})))
}

// named is a name that may have been left out.
func named(name string) offsets.Maybe[string] {
	return offsets.Maybe[string]{Value: name, Known: name != ""}
}
