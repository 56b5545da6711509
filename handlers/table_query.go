package handlers

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/store"
	"tidemark/web"
)

// tableQuery is a filter and a page of rows.
type tableQuery struct{ search, page string }

// shownQuery is the filter and page that the request's URL names.
func shownQuery(c echo.Context) tableQuery {
	return tableQuery{search: strings.TrimSpace(c.QueryParam("q")), page: c.QueryParam("page")}
}

func (q tableQuery) slice() (store.RowFilter, web.Paging) {
	paging := pagingAt(q.page, rowsSize)
	return store.RowFilter{Search: q.search, Skip: paging.Skip(), Limit: paging.Size}, paging
}

// nextQuery reads where a form leads whose rows are filtered and paged by its own buttons, so that nothing typed is left behind.
func nextQuery(c echo.Context, form url.Values) tableQuery {
	shown := shownQuery(c)
	if typed := strings.TrimSpace(form.Get("filter")); form.Has("filter") && typed != shown.search {
		return tableQuery{search: typed}
	}
	return tableQuery{search: shown.search, page: cmp.Or(form.Get("go"), shown.page)}
}

// showAt has the page that answers a form take its filter and page from q, and not from the request's URL.
func (q tableQuery) showAt(c echo.Context) {
	at := *frameOf(c).URL
	at.RawQuery = strings.TrimPrefix(web.Link("", "q", q.search, "page", q.page), "?")
	frameOf(c).URL = &at
}

// changesQuery reports whether such a form was sent only to turn the page or to filter.
func changesQuery(c echo.Context, form url.Values) bool {
	newFilter := nextQuery(c, form).search != shownQuery(c).search
	return form.Has("go") || form.Get("do") == "filter" || form.Get("do") == "enter" && newFilter
}
