package handlers

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/ops"
	"tidemark/offsets"
	"tidemark/web"
)

// mostSuggestions is how many names a field offers to complete. Any name can still be typed.
const mostSuggestions = 2000

func (s *server) topicSuggestions() []string {
	var names []string
	for name, topic := range s.Cluster.View().Topics {
		if !topic.Internal {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names[:min(len(names), mostSuggestions)]
}

func logQueryOf(c echo.Context) (q ops.LogQuery, err error) {
	q = ops.LogQuery{Limit: web.LogPageSize, WithAborted: c.QueryParam("aborted") != ""}
	q.Partition.Topic = strings.TrimSpace(c.QueryParam("topic"))
	partition, err := partitionField(c.QueryParam("partition"))
	if q.Partition.ID = partition.Value; err != nil {
		return q, err
	}
	if q.Offset, err = offsetField(c.QueryParams(), "offset"); err != nil {
		return q, err
	}
	q.Time, err = timeField(c, "time")
	return q, err
}

func (s *server) log(c echo.Context) error {
	var page *ops.LogPage
	q, err := logQueryOf(c)
	if err == nil && q.Partition.Topic != "" {
		page, err = s.Cluster.ReadLog(c.Request().Context(), q)
	}
	if err != nil {
		return mend(c, err, func(form web.Form) templ.Component { return web.LogPage(form, s.topicSuggestions(), q.Partition, nil) })
	}
	return render(c, web.LogPage(web.Form{Values: c.QueryParams()}, s.topicSuggestions(), q.Partition, page))
}

// download sends the whole of a record's value, its key, or the header with a given index.
func (s *server) download(c echo.Context) error {
	q, err := logQueryOf(c)
	if err != nil {
		return err
	}
	if !q.Offset.Known {
		return offsets.Invalid.Errorf("Give the record's offset.")
	}
	record, err := s.Cluster.Record(c.Request().Context(), q.Partition, q.Offset.Value)
	if err != nil {
		return err
	}
	part, content := "value", record.Value
	if i, err := strconv.Atoi(c.QueryParam("part")); err == nil && i >= 0 && i < len(record.Headers) {
		part, content = "header", record.Headers[i].Value
	} else if c.QueryParam("part") == "key" {
		part, content = "key", record.Key
	}
	// A topic's name has no character that needs escaping here.
	name := fmt.Sprintf("%s-%d-%d-%s.bin", q.Partition.Topic, q.Partition.ID, record.Offset, part)
	return sendFile(c, ops.Download{Name: name, Write: func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}, nil)
}
