package handlers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
	"tidemark/internal/parse"
	"tidemark/internal/topics"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/record"
	"tidemark/web"
)

// maxSuggestions is how many names a field offers to complete. Any name can still be typed.
const maxSuggestions = 2000

func (s *server) topicSuggestions(c echo.Context) []string {
	filter := overview.TopicFilter{Limit: maxSuggestions}
	topics := filter.Page(servicesOf(c).Groups().View().MatchTopics(filter))
	return slices.Sorted(slices.Values(each(topics, func(t *offsets.Topic) string { return t.Name })))
}

func (s *server) topics(c echo.Context) error {
	paging, view := pagingOf(c, listSize), servicesOf(c).Groups().View()
	list := servicesOf(c).Topics().List(c.Request().Context(), topics.Query{
		Search: c.QueryParam("q"), Internal: c.QueryParam("internal") != "", Skip: paging.Skip(), Limit: paging.Size,
		Unread: c.QueryParam("unread") != "", Sizes: c.QueryParam("sizes") != "",
	})
	paging.Total = list.Total
	return render(c, web.TopicsPage(view, list, paging))
}

func (s *server) topic(c echo.Context) error {
	topic, err := servicesOf(c).Topics().Get(c.Request().Context(), c.QueryParam("name"))
	if err != nil {
		return err
	}
	paging := pagingOf(c, rowsSize)
	paging.Total = len(topic.Logs)
	cut, err := retentionCut(c.Request().Context(), servicesOf(c), topic, c.QueryParam("retention"))
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.TopicPage(topic, paging, nil, form) })
	}
	return render(c, web.TopicPage(topic, paging, cut, web.Form{Values: c.QueryParams()}))
}

// retentionCut works out what a retention that was typed would delete. It is nil if none was.
func retentionCut(ctx context.Context, svc *cluster.Services, topic *overview.Topic, typed string) (*offsets.RetentionCut, error) {
	if blank(typed) {
		return nil, nil
	}
	retention, err := parse.Duration(typed)
	if err != nil {
		return nil, usererr.InField("retention", err)
	}
	return svc.Topics().CutRetention(ctx, topic, retention)
}

func formPage(page func(web.Form) templ.Component) echo.HandlerFunc {
	return func(c echo.Context) error { return render(c, page(web.Form{})) }
}

func (s *server) createTopic(c echo.Context) error {
	partitions, partitionsErr := offsetIn("partitions", c.FormValue("partitions"))
	replicas, replicasErr := offsetIn("replicas", c.FormValue("replicas"))
	name, err := strings.TrimSpace(c.FormValue("topic")), cmp.Or(partitionsErr, replicasErr)
	if err == nil {
		err = servicesOf(c).Topics().Create(c.Request().Context(), topics.Spec{
			Name: name, Partitions: partitions.Value, Replicas: replicas.Value,
		})
	}
	if err != nil {
		return renderFormError(c, err, web.NewTopicPage)
	}
	return redirect(c, web.TopicLink(name))
}

func (s *server) deleteTopic(c echo.Context) error {
	name, typed := c.QueryParam("name"), strings.TrimSpace(c.FormValue("confirm"))
	if err := servicesOf(c).Topics().Delete(c.Request().Context(), name, typed); err != nil {
		return renderFormError(c, err, web.DeleteTopicPage)
	}
	return redirect(c, "./topics")
}

// recordOf reads the form for a record. Browsers send the line ends of a text area as CR LF.
func recordOf(c echo.Context) (rec record.Record, err error) {
	text := func(name string) []byte {
		if c.FormValue("null-"+name) != "" {
			return nil
		}
		return append([]byte{}, strings.ReplaceAll(c.FormValue(name), "\r\n", "\n")...)
	}
	rec.Value = text("value")
	if c.FormValue("key") != "" {
		rec.Key = text("key")
	}
	for line := range strings.Lines(c.FormValue("headers")) {
		if key, value, found := strings.Cut(line, "="); found {
			rec.Headers = append(rec.Headers, record.Header{
				Key: []byte(strings.TrimSpace(key)), Value: append([]byte{}, strings.TrimSpace(value)...),
			})
		} else if !blank(line) {
			return rec, usererr.InField("headers", usererr.Invalid.Errorf("Write each header as name=value, on a line of its own."))
		}
	}
	return rec, nil
}

func (s *server) produce(c echo.Context) error {
	partition, partitionErr := partitionField(c.FormValue("partition"))
	rec, err := recordOf(c)
	p, offset := offsets.Partition{Topic: c.QueryParam("name"), ID: partition.Value}, offsets.Maybe[int64]{}
	if err = cmp.Or(partitionErr, err); err == nil {
		offset, err = servicesOf(c).Topics().Produce(c.Request().Context(), p, rec, c.FormValue("acks"))
	}
	if err != nil {
		return renderFormError(c, err, web.ProducePage)
	}
	return redirect(c, web.ProducedLink(p, offset))
}
