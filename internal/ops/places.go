package ops

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/logs"
	"tidemark/internal/serde"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/record"
)

// LogQuery names part of a topic. The first of Cursor, Offset, Time and Group that is set gives its place.
type LogQuery struct {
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
}

// Placed reports whether the query says where to start.
func (q *LogQuery) Placed() bool {
	return q.Cursor != nil || q.Offset.Known || !q.Time.IsZero() || q.Group != ""
}

func (q *LogQuery) subject() string {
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

// readTopic reads a topic afresh, and a group with it if one is named.
func (d *Desk) readTopic(ctx context.Context, name string, groups ...string) (*offsets.Topic, *offsets.ClusterState, error) {
	if err := cmp.Or(d.needOnTopic(access.Viewer, name), offsets.CheckTopicName(name)); err != nil {
		return nil, nil, usererr.InField("topic", err)
	}
	state, err := d.reader.Read(ctx, kafka.Query{Topics: []string{name}, Groups: groups, AllowStale: true})
	if err != nil {
		return nil, nil, err
	}
	switch topic := state.Topics[name]; {
	case topic == nil:
		return nil, nil, usererr.InField("topic", usererr.NotFound.Errorf("There is no topic named %s.", name))
	case topic.Err != nil:
		return nil, nil, usererr.Unavailable.Errorf("Topic %s cannot be read: %s.", name, topic.Err)
	default:
		return topic, state, nil
	}
}

// logsOf picks one of a topic's logs, or all.
func logsOf(topic *offsets.Topic, partition offsets.Maybe[int32]) ([]offsets.Log, error) {
	switch id := partition.Value; {
	case !partition.Known:
		return topic.Logs, nil
	case id < 0 || int(id) >= len(topic.Logs):
		return nil, usererr.InField("partition", usererr.NotFound.Errorf("%s has partitions 0 to %d.", topic.Name, len(topic.Logs)-1))
	case topic.Logs[id].Err != nil:
		return nil, usererr.Unavailable.Errorf("%s cannot be read: %s.", topic.Logs[id].Partition, topic.Logs[id].Err)
	default:
		return topic.Logs[id : id+1], nil
	}
}

func (d *Desk) locate(ctx context.Context, q *LogQuery) (*located, error) {
	switch {
	case !d.Rights.OnTopic(access.Reader, q.Topic):
		return nil, d.needOnTopic(access.Reader, q.Topic)
	case q.Group != "" && !d.Rights.On(access.Viewer, q.Group, q.Topic):
		return nil, usererr.InField("group", refuseUnless(false, access.Viewer, "group "+q.Group))
	case q.Offset.Known && !q.Time.IsZero():
		return nil, usererr.InField("offset", usererr.Invalid.Errorf("Give an offset or a time, not both."))
	case !q.Until.IsZero() && q.Until.Before(q.Time), q.EndOffset.Known && q.EndOffset.Value < q.Offset.Value:
		return nil, usererr.InField("until", usererr.Invalid.Errorf("The range ends before it starts."))
	}
	var groups []string
	if q.Group != "" {
		groups = []string{q.Group}
	}
	topic, state, err := d.readTopic(ctx, q.Topic, groups...)
	if err != nil {
		return nil, err
	}
	l := &located{topic: topic, group: state.Group(q.Group)}
	if q.Group != "" && l.group.CheckReadable() != nil {
		return nil, usererr.InField("group", l.group.CheckReadable())
	}
	partitions, err := logsOf(topic, q.Partition)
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
	return l, d.narrow(ctx, q, l)
}

// narrow cuts each range down from the whole log to what the query asks for.
func (c *Cluster) narrow(ctx context.Context, q *LogQuery, l *located) error {
	starts, ends, err := q.Cursor, record.Cursor(nil), error(nil)
	if starts == nil && !q.Time.IsZero() {
		starts, err = c.cursorAt(ctx, l.ranges, q.Time)
	}
	if err == nil && !q.Until.IsZero() {
		ends, err = c.cursorAt(ctx, l.ranges, q.Until.Add(time.Millisecond))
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
func (c *Cluster) cursorAt(ctx context.Context, ranges []logs.PartitionRange, at time.Time) (record.Cursor, error) {
	partitions, cursor := make([]offsets.Partition, len(ranges)), record.Cursor{}
	for i, r := range ranges {
		partitions[i], cursor[r.ID] = r.Partition, r.End
	}
	for p, found := range c.kafka.OffsetsForTime(ctx, partitions, at) {
		if found.Err != nil {
			return nil, usererr.Unavailable.Errorf("%s cannot be searched by time: %s.", p, found.Err)
		}
		if found.Offset.Known {
			cursor[p.ID] = found.Offset.Value
		}
	}
	return cursor, nil
}

func (c *Cluster) decoderFor(q *LogQuery) *serde.Decoder {
	if q.Raw {
		return nil
	}
	return c.decoder
}
