package handlers

import (
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/groups"
	"tidemark/internal/parse"
	"tidemark/internal/snapshots"
	"tidemark/internal/usererr"
	"tidemark/offsets/history"
	"tidemark/offsets/reset"
	"tidemark/web"
)

func (s *server) chart(c echo.Context) error {
	return sendChart(c, func(ctx context.Context, q *history.ChartQuery) (groups.Chart, error) {
		return servicesOf(c).Groups().Chart(ctx, *q)
	})
}

// sendChart answers the script that draws a group's chart.
func sendChart(c echo.Context, draw func(context.Context, *history.ChartQuery) (groups.Chart, error)) error {
	topic, partition, _ := strings.Cut(c.QueryParam("of"), "/")
	q, err := ChartFilter{
		Name: c.QueryParam("name"), Topic: topic, Partition: partition,
		Range: c.QueryParam("range"), From: c.QueryParam("from"), To: c.QueryParam("to"),
	}.query()
	var chart groups.Chart
	if err == nil {
		chart, err = draw(c.Request().Context(), &q)
	}
	if err != nil {
		status, cause := classifyError(c.Request().Context(), c.Path(), err)
		return c.JSON(status, apiError(status, cause))
	}
	return c.JSON(http.StatusOK, wireHistory(q, chart))
}

func (s *server) groupAtDetail(c echo.Context) (d web.GroupAtDetail, err error) {
	d.Name = c.QueryParam("name")
	d.Asked, err = timeField(c, "time")
	if err != nil || d.Asked.IsZero() {
		return d, err
	}
	past, err := servicesOf(c).Groups().OffsetsAt(c.Request().Context(), []string{d.Name}, d.Asked)
	if err != nil {
		return d, err
	}
	d.Then, d.MetadataCut = past.Groups[0], past.MetadataCut[d.Name]
	d.Rows, d.Now = positionRows(c, d.Then), servicesOf(c).Groups().View().Group(d.Name)
	return d, nil
}

func (s *server) groupAt(c echo.Context) error {
	d, err := s.groupAtDetail(c)
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.GroupAtPage(d, form) })
	}
	form := web.Form{Values: maps.Clone(c.QueryParams())}
	if zone, err := zoneOf(c); err == nil && !d.Asked.IsZero() { // a link gives the moment in UTC
		form.Set("time", parse.FormatTime(d.Asked.In(zone)))
	}
	return render(c, web.GroupAtPage(d, form))
}

// actOnGroupAt saves a group's past offsets, or previews going back to them.
func (s *server) actOnGroupAt(c echo.Context) error {
	at, err := timeField(c, "time")
	groups := []string{c.QueryParam("name")}
	switch {
	case err != nil:
		return err
	case at.IsZero():
		return usererr.Invalid.Errorf("Give a date and time.")
	case c.FormValue("do") != "snapshot":
		return s.showPreview(c, &reset.Request{Strategy: reset.AsOf{Time: at}, Groups: groups})
	}
	snap, err := servicesOf(c).Snapshots().Take(c.Request().Context(), snapshots.Request{Groups: groups, At: at})
	if err != nil {
		return err
	}
	return redirect(c, web.SnapshotLink(snap.ID))
}

func (s *server) goneGroups(c echo.Context) error {
	filter, paging := sliceOf(c)
	groups, total, err := servicesOf(c).Groups().ListGone(c.Request().Context(), filter)
	paging.Total = total
	if err != nil {
		return err
	}
	return render(c, web.GoneGroupsPage(groups, paging))
}

func (s *server) goneGroup(c echo.Context, name string) error {
	events, err := s.latestEvents(c, name)
	if err != nil {
		return err
	}
	gone, err := servicesOf(c).Groups().Gone(c.Request().Context(), name)
	if err != nil && (len(events) == 0 || !usererr.NotFound.Is(err)) { // its events outlive its history
		return err
	}
	cut, err := servicesOf(c).Groups().HistoryCut(c.Request().Context(), name)
	if err != nil {
		return err
	}
	return render(c, web.GoneGroupPage(name, gone, cut, events))
}
