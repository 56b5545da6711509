package handlers

import (
	"cmp"
	"slices"

	"github.com/labstack/echo/v4"

	"tidemark/internal/monitor"
	"tidemark/offsets"
	"tidemark/store"
	"tidemark/web"
)

func groupFilterOf(c echo.Context) monitor.Filter {
	return monitor.Filter{Search: c.QueryParam("q"), Show: c.QueryParam("show"), Order: monitor.Order(c.QueryParam("sort")), Reverse: c.QueryParam("reverse") != ""}
}

func (s *server) groups(c echo.Context) error {
	paging, filter, view := pagingOf(c, listSize), groupFilterOf(c), s.Cluster.View()
	filter.Skip, filter.Limit = paging.Skip(), paging.Size
	var groups []*monitor.Group
	groups, paging.Total = view.List(filter)
	return render(c, web.GroupsPage(view, filter, groups, paging))
}

func (s *server) group(c echo.Context) error {
	ctx := c.Request().Context()
	g, err := s.Cluster.Group(ctx, c.QueryParam("name"))
	if err != nil {
		return err
	}
	quiet, err := s.Cluster.Quiet(ctx, g)
	if err != nil {
		return err
	}
	detail := web.GroupDetail{Group: g, Paging: pagingOf(c, rowsSize), Committing: quiet > 0}
	detail.Plans, err = s.Cluster.Plans(ctx, store.PlanFilter{Group: offsets.Some(g.Name), Submitted: true, Cursor: store.Cursor{Limit: 5}})
	if err != nil && !offsets.Invalid.Is(err) { // a name that PostgreSQL cannot hold has no plans
		return err
	}
	positions := g.Positions
	if c.QueryParam("sort") == "lag" {
		positions = slices.SortedStableFunc(slices.Values(positions), func(a, b offsets.Position) int { return cmp.Compare(b.Lag().Value, a.Lag().Value) })
	}
	detail.Rows, detail.Paging.Total = web.Cut(positions, detail.Paging), len(positions)
	return render(c, web.GroupPage(detail))
}
