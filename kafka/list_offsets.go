package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

var errNotInResponse = errors.New("the broker left it out of its answer")

// listedOffset is the answer to ListOffsets for one partition.
type listedOffset struct {
	offset, timestamp int64
	err               error
}

// listOffsets asks each leader one question about its partitions, which must be distinct.
// The answers are in the order of the partitions.
func (c *Client) listOffsets(
	ctx context.Context, partitions []offsets.Partition, isolation sarama.IsolationLevel, timestamp func(offsets.Partition) int64,
) []listedOffset {
	answers := make([]listedOffset, len(partitions))
	byLeader := map[string][]int{}
	for i, p := range partitions {
		if leader := c.routes.leader(p); leader != "" {
			byLeader[leader] = append(byLeader[leader], i)
		} else {
			answers[i].err = errNoLeader
		}
	}
	var wg sync.WaitGroup
	for leader, indexes := range byLeader {
		wg.Go(func() {
			request := sarama.NewOffsetRequest(sarama.MaxVersion)
			request.IsolationLevel = isolation
			for _, i := range indexes {
				request.AddBlock(partitions[i].Topic, partitions[i].ID, timestamp(partitions[i]), 1)
			}
			response, err := call(ctx, c.pool, leader, func(b *conn) (*sarama.OffsetResponse, error) {
				return b.GetAvailableOffsets(request)
			})
			for _, i := range indexes {
				if err != nil {
					answers[i].err = err
				} else if block := response.GetBlock(partitions[i].Topic, partitions[i].ID); block != nil {
					answers[i] = listedOffset{block.Offset, block.Timestamp, codeError(block.Err)}
				} else {
					answers[i].err = errNotInResponse
				}
			}
		})
	}
	wg.Wait()
	return answers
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
		starts = c.listOffsets(ctx, partitions, sarama.ReadUncommitted, func(offsets.Partition) int64 { return sarama.OffsetOldest })
	})
	ends := c.listOffsets(ctx, partitions, sarama.ReadUncommitted, func(offsets.Partition) int64 { return sarama.OffsetNewest })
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
	latest := func(offsets.Partition) int64 { return sarama.OffsetNewest }
	for i, answer := range c.listOffsets(ctx, partitions, sarama.ReadCommitted, latest) {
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
		// Negative timestamps mean other things to Kafka.
		for i, answer := range c.listOffsets(ctx, partitions, sarama.ReadUncommitted, func(p offsets.Partition) int64 {
			return max(at(p).UnixMilli(), 0)
		}) {
			switch p := partitions[i]; {
			case answer.err != nil:
				found[p] = offsets.TimeOffset{Err: explainedError{answer.err}}
				if retriable(answer.err) && !slices.Contains(topics, p.Topic) {
					topics = append(topics, p.Topic)
				}
			case answer.offset < 0:
				found[p] = offsets.TimeOffset{}
			default:
				found[p] = offsets.TimeOffset{Offset: offsets.Some(answer.offset), Time: time.UnixMilli(answer.timestamp)}
			}
		}
		if len(topics) == 0 {
			return false
		}
		_, err := c.fetchMetadata(ctx, topics)
		return err == nil
	})
	return found
}
