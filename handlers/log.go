package handlers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/files"
	"tidemark/offsets/match"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
	"tidemark/web"
)

const (
	logSize    = 50  // records on a page
	maxMatches = 200 // on a page
)

// recordsOf returns the service for records, with the formats that withFormats has loaded for the page.
func recordsOf(c echo.Context) records.Service {
	return servicesOf(c).Records().Knowing(frameOf(c).Formats)
}

func patternOf(c echo.Context) match.Pattern {
	get := c.QueryParam
	return match.Pattern{Text: get("q"), Mode: get("mode"), In: get("in"), IgnoreCase: get("ignore_case") != ""}
}

func searchQueryOf(c echo.Context) (q records.SearchQuery, err error) {
	get := c.QueryParam
	zone, err := zoneOf(c)
	if err != nil {
		return q, err
	}
	q.Pattern = patternOf(c)
	q.Query, err = LogFilter{
		Topic: get("topic"), Partition: get("partition"), Cursor: get("cursor"),
		Offset: get("offset"), Time: get("time"), Group: get("group"),
		EndOffset: get("end_offset"), Until: get("until"), Aborted: get("aborted") != "", Raw: get("raw") != "",
	}.query(zone)
	return q, err
}

func (s *server) log(c echo.Context) error {
	if c.QueryParam("topic") == "" {
		return redirect(c, "./topics")
	}
	q, err := searchQueryOf(c)
	if err == nil && q.Text != "" {
		err = s.showSearch(c, q)
	} else if err == nil {
		err = s.showLog(c, q.Query)
	}
	return renderFormError(c, err, func(form web.Form) templ.Component { return web.LogPage(form, nil) })
}

func (s *server) showLog(c echo.Context, q records.Query) (err error) {
	var page *record.Page
	switch c.QueryParam("show") {
	case "live", "stopped":
		page, err = followLog(c, q)
	case "around":
		page, err = recordsOf(c).Around(c.Request().Context(), q, logSize)
	case "first", "last":
		q = unplaced(q)
		fallthrough
	default:
		page, err = recordsOf(c).Page(c.Request().Context(), q, goesBack(c, &q), logSize)
	}
	if err != nil {
		return err
	}
	return render(c, web.LogPage(web.Form{Values: c.QueryParams()}, page))
}

func unplaced(q records.Query) records.Query {
	q.Cursor, q.Offset, q.Time, q.Group = nil, offsets.Maybe[int64]{}, time.Time{}, ""
	return q
}

// goesBack reports whether a page ends at the query's place. With no place, pages open at the end of the log.
func goesBack(c echo.Context, q *records.Query) bool {
	show := c.QueryParam("show")
	return show == "earlier" || !q.Placed() && show != "first"
}

// followLog reads the page that follows a topic. Its state is all in its URL, which it renews for its next refresh and its links.
func followLog(c echo.Context, q records.Query) (page *record.Page, err error) {
	live := records.LiveQuery{Query: unplaced(q), Stopped: c.QueryParam("show") == "stopped"}
	live.Cursor = q.Cursor
	if live.Shown, err = record.ParsePlaces(c.QueryParam("rows")); err != nil {
		return nil, err
	}
	leftOut, err := offsetField(c.QueryParams(), "left_out")
	if err != nil {
		return nil, err
	}
	live.LeftOut = leftOut.Value
	if page, err = recordsOf(c).Live(c.Request().Context(), live, logSize); err != nil {
		return nil, err
	}
	next, state := *frameOf(c).URL, frameOf(c).URL.Query()
	state.Set("cursor", page.Next.String())
	state.Set("rows", page.Places().String())
	state.Set("left_out", strconv.FormatInt(page.LeftOut, 10))
	next.RawQuery = state.Encode()
	frameOf(c).URL = &next
	return page, nil
}

// showSearch sends its page as the matches come. The search ends when the browser stops loading.
func (s *server) showSearch(c echo.Context, q records.SearchQuery) error {
	q.Limit = maxMatches
	search, err := recordsOf(c).Search(c.Request().Context(), q)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMETextHTMLCharsetUTF8)
	out := s.openStream(c)
	defer out.end()
	results := func(yield func(web.Finding) bool) {
		wanted := true
		err := search.Run(out.ctx, func(matches []record.Entry, p *record.Progress) error {
			wanted = yield(web.Finding{Matches: matches, Progress: p})
			if !wanted {
				return io.ErrClosedPipe
			}
			return nil
		})
		if err != nil && wanted {
			_, cause := out.describe(err)
			yield(web.Finding{Problem: cause.Message})
		}
	}
	page := web.SearchPage(web.Form{Values: c.QueryParams()}, search.Matcher(), results)
	_ = page.Render(web.WithFrame(c.Request().Context(), frameOf(c)), flushingWriter{c.Response()}) // fails only if the browser has gone
	return nil
}

// downloadMatches sends every record that matches, a line each.
func (s *server) downloadMatches(c echo.Context) error {
	q, err := searchQueryOf(c)
	if err != nil {
		return err
	}
	q.Download = true
	search, err := recordsOf(c).Search(c.Request().Context(), q)
	if err != nil {
		return err
	}
	// A topic's name has no character that needs escaping here.
	return sendFile(c, files.Download{Name: q.Topic + ".jsonl", Write: func(io.Writer) error {
		out := s.openLines(c)
		defer out.end()
		return search.Run(out.ctx, func(matches []record.Entry, _ *record.Progress) error {
			for _, entry := range matches {
				_ = out.lines.Encode(wireRecord(entry)) // Flush reports a failure
			}
			return out.Flush()
		})
	}}, nil)
}

// recordAddress reads which record a URL names.
func recordAddress(c echo.Context) (offsets.Partition, int64, error) {
	partition, partitionErr := partitionField(c.QueryParam("partition"))
	offset, err := offsetField(c.QueryParams(), "offset")
	err = cmp.Or(partitionErr, err)
	if err == nil && (!partition.Known || !offset.Known) {
		err = usererr.Invalid.Errorf("Give the record's partition and offset.")
	}
	return offsets.Partition{Topic: c.QueryParam("topic"), ID: partition.Value}, offset.Value, err
}

func withRecord(
	c echo.Context, read func(context.Context, offsets.Partition, int64) (*record.Entry, error),
	use func(offsets.Partition, *record.Entry) error,
) error {
	p, offset, err := recordAddress(c)
	if err != nil {
		return err
	}
	rec, err := read(c.Request().Context(), p, offset)
	if err != nil {
		return err
	}
	return use(p, rec)
}

func (s *server) record(c echo.Context) error {
	return withRecord(c, recordsOf(c).Get, func(p offsets.Partition, rec *record.Entry) error {
		found, err := patternOf(c).Compile() // of the search that has led here
		if err != nil {
			return err
		}
		if c.QueryParam("raw") != "" {
			rec.DecodedKey, rec.DecodedValue = record.Decoded{}, record.Decoded{}
		}
		return render(c, web.RecordPage(p, rec, &found, web.Form{Values: c.QueryParams()}))
	})
}

// moveToRecord previews a move of a group to a record, or past it.
func (s *server) moveToRecord(c echo.Context) error {
	p, offset, err := recordAddress(c)
	if err != nil {
		return err
	}
	request := &reset.Request{Strategy: reset.ToOffset{Offset: offset}}
	request.Groups, request.Topics = []string{c.FormValue("group")}, []reset.TopicChoice{{Topic: p.Topic, Partitions: []int32{p.ID}}}
	if c.FormValue("do") == "skip" {
		request.Strategy = reset.SkipRecord{Offset: offset}
	}
	if refusal := s.showPreview(c, request); refusal != nil {
		return withRecord(c, recordsOf(c).Get, func(p offsets.Partition, rec *record.Entry) error {
			return renderFormError(c, refusal, func(form web.Form) templ.Component {
				return web.RecordPage(p, rec, &match.Matcher{}, form)
			})
		})
	}
	return nil
}

// download sends the raw bytes of a record's value, its key, or the header with a given index.
func (s *server) download(c echo.Context) error {
	return withRecord(c, recordsOf(c).Download, func(p offsets.Partition, rec *record.Entry) error {
		part, content := "value", rec.Value
		if i, err := strconv.Atoi(c.QueryParam("part")); err == nil && i >= 0 && i < len(rec.Headers) {
			part, content = "header", rec.Headers[i].Value
		} else if c.QueryParam("part") == "key" {
			part, content = "key", rec.Key
		}
		name := fmt.Sprintf("%s-%d-%d-%s.bin", p.Topic, p.ID, rec.Offset, part)
		return sendFile(c, files.Download{Name: name, Write: func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		}}, nil)
	})
}

func (s *server) batches(c echo.Context) error {
	var page *record.BatchPage
	q, err := searchQueryOf(c)
	if err == nil {
		page, err = recordsOf(c).Batches(c.Request().Context(), q.Query, goesBack(c, &q.Query), rowsSize)
	}
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.BatchesPage(form, nil) })
	}
	return render(c, web.BatchesPage(web.Form{Values: c.QueryParams()}, page))
}
