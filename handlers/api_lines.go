package handlers

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/offsets/record"
)

const jsonLines = "application/jsonl"

// lineStream is an answer of one JSON value to a line.
type lineStream struct {
	*stream
	lines *json.Encoder
}

func (s *server) openLines(c echo.Context) *lineStream {
	out := s.openStream(c)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	return &lineStream{out, lines}
}

// lineResponse answers with api.SearchLines. An error that ends them is the last.
func (s *server) lineResponse(run func(context.Context, *lineStream) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		c := humaecho.UnwrapV4(ctx)
		c.Response().Header().Set(echo.HeaderContentType, jsonLines)
		out := s.openLines(c)
		defer out.end()
		if err := run(out.ctx, out); err != nil {
			_ = out.lines.Encode(api.SearchLine{Error: apiError(out.describe(err))})
		}
	}}
}

// record writes a record's line. The next progress reports a failure.
func (l *lineStream) record(r *api.Record) { _ = l.lines.Encode(api.SearchLine{Record: r}) }

func (l *lineStream) progress(p *record.Progress) error {
	err := l.lines.Encode(api.SearchLine{Progress: &api.Progress{
		Scanned: p.Scanned, Total: p.Total, Matches: p.Matches, Undecoded: p.Undecoded, UndecodedCause: p.UndecodedCause,
		Deleted: p.Deleted, Cursor: p.Cursor.String(), Ended: p.Ended, TryField: p.TryField, Throttled: p.Throttled,
	}})
	return cmp.Or(err, l.Flush())
}
