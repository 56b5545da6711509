package handlers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/store"
	"tidemark/web"
)

func groupFilterOf(c echo.Context) overview.Filter {
	return overview.Filter{
		Search: c.QueryParam("q"), Show: c.QueryParam("show"), Team: c.QueryParam("team"),
		Order: overview.Order(c.QueryParam("sort")), Reverse: c.QueryParam("reverse") != "",
	}
}

// spanOf returns the view of the request's cluster, or those of all that the caller may see.
func spanOf(ctx context.Context, allClusters bool) overview.Span {
	clusters := clusterList{callerOf(ctx).services}
	if allClusters {
		clusters = callerOf(ctx).visible
	}
	return each(clusters, func(svc *cluster.Services) overview.ClusterView {
		return overview.ClusterView{Cluster: svc.Cluster, View: svc.Groups().View()}
	})
}

func (s *server) groups(c echo.Context) error {
	paging, filter := pagingOf(c, listSize), groupFilterOf(c)
	filter.Skip, filter.Limit = paging.Skip(), paging.Size
	span := spanOf(c.Request().Context(), c.QueryParam("all_clusters") != "")
	list := web.GroupList{Span: span, Filter: filter, Paging: paging, Cache: s.rows}
	list.Rows, list.Paging.Total = span.List(filter)
	if len(list.Rows) == 0 && filter.Search != "" && len(span) == 1 {
		// the list does without
		list.Gone, _, _ = servicesOf(c).Groups().ListGone(c.Request().Context(), store.RowFilter{Search: filter.Search, Limit: 5})
	}
	return render(c, web.GroupsPage(list))
}

func (s *server) group(c echo.Context) error {
	ctx, name := c.Request().Context(), c.QueryParam("name")
	g, err := servicesOf(c).Groups().Get(ctx, name)
	if usererr.NotFound.Is(err) || err == nil && servicesOf(c).Groups().Vanished(ctx, &g.Group) {
		return s.goneGroup(c, name)
	} else if err != nil {
		return err
	}
	detail := web.GroupDetail{Group: g, Rows: positionRows(c, &g.Health)}
	if offsets.CheckGroupName(name) != nil { // a name that PostgreSQL cannot hold has no plans and no history
		return render(c, web.GroupPage(detail))
	}
	detail.Plans, err = servicesOf(c).Plans().List(ctx, store.PlanFilter{
		Group: offsets.Some(name), Submitted: true, Limit: 5,
	})
	if err != nil && !usererr.Forbidden.Is(err) {
		return err
	}
	if detail.Activity, err = servicesOf(c).Groups().Activity(ctx, g); err != nil {
		return err
	}
	if detail.FollowUps, err = followUpsOf(c, name, detail.Plans); err != nil {
		return err
	}
	if detail.Events, err = s.latestEvents(c, name); err != nil {
		return err
	}
	return render(c, web.GroupPage(detail))
}

// followUpShownFor is how long a group's page goes on showing how it fared after its latest plan.
const followUpShownFor = time.Hour

// followUpsOf returns how a group fares after those of its plans that are still followed, and after the latest for a while longer.
func followUpsOf(c echo.Context, group string, plans []*reset.Plan) (all []web.GroupFollowUp, err error) {
	for i, plan := range plans {
		if plan.FollowUp == "" || plan.FollowUp != reset.Following && i > 0 {
			continue
		}
		_, report, err := servicesOf(c).Plans().FollowUp(c.Request().Context(), plan.ID, store.FollowUpFilter{Group: group, Limit: 1})
		if err != nil {
			return nil, err
		}
		for _, g := range report.Groups {
			if g.Outcome == reset.Following || i == 0 && time.Since(g.EndedAt) < followUpShownFor {
				all = append(all, web.GroupFollowUp{Plan: plan, Group: g})
			}
		}
	}
	return all, nil
}

func (s *server) latestEvents(c echo.Context, group string) ([]*audit.Entry, error) {
	return servicesOf(c).AuditLog().List(c.Request().Context(), store.AuditFilter{
		Group: group, Only: store.Events, Limit: 5,
	})
}

// positionRows picks the page of a group's positions that the URL asks for.
func positionRows(c echo.Context, g *health.Health) web.PositionRows {
	order := make([]int, len(g.Positions))
	for i := range order {
		order[i] = i
	}
	if c.QueryParam("sort") == "lag" {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(g.Positions[b].Lag().Value, g.Positions[a].Lag().Value) })
	}
	paging := pagingOf(c, rowsSize)
	paging.Total = len(order)
	return web.PositionRows{Indexes: web.Cut(order, paging), Paging: paging}
}
