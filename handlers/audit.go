package handlers

import (
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
	"tidemark/web"
)

func auditFilterOf(c echo.Context) (filter store.AuditFilter, err error) {
	filter = store.AuditFilter{
		Actor: strings.TrimSpace(c.QueryParam("actor")), Plan: number(c.QueryParam("plan")),
		Only: store.EntryKind(c.QueryParam("only")), Cursor: cursorOf(c),
	}
	if c.QueryParams().Has("exact") {
		filter.Group = c.QueryParam("group")
	} else {
		filter.Search = strings.TrimSpace(c.QueryParam("group"))
	}
	zone, err := zoneOf(c)
	if err != nil {
		return filter, err
	}
	if filter.Since, err = timeIn(zone, "since", c.QueryParam("since")); err != nil {
		return filter, err
	}
	filter.Until, err = untilIn(zone, "until", c.QueryParam("until"))
	return filter, err
}

func (s *server) audit(c echo.Context) error {
	var entries []*audit.Entry
	filter, err := auditFilterOf(c)
	if err == nil {
		entries, err = servicesOf(c).AuditLog().List(c.Request().Context(), filter)
	}
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.AuditPage(nil, 0, form) })
	}
	entries, older := trim(entries, listSize, entryID)
	return render(c, web.AuditPage(entries, older, web.Form{Values: c.QueryParams()}))
}

func (s *server) auditEntry(c echo.Context) error {
	filter, paging := sliceOf(c)
	entry, moves, total, err := servicesOf(c).AuditLog().Get(c.Request().Context(), idOf(c), filter)
	if err != nil {
		return err
	}
	paging.Total = total
	detail := web.EntryDetail{Entry: entry, Moves: moves, Paging: paging}
	if entry.Snapshot != 0 {
		if detail.HasSnapshot, err = servicesOf(c).Snapshots().Exists(c.Request().Context(), entry.Snapshot); err != nil {
			return err
		}
	}
	return render(c, web.EntryPage(detail))
}

func (s *server) putBack(c echo.Context) error {
	return s.showPreview(c, &reset.Request{Strategy: reset.PutBack{Event: idOf(c)}})
}
