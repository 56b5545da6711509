// Package web holds the pages, as templ components over plain values.
package web

//go:generate go tool templ generate -log-level warn

import (
	"context"
	"net/url"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/format"
	"tidemark/offsets/leader"
	"tidemark/offsets/overview"
)

// Frame is what surrounds every page.
type Frame struct {
	URL    *url.URL // of this page, below Root
	Site   string   // the path of all of Tidemark, ending in a slash
	Root   string   // the path of the cluster's pages, which every link is relative to
	Secure bool     // people reach it by HTTPS
	Zone   *time.Location
	Shared bool // the page is that of a share link

	Actor    access.Actor // zero when nobody has signed in
	Cluster  string
	Clusters []string // that the actor may see
	Rights   access.Rights
	access.Policy
	View   *overview.View // nil unless the actor may see the cluster
	Leader leader.Status  // unknown unless the actor may see the cluster
	Demo   []DemoGroup    // empty outside the demo

	Formats format.Choice // of the topic, on a page of its records
}

// DemoGroup is a group whose consumers a visitor to the demo can stop and start.
type DemoGroup struct {
	Name    string
	Running bool
}

type frameKey struct{}

// WithFrame returns a context in which pages render within the frame.
func WithFrame(ctx context.Context, frame *Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, frame)
}

func frameOf(ctx context.Context) *Frame {
	frame, _ := ctx.Value(frameKey{}).(*Frame)
	return frame
}

// Link builds a URL from a path and pairs of query names and values, leaving out empty values.
// Names of groups go in the query, since a path cannot hold one like "..".
func Link(path string, pairs ...string) string { return withQuery(path, url.Values{}, pairs) }

func withQuery(path string, query url.Values, pairs []string) string {
	for i := 0; i < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// here links to this page, with some of its query changed.
func here(ctx context.Context, pairs ...string) string {
	return withQuery(ownPath(ctx), frameOf(ctx).URL.Query(), pairs)
}

func ownPath(ctx context.Context) string { return "." + frameOf(ctx).URL.EscapedPath() }

// These say which links and buttons to offer. The operations decide what is allowed.
func isAdmin(ctx context.Context) bool    { return frameOf(ctx).Rights.Somewhere(access.Admin) }
func isOperator(ctx context.Context) bool { return frameOf(ctx).Rights.Somewhere(access.Operator) }
func operates(ctx context.Context, group string) bool {
	return frameOf(ctx).Rights.OnGroup(access.Operator, group)
}
func reads(ctx context.Context, topic string) bool {
	return frameOf(ctx).Rights.OnTopic(access.Reader, topic)
}

func param(ctx context.Context, name string) string { return frameOf(ctx).URL.Query().Get(name) }

// GroupLink is the page of a group.
func GroupLink(name string) string { return "./group?name=" + url.QueryEscape(name) }

// PlanLink is the page of a plan.
func PlanLink(id int64) string { return "./plans/" + human.ID(id) }

// SnapshotLink is the page of a snapshot.
func SnapshotLink(id int64) string { return "./snapshots/" + human.ID(id) }

func entryLink(id int64) string { return "./audit/" + human.ID(id) }

func logLink(path string, p offsets.Partition, offset int64) string {
	return Link(path, "topic", p.Topic, "partition", plain(p.ID), "offset", plain(offset))
}

// TopicLink is the page of a topic.
func TopicLink(name string) string { return Link("./topic", "name", name) }

// ProducedLink is the page of a new record or, if its offset is unknown, the end of its partition.
func ProducedLink(p offsets.Partition, offset offsets.Maybe[int64]) string {
	if offset.Known {
		return logLink("./log/record", p, offset.Value)
	}
	return Link("./log", "topic", p.Topic, "partition", plain(p.ID), "show", "live")
}

// Form is a form's values as the user sent them, with what was wrong.
type Form struct {
	url.Values
	Err *usererr.Error
}

// Paging is a page's place in a list whose length is known.
type Paging struct {
	Page, Size, Total int // pages count from 1
}

// Skip is how many items come before the page.
func (p Paging) Skip() int { return (p.Page - 1) * p.Size }

// Cut returns the page's part of all the items.
func Cut[T any](items []T, p Paging) []T {
	return items[min(p.Skip(), len(items)):min(p.Skip()+p.Size, len(items))]
}
