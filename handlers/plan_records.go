package handlers

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/offsets/files"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

func excerptOf(
	ctx context.Context, svc *cluster.Services, id int64, only reset.Effect, q records.ExcerptQuery,
) (_ *records.Excerpt, err error) {
	if q.Plan, q.Stretches, err = svc.Plans().Stretches(ctx, id, only); err != nil {
		return nil, err
	}
	return svc.Records().Excerpt(ctx, q)
}

func wirePlanRecord(stretch *reset.Stretch, e record.Entry) *api.Record {
	r := wireRecord(e)
	r.Topic, r.Effect = stretch.Topic, stretch.Effect
	return &r
}

func (s *server) apiPlanRecords(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Only    reset.Effect `query:"only" enum:"skipped,replayed" doc:"Both, if not given."`
	Limit   int          `query:"limit" minimum:"0" doc:"All, if not given."`
	Aborted bool         `query:"aborted" doc:"Include the records of aborted transactions."`
	Raw     bool         `query:"raw" doc:"Decode nothing."`
}) (*huma.StreamResponse, error) {
	excerpt, err := excerptOf(ctx, svc, in.ID, in.Only, records.ExcerptQuery{Limit: in.Limit, WithAborted: in.Aborted, Raw: in.Raw})
	return s.lineResponse(func(ctx context.Context, out *lineStream) error {
		return excerpt.Run(ctx, func(stretch *reset.Stretch, entries []record.Entry, p *record.Progress) error {
			for _, entry := range entries {
				out.record(wirePlanRecord(stretch, entry))
			}
			return out.progress(p)
		})
	}), err
}

// downloadPlanRecords says in the file's name if retention has taken some of them, and breaks off if it takes more.
func (s *server) downloadPlanRecords(c echo.Context) error {
	only := reset.Effect(c.QueryParam("only"))
	excerpt, err := excerptOf(c.Request().Context(), servicesOf(c), idOf(c), only, records.ExcerptQuery{})
	if err != nil {
		return err
	}
	name, deleted := fmt.Sprintf("plan-%d-%s", idOf(c), cmp.Or(only, "records")), excerpt.Progress.Deleted
	if deleted > 0 {
		name += fmt.Sprintf("-without-%d-deleted", deleted)
	}
	return sendFile(c, files.Download{Name: name + ".jsonl", Write: func(io.Writer) error {
		out := s.openLines(c)
		defer out.end()
		return excerpt.Run(out.ctx, func(stretch *reset.Stretch, entries []record.Entry, p *record.Progress) error {
			if p.Deleted > deleted {
				return usererr.Conflict.Errorf("Retention deleted records while they were read.")
			}
			for _, entry := range entries {
				_ = out.lines.Encode(wirePlanRecord(stretch, entry)) // Flush reports a failure
			}
			return out.Flush()
		})
	}}, nil)
}
