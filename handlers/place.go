package handlers

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/store"
	"tidemark/web"
)

// place is a filter and a page of rows.
type place struct{ search, page string }

// shownPlace is the place that the request's URL names.
func shownPlace(c echo.Context) place {
	return place{search: strings.TrimSpace(c.QueryParam("q")), page: c.QueryParam("page")}
}

func (p place) slice() (store.Slice, web.Paging) {
	paging := pagingAt(p.page, rowsSize)
	return store.Slice{Search: p.search, Skip: paging.Skip(), Limit: paging.Size}, paging
}

// nextPlace reads where a form leads whose rows are filtered and paged by its own buttons, so that nothing typed is left behind.
func nextPlace(c echo.Context, form url.Values) place {
	shown := shownPlace(c)
	if typed := strings.TrimSpace(form.Get("filter")); form.Has("filter") && typed != shown.search {
		return place{search: typed}
	}
	return place{search: shown.search, page: cmp.Or(form.Get("go"), shown.page)}
}

// showAt has the page that answers a form take its place from p, and not from the request's URL.
func (p place) showAt(c echo.Context) {
	at := *frameOf(c).URL
	at.RawQuery = strings.TrimPrefix(web.Link("", "q", p.search, "page", p.page), "?")
	frameOf(c).URL = &at
}

// changesPlace reports whether such a form was sent only to turn the page or to filter.
func changesPlace(c echo.Context, form url.Values) bool {
	newFilter := nextPlace(c, form).search != shownPlace(c).search
	return form.Has("go") || form.Get("do") == "filter" || form.Get("do") == "enter" && newFilter
}
