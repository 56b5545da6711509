package handlers

import (
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// GroupFilter narrows and orders groups.
type GroupFilter struct {
	Search  string `query:"q" doc:"Words that must all occur in the group's name or topics."`
	Show    string `query:"show" enum:"attention,running,stopped,lagging"`
	Sort    string `query:"sort" default:"name" enum:"name,status,lag,behind,state,type,members"`
	Reverse bool   `query:"reverse"`
}

func (f GroupFilter) filter(w Window) overview.Filter {
	return overview.Filter{Search: f.Search, Show: f.Show, Order: overview.Order(f.Sort), Reverse: f.Reverse, Skip: w.Skip, Limit: w.Limit}
}

func (s *server) apiGroups(_ context.Context, svc *cluster.Services, in *struct {
	GroupFilter
	Window
	Partitions bool `query:"partitions" doc:"Include each group's partitions."`
}) (*reply[api.Groups], error) {
	view, err := svc.Groups().LoadedView()
	if err != nil {
		return nil, err
	}
	groups, total := view.List(in.filter(in.Window))
	list := api.Groups{Total: total, ReadAt: view.ReadAt.UTC(), Problems: human.Errors(slices.Concat(view.Gaps, view.SourceErrors))}
	if view.Err != nil {
		list.Problems = append(list.Problems, view.Err.Error())
	}
	list.Items = each(groups, func(g *overview.Group) api.Group { return wireGroup(g, in.Partitions) })
	return &reply[api.Groups]{list}, nil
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
