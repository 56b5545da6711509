package handlers

import (
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/store"
	"tidemark/web"
)

func (s *server) deleteGroupsForm(c echo.Context) error {
	ticked := c.QueryParams()["group"]
	values := url.Values{"name": ticked, "match": {c.QueryParam("match")}, "idle": {c.QueryParam("idle")}}
	return render(c, web.DeleteGroupsPage(ticked, web.Form{Values: values}))
}

func (s *server) deleteGroups(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	request := &reset.Request{Groups: form["name"]}
	request.Strategy, err = reset.DefinitionOf(reset.DeleteGroups{}.Name()).Parse(reset.Argument{
		Match: access.ParsePatterns(form.Get("match")), Idle: strings.TrimSpace(form.Get("idle")),
	})
	if err == nil {
		err = s.showPreview(c, request)
	}
	return renderFormError(c, err, func(form web.Form) templ.Component { return web.DeleteGroupsPage(c.QueryParams()["group"], form) })
}

// deletionDetail loads a plan that deletes groups. Its pages, and its filter, take in whole groups.
func deletionDetail(c echo.Context) (d web.PlanDetail, err error) {
	d.Plan, d.Moves, _, err = servicesOf(c).Plans().Moves(c.Request().Context(), idOf(c), store.RowFilter{})
	if err != nil {
		return d, err
	}
	search := shownQuery(c).search
	groups := slices.DeleteFunc(slices.Collect(reset.ByGroup(d.Moves)), func(rows []reset.Move) bool {
		return slices.ContainsFunc(rows, func(m reset.Move) bool { return !m.NameContains(search) })
	})
	d.Paging = pagingOf(c, rowsSize)
	d.Paging.Total = len(groups)
	d.Moves = slices.Concat(web.Cut(groups, d.Paging)...)
	return d, nil
}

// groupEditsOf is editsOf for a form that has one tick for each group.
func groupEditsOf(form url.Values, moves []reset.Move) (edits []reset.Edit) {
	for i, rows := range slices.Collect(reset.ByGroup(moves)) {
		chosen := form.Has(web.ChosenField(i))
		for _, m := range rows {
			if m.Chosen != chosen {
				edits = append(edits, reset.Edit{GroupPartition: m.GroupPartition, Chosen: chosen})
			}
		}
	}
	return edits
}
