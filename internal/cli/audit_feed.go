package cli

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/pace"
)

const (
	feedInterval = time.Second
	feedTimeout  = time.Minute // for one request, since a server that has lost power closes no connection
	feedPageSize = 200
	feedTailSize = 10
)

// feed prints the audit log oldest first.
func (c *auditCommand) feed(ctx context.Context, s *session, filter url.Values) error {
	after, err := given("--after", c.After)
	if err != nil {
		return err
	}
	r := &feedReader{session: s, query: filter, left: math.MaxInt, follow: c.Follow}
	if c.Limit > 0 {
		r.left = c.Limit
	}
	if after != "" {
		r.query.Set("after", strings.TrimSpace(after))
	} else if c.Since == "" {
		r.query.Set("tail", "true")
	}
	if !c.Follow {
		return r.printReady(ctx)
	}
	err = r.printForever(ctx)
	if errors.Is(ctx.Err(), context.Canceled) { // the usual way to end it
		return nil
	}
	return err
}

// feedReader reads the audit log's feed, page by page.
type feedReader struct {
	*session
	query    url.Values // for the next page
	left     int        // how many more entries are wanted
	follow   bool
	answered bool // the server has, so its address is right
}

// printReady prints the entries that are ready now, as one table or one JSON array.
func (r *feedReader) printReady(ctx context.Context) error {
	entries := []api.Entry{}
	for more := true; more; {
		page, err := r.next(ctx)
		if err != nil {
			return err
		}
		entries, more = append(entries, page.Items...), page.More
		if more && r.left == 0 {
			r.say("There are newer ones. To go on: --after %d", page.NextAfter)
			break
		}
	}
	return show(r.session, entries, entries, entryHeader, entryCells)
}

// printForever prints entries as they come, until the limit is reached.
func (r *feedReader) printForever(ctx context.Context) error {
	for header := entryHeader; ; header = "" {
		page, err := r.next(ctx)
		if err != nil {
			return err
		}
		if err := r.printPage(header, page.Items); err != nil || r.left == 0 {
			return err
		}
		if !page.More && !pace.Sleep(ctx, feedInterval) {
			return ctx.Err()
		}
	}
}

func (r *feedReader) printPage(header string, entries []api.Entry) error {
	if !r.json {
		return printTable(r.Out, header, entries, entryCells)
	}
	for _, e := range entries {
		if err := printJSON(r.session, e); err != nil {
			return err
		}
	}
	return nil
}

// next fetches a page, for JSON with all its rows, and moves past it.
func (r *feedReader) next(ctx context.Context) (*api.Feed, error) {
	size := feedPageSize
	if r.query.Has("tail") {
		size = feedTailSize
	}
	r.query.Set("limit", decimal(min(size, r.left)))
	page, err := fetchThroughOutage[api.Feed](ctx, r, api.Get("/audit/feed", r.query))
	if err != nil {
		return nil, err
	}
	getRows := func(call api.Call) (*api.Entry, error) { return fetchThroughOutage[api.Entry](ctx, r, call) }
	for i := 0; i < len(page.Items) && r.json; i++ {
		if err := loadRows(&page.Items[i], r.query.Get("group"), getRows); err != nil {
			return nil, err
		}
	}
	r.left -= len(page.Items)
	r.query.Del("tail")
	r.query.Set("after", decimal(page.NextAfter))
	for name, at := range map[string]*time.Time{"since": page.Since, "until": page.Until} {
		if at != nil { // a while ago would otherwise move on with the clock, past entries that have not been read
			r.query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return page, nil
}

// fetchThroughOutage makes a call. When following a server that has answered before, it tries until that answers again.
func fetchThroughOutage[T any](ctx context.Context, r *feedReader, call api.Call) (*T, error) {
	for waited := false; ; waited = true {
		attempt, cancel := context.WithTimeout(ctx, feedTimeout)
		answer, err := api.Fetch[T](attempt, &r.client, call)
		cancel()
		switch {
		case err == nil:
			if waited {
				r.say("Tidemark answers again.")
			}
			r.answered = true
			return answer, nil
		case !r.follow || !r.answered || !retriable(err) || ctx.Err() != nil:
			return nil, err
		case !waited:
			r.say("Waiting for Tidemark: %v", err)
		}
		if !pace.Sleep(ctx, feedInterval) {
			return nil, ctx.Err()
		}
	}
}

// retriable reports whether a call may succeed if it is made again.
func retriable(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return !refused || refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
}
