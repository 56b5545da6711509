package handlers

import (
	"context"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/store"
)

func (s *server) apiAuditFeed(ctx context.Context, svc *cluster.Services, in *struct {
	AuditFilter
	After int64 `query:"after" minimum:"0" doc:"The id of the last entry that you have, or the last answer's next_after."`
	Limit int   `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	Tail  bool  `query:"tail" doc:"The last entries in place of the first, to begin following from the present."`
}) (*streamed[api.Feed], error) {
	filter, err := in.filter(store.Cursor{Limit: in.Limit})
	if err != nil {
		return nil, err
	}
	filter.After = in.After
	read := svc.AuditLog().Feed
	if in.Tail {
		read = svc.AuditLog().Tail
	}
	page, err := read(ctx, filter)
	if err != nil {
		return nil, err
	}
	feed := api.Feed{NextAfter: page.Next, More: page.More, Since: nonZero(filter.Since.UTC()), Until: nonZero(filter.Until.UTC())}
	feed.Items = []api.Entry{}
	return streamEntries(ctx, svc, feed, page.Entries, in.Group), nil
}
