package ops

import (
	"context"
	"errors"
	"time"

	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
)

// LogQuery asks for a page of one partition: from an offset, from a time, or else its last records.
type LogQuery struct {
	Partition   offsets.Partition
	Offset      offsets.Maybe[int64]
	Time        time.Time
	Limit       int
	WithAborted bool
}

// LogPage is a page of one partition.
type LogPage struct {
	records.Page
	Span       offsets.Span
	From       int64
	Partitions int // of the topic
}

// ReadLog reads a page of records. It joins no group and commits nothing.
func (c *Cluster) ReadLog(ctx context.Context, q LogQuery) (*LogPage, error) {
	p := q.Partition
	if err := offsets.CheckTopicName(p.Topic); err != nil {
		return nil, offsets.InField("topic", err)
	}
	reading, err := c.kafka.Read(ctx, kafka.Query{Topics: []string{p.Topic}})
	if err != nil {
		return nil, err
	}
	topic, log := reading.Topics[p.Topic], reading.Log(p)
	switch {
	case topic == nil:
		return nil, offsets.InField("topic", offsets.NotFound.Errorf("There is no topic named %s.", p.Topic))
	case topic.Problem == "" && (p.ID < 0 || int(p.ID) >= len(topic.Logs)):
		return nil, offsets.InField("partition", offsets.NotFound.Errorf("%s has partitions 0 to %d.", p.Topic, len(topic.Logs)-1))
	case log.Problem != "":
		return nil, offsets.Unavailable.Errorf("%s cannot be read: %s.", p, log.Problem)
	}
	page := &LogPage{Span: log.Span.Value, Partitions: len(topic.Logs)}
	if page.From, err = c.startOf(ctx, q, page.Span); err != nil {
		return nil, err
	}
	page.Page, err = records.Read(ctx, c.kafka, records.Query{
		Partition: p, Range: offsets.Span{Start: page.From, End: page.Span.End}, Limit: q.Limit, WithAborted: q.WithAborted,
	})
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, offsets.Conflict.Errorf("Retention deleted these records while they were being read. Try again.")
	}
	return page, err
}

func (c *Cluster) startOf(ctx context.Context, q LogQuery, span offsets.Span) (int64, error) {
	switch {
	case q.Offset.Known && !q.Time.IsZero():
		return 0, offsets.InField("offset", offsets.Invalid.Errorf("Give an offset or a time, not both."))
	case q.Offset.Known:
		return span.Clamp(q.Offset.Value), nil
	case q.Time.IsZero():
		return span.Clamp(span.End - int64(q.Limit)), nil
	}
	switch found := c.kafka.OffsetsAt(ctx, []offsets.Partition{q.Partition}, q.Time)[q.Partition]; {
	case found.Problem != "":
		return 0, offsets.Unavailable.Errorf("%s cannot be searched by time: %s.", q.Partition, found.Problem)
	case found.Offset.Known:
		return span.Clamp(found.Offset.Value), nil
	}
	return span.End, nil
}

// Record reads the record at exactly one offset.
func (c *Cluster) Record(ctx context.Context, p offsets.Partition, offset int64) (*kafka.Record, error) {
	page, err := c.ReadLog(ctx, LogQuery{Partition: p, Offset: offsets.Some(offset), Limit: 1, WithAborted: true})
	if err != nil {
		return nil, err
	}
	if len(page.Records) == 0 || page.Records[0].Offset != offset {
		return nil, offsets.NotFound.Errorf("%s has no record at offset %s.", p, offsets.Number(offset))
	}
	return &page.Records[0], nil
}
