package handlers

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
	"tidemark/web"
)

const (
	listSize = 50  // groups, plans, snapshots and audit entries on a page
	rowsSize = 100 // partitions on a page
)

// number reads an id or a count that a link carries. Anything else is 0, which names nothing.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return max(n, 0)
}

func idOf(c echo.Context) int64 { return number(c.Param("id")) }

func pagingOf(c echo.Context, size int) web.Paging { return pagingAt(c.QueryParam("page"), size) }

func pagingAt(page string, size int) web.Paging {
	return web.Paging{Page: int(min(max(number(page), 1), offsets.MaxRows)), Size: size}
}

// sliceOf reads which rows of a plan, snapshot or audit entry a page asks for.
func sliceOf(c echo.Context) (store.RowFilter, web.Paging) {
	return shownQuery(c).slice()
}

// cursorOf asks for one item more than a page holds, which tells whether there is an older page.
func cursorOf(c echo.Context) store.Cursor {
	return store.Cursor{Before: number(c.QueryParam("before")), Limit: listSize + 1}
}

func planID(p *reset.Plan) int64            { return p.ID }
func snapshotID(s *snapshot.Snapshot) int64 { return s.ID }
func entryID(e *audit.Entry) int64          { return e.ID }

// trim cuts a list to its page, and returns the id that the next page starts before, or 0.
func trim[T any](items []T, size int, id func(T) int64) ([]T, int64) {
	if len(items) <= size {
		return items, 0
	}
	return items[:size], id(items[size-1])
}

// formOf reads a form. Unlike FormValue, it does not take one that cannot be read for an empty one.
func formOf(c echo.Context) (url.Values, error) {
	form, err := c.FormParams()
	if err != nil {
		return nil, usererr.Invalid.Errorf("The form cannot be read: %v.", err)
	}
	return form, nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// zoneOf returns the zone that was shown beside a form's times.
func zoneOf(c echo.Context) (*time.Location, error) {
	if chosen := c.FormValue("zone"); chosen != "" {
		return parse.Zone(chosen)
	}
	return frameOf(c).Zone, nil
}

// timeField reads a time from a form. A blank field gives the zero time.
func timeField(c echo.Context, name string) (time.Time, error) {
	zone, err := zoneOf(c)
	if err != nil {
		return time.Time{}, err
	}
	return timeIn(zone, name, c.FormValue(name))
}

func timeIn(zone *time.Location, field, text string) (time.Time, error) {
	if blank(text) {
		return time.Time{}, nil
	}
	t, err := parse.Moment(text, zone, time.Now())
	return t, usererr.InField(field, err)
}

// untilIn reads the end of a range. A date alone takes in that day.
func untilIn(zone *time.Location, field, text string) (time.Time, error) {
	if blank(text) {
		return time.Time{}, nil
	}
	t, err := parse.Until(text, zone, time.Now())
	return t, usererr.InField(field, err)
}

// endIn reads the end of a range of records or of history. A date alone is its midnight, unless the range would then be empty.
func endIn(zone *time.Location, field, text string, start time.Time) (time.Time, error) {
	if end, err := timeIn(zone, field, text); err != nil || end.After(start) {
		return end, err
	}
	return untilIn(zone, field, text)
}

// offsetField reads an offset. A blank field gives none, never 0.
func offsetField(form url.Values, name string) (offsets.Maybe[int64], error) {
	return offsetIn(name, form.Get(name))
}

func offsetIn(field, text string) (offsets.Maybe[int64], error) {
	if blank(text) {
		return offsets.Maybe[int64]{}, nil
	}
	offset, err := parse.Offset(text)
	return offsets.Some(offset), usererr.InField(field, err)
}

// partitionField reads one partition's number. A blank field gives none, never 0.
func partitionField(text string) (offsets.Maybe[int32], error) {
	ids, err := parse.Partitions(text)
	if err != nil || len(ids) > 1 {
		return offsets.Maybe[int32]{}, usererr.InField("partition", usererr.Invalid.Errorf("Give one partition, as a number."))
	}
	if len(ids) == 0 {
		return offsets.Maybe[int32]{}, nil
	}
	return offsets.Some(ids[0]), nil
}
