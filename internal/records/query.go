package records

import (
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/internal/logs"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/record"
)

// Query names part of a topic. The first of Cursor, Offset, Time and Group that is set gives its place.
type Query struct {
	Topic     string
	Partition offsets.Maybe[int32] // all of them, if absent

	Cursor record.Cursor
	Offset offsets.Maybe[int64]
	Time   time.Time
	Group  string // its commits

	EndOffset offsets.Maybe[int64] // the first that is left out
	Until     time.Time

	WithAborted bool
	Raw         bool // decode nothing

	recordBytes int // as in logs.Query
}

// Placed reports whether the query says where to start.
func (q *Query) Placed() bool {
	return q.Cursor != nil || q.Offset.Known || !q.Time.IsZero() || q.Group != ""
}

func (q *Query) subject() string {
	if q.Partition.Known {
		return offsets.Partition{Topic: q.Topic, ID: q.Partition.Value}.String()
	}
	return q.Topic
}

// located is a query held against its topic.
type located struct {
	topic    *offsets.Topic
	group    *offsets.Group        // the query's, read afresh
	ranges   []logs.PartitionRange // from the place, or else the log start, to the end
	problems []string              // of the partitions that have no range
}

// toRead returns the ranges from the query's place on or, going backward, those up to it.
func (l *located) toRead(q *Query, backward bool) []logs.PartitionRange {
	ranges := slices.Clone(l.ranges)
	for i := range ranges {
		if r := &ranges[i]; backward && q.Placed() {
			r.Range = offsets.Range{Start: l.topic.Logs[r.ID].Watermarks.Value.Start, End: r.Start}
		}
	}
	return ranges
}

func (s Service) locate(ctx context.Context, q *Query) (*located, error) {
	switch {
	case !s.caller.Rights.OnTopic(access.Reader, q.Topic):
		return nil, s.caller.NeedOnTopic(access.Reader, q.Topic)
	case q.Group != "" && !s.caller.Rights.On(access.Viewer, q.Group, q.Topic):
		return nil, usererr.InField("group", access.Denied(access.Viewer, "group "+q.Group))
	case q.Offset.Known && !q.Time.IsZero():
		return nil, usererr.InField("offset", usererr.Invalid.Errorf("Give an offset or a time, not both."))
	case !q.Until.IsZero() && q.Until.Before(q.Time), q.EndOffset.Known && q.EndOffset.Value < q.Offset.Value:
		return nil, usererr.InField("until", usererr.Invalid.Errorf("The range ends before it starts."))
	}
	var groups []string
	if q.Group != "" {
		groups = []string{q.Group}
	}
	topic, state, err := s.topics().Read(ctx, q.Topic, groups...)
	if err != nil {
		return nil, err
	}
	l := &located{topic: topic, group: state.Group(q.Group)}
	if q.Group != "" && l.group.CheckReadable() != nil {
		return nil, usererr.InField("group", l.group.CheckReadable())
	}
	partitions, err := topic.SelectLogs(q.Partition)
	if err != nil {
		return nil, err
	}
	for _, log := range partitions {
		if log.Err != nil {
			l.problems = append(l.problems, log.String()+": "+log.Err.Error())
		} else {
			l.ranges = append(l.ranges, logs.PartitionRange{Partition: log.Partition, Range: log.Watermarks.Value})
		}
	}
	return l, s.narrow(ctx, q, l)
}

// narrow cuts each range down from the whole log to what the query asks for.
func (s Service) narrow(ctx context.Context, q *Query, l *located) error {
	starts, ends, err := q.Cursor, record.Cursor(nil), error(nil)
	if starts == nil && !q.Time.IsZero() {
		starts, err = s.cursorAt(ctx, l.ranges, q.Time)
	}
	if err == nil && !q.Until.IsZero() {
		ends, err = s.cursorPast(ctx, l.ranges, q.Until)
	}
	for i := range l.ranges {
		r := &l.ranges[i]
		if end, found := ends[r.ID]; found {
			r.End = r.Clamp(end)
		}
		if q.EndOffset.Known {
			r.End = r.Clamp(q.EndOffset.Value)
		}
		switch {
		case starts != nil:
			r.Start = r.Clamp(starts[r.ID])
		case q.Offset.Known:
			r.Start = r.Clamp(q.Offset.Value)
		default:
			r.Start = r.Clamp(l.group.CommitOn(r.Partition).Value.Offset)
		}
	}
	return err
}

// cursorAt finds the first record of each range that is not older than a time, or else the range's end.
func (s Service) cursorAt(ctx context.Context, ranges []logs.PartitionRange, at time.Time) (record.Cursor, error) {
	partitions, cursor := make([]offsets.Partition, len(ranges)), record.Cursor{}
	for i, r := range ranges {
		partitions[i], cursor[r.ID] = r.Partition, r.End
	}
	for p, found := range s.cluster.Kafka.OffsetsForTime(ctx, partitions, at) {
		if found.Err != nil {
			return nil, usererr.Unavailable.Errorf("%s cannot be searched by time: %s.", p, found.Err)
		}
		if found.Offset.Known {
			cursor[p.ID] = found.Offset.Value
		}
	}
	return cursor, nil
}

// cursorPast finds where each range has got past a time, or else the range's end.
func (s Service) cursorPast(ctx context.Context, ranges []logs.PartitionRange, until time.Time) (record.Cursor, error) {
	firstLater, err := s.cursorAt(ctx, ranges, until.Add(time.Millisecond))
	if err != nil {
		return nil, err
	}
	rest := slices.Clone(ranges)
	for i := range rest {
		rest[i].Start = rest[i].Clamp(firstLater[rest[i].ID])
	}
	ends, err := logs.EndsAt(ctx, s.cluster.Kafka, rest, until)
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errDeletedMeanwhile
	}
	return ends, err
}
