package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
)

var errNotInResponse = errors.New("the broker left it out of its answer")

// listedOffset is the answer to ListOffsets for one partition.
type listedOffset struct {
	offset, timestamp int64
	err               error
}

// always asks for the same timestamp on every partition.
func always(timestamp int64) func(offsets.Partition) int64 {
	return func(offsets.Partition) int64 { return timestamp }
}

// listOffsets asks each leader one question about its partitions, which must be distinct.
// The answers are in the order of the partitions.
func (c *Client) listOffsets(
	ctx context.Context, partitions []offsets.Partition, isolation int8, timestamp func(offsets.Partition) int64,
) []listedOffset {
	answers := make([]listedOffset, len(partitions))
	byLeader := map[string]map[offsets.Partition]*listedOffset{}
	for i, p := range partitions {
		leader := c.routes.leader(p)
		if leader == "" {
			answers[i].err = errNoLeader
			continue
		}
		if byLeader[leader] == nil {
			byLeader[leader] = map[offsets.Partition]*listedOffset{}
		}
		byLeader[leader][p] = &answers[i]
	}
	var wg sync.WaitGroup
	for leader, asked := range byLeader {
		wg.Go(func() { c.listOffsetsOn(ctx, leader, asked, isolation, timestamp) })
	}
	wg.Wait()
	return answers
}

// listOffsetsOn fills in the answers of one leader.
func (c *Client) listOffsetsOn(
	ctx context.Context, leader string, answers map[offsets.Partition]*listedOffset,
	isolation int8, timestamp func(offsets.Partition) int64,
) {
	request := &kmsg.ListOffsetsRequest{Version: 8, ReplicaID: -1, IsolationLevel: isolation}
	topicAt, asked := map[string]int{}, int64(0)
	for p := range answers {
		i, listed := topicAt[p.Topic]
		if !listed {
			i = len(request.Topics)
			topicAt[p.Topic], request.Topics = i, append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.Topic})
		}
		asked = timestamp(p)
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: p.ID, CurrentLeaderEpoch: -1, Timestamp: asked,
		})
	}
	var response kmsg.ListOffsetsResponse
	var err error
	if byTime := asked >= 0; byTime {
		_, err = callPatiently(ctx, c, c.pool, leader, func(b *conn) (any, error) {
			return nil, b.sendWithin(2*remoteTimeout, request, &response)
		})
	} else {
		_, err = call(ctx, c.pool, leader, func(b *conn) (any, error) {
			if asked == earliestLocal && b.versions[request.Key()] < request.Version {
				return nil, nil // an older broker would take it for a time, or refuse it
			}
			return nil, b.send(request, &response)
		})
	}
	for _, answer := range answers {
		answer.err = cmp.Or(err, errNotInResponse)
	}
	if err != nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if answer := answers[offsets.Partition{Topic: topic.Topic, ID: p.Partition}]; answer != nil {
				*answer = listedOffset{p.Offset, p.Timestamp, codeError(sarama.KError(p.ErrorCode))}
			}
		}
	}
}

// readWatermarks fills in where each log starts and ends. It reports whether a failure looked passing.
func (c *Client) readWatermarks(ctx context.Context, topics map[string]*offsets.Topic) (again bool) {
	var partitions []offsets.Partition
	for _, topic := range topics {
		for i := range topic.Logs {
			partitions = append(partitions, topic.Logs[i].Partition)
		}
	}
	var starts []listedOffset
	var wg sync.WaitGroup
	wg.Go(func() {
		starts = c.listOffsets(ctx, partitions, readUncommitted, always(sarama.OffsetOldest))
	})
	ends := c.listOffsets(ctx, partitions, readUncommitted, always(sarama.OffsetNewest))
	wg.Wait()
	for i, p := range partitions {
		log, start, end := &topics[p.Topic].Logs[p.ID], starts[i], ends[i]
		if end.err == nil {
			end.err = start.err
		}
		if end.err != nil {
			// A leader may not know yet of a topic that was just created.
			log.Err = explainedError{end.err}
			again = again || retriable(end.err) || errors.Is(end.err, sarama.ErrUnknownTopicOrPartition)
			continue
		}
		log.Watermarks, log.Err = offsets.Some(offsets.Range{Start: start.offset, End: max(start.offset, end.offset)}), nil
	}
	return again
}

// LastStableOffsets finds where the oldest open transaction starts on each of some distinct partitions, or else where its log ends.
// It is unknown where the leader that the latest read found does not say.
func (c *Client) LastStableOffsets(ctx context.Context, partitions []offsets.Partition) map[offsets.Partition]offsets.Maybe[int64] {
	stable := make(map[offsets.Partition]offsets.Maybe[int64], len(partitions))
	for i, answer := range c.listOffsets(ctx, partitions, readCommitted, always(sarama.OffsetNewest)) {
		stable[partitions[i]] = offsets.Maybe[int64]{Value: answer.offset, Known: answer.err == nil}
	}
	return stable
}

// OffsetsForTime finds, on each of some distinct partitions, the first record that is not older than at.
// It asks the leaders that the latest read of their topics found.
func (c *Client) OffsetsForTime(
	ctx context.Context, partitions []offsets.Partition, at time.Time,
) map[offsets.Partition]offsets.TimeOffset {
	return c.OffsetsForTimes(ctx, partitions, func(offsets.Partition) time.Time { return at })
}

// OffsetsForTimes is OffsetsForTime with a time for each partition.
func (c *Client) OffsetsForTimes(
	ctx context.Context, partitions []offsets.Partition, at func(offsets.Partition) time.Time,
) map[offsets.Partition]offsets.TimeOffset {
	found := make(map[offsets.Partition]offsets.TimeOffset, len(partitions))
	retry(ctx, func() (again bool) {
		var topics []string
		var failed []offsets.Partition
		// Negative timestamps mean other things to Kafka.
		for i, answer := range c.listOffsets(ctx, partitions, readUncommitted, func(p offsets.Partition) int64 {
			return max(at(p).UnixMilli(), 0)
		}) {
			switch p := partitions[i]; {
			case answer.err != nil:
				found[p] = offsets.TimeOffset{Err: explainedError{answer.err}}
				if retriable(answer.err) {
					failed, topics = append(failed, p), append(topics, p.Topic)
				}
			case answer.offset < 0:
				found[p] = offsets.TimeOffset{}
			default:
				found[p] = offsets.TimeOffset{Offset: offsets.Some(answer.offset), Time: time.UnixMilli(answer.timestamp)}
			}
		}
		if len(failed) == 0 {
			return false
		}
		partitions = failed // the others may have cost a read of remote storage
		slices.Sort(topics)
		_, err := c.fetchMetadata(ctx, slices.Compact(topics))
		return err == nil
	})
	return found
}
