package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// MaxFetchBytes is the most to ask for in one fetch.
const MaxFetchBytes = 1 << 20

// The isolation levels of a fetch.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// ErrOutOfRange means that the log does not hold the offset asked for.
var ErrOutOfRange = errors.New("the offset is outside the log")

// Fetch reads about maxBytes of a partition from its leader, and at least one batch if there is any.
// It joins no group, and does not wait for new records. A failure that may pass is Unavailable.
func (c *Client) Fetch(ctx context.Context, p offsets.Partition, offset int64, maxBytes int32) (chunk *Chunk, err error) {
	leader := c.routes.leader(p)
	retry(ctx, func() (again bool) {
		if leader == "" {
			if leader, err = c.findLeader(ctx, p); err != nil {
				return false
			}
		}
		chunk, err = c.fetchChunk(ctx, leader, p, offset, min(maxBytes, MaxFetchBytes))
		leader = ""
		if unanswered(err) {
			_, _ = c.findLeader(ctx, p) // so that the next call finds whoever takes over
		}
		return retriable(err)
	})
	switch {
	case err == nil:
		return chunk, nil
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return nil, ErrOutOfRange
	case usererr.Unavailable.Is(err), retriable(err), unanswered(err), errors.Is(err, errNoLeader):
		return nil, usererr.Unavailable.Errorf("%s cannot be read: %s.", p, strings.TrimSuffix(explain(err), "."))
	}
	return nil, unreadable(p, offset, err)
}

// unreadable is the error for a place in a log that asking again will not get.
func unreadable(p offsets.Partition, offset int64, cause error) error {
	return usererr.Conflict.Errorf("%s cannot be read at offset %s: %s.", p, human.Number(offset), explain(cause))
}

func (c *Client) findLeader(ctx context.Context, p offsets.Partition) (string, error) {
	if _, err := c.fetchMetadata(ctx, []string{p.Topic}); err != nil {
		return "", err
	}
	if leader := c.routes.leader(p); leader != "" {
		return leader, nil
	}
	return "", errNoLeader
}

// fetchChunk asks with read_committed, since only that tells which transactions were aborted.
// It stops at the first open one, so what lies beyond takes a second fetch.
func (c *Client) fetchChunk(ctx context.Context, leader string, p offsets.Partition, offset int64, maxBytes int32) (*Chunk, error) {
	request := newFetchRequest(p.Topic, maxBytes, readCommitted)
	addPartition(request, p.ID, offset, maxBytes)
	fetched, err := c.fetchPartition(ctx, leader, request)
	if err != nil {
		return nil, err
	}
	// The first answer's last stable offset holds for the chunk. If the transaction ends before the second, that does not say how.
	chunk := &Chunk{partition: p, from: offset, Next: offset, LastStableOffset: fetched.LastStableOffset}
	chunk.uncommitted = fetched.LastStableOffset <= offset && offset < fetched.HighWatermark
	if chunk.uncommitted {
		request.IsolationLevel = readUncommitted
		if fetched, err = c.fetchPartition(ctx, leader, request); err != nil {
			return nil, err
		}
	}
	chunk.Watermarks = offsets.Range{Start: fetched.LogStartOffset, End: fetched.HighWatermark}
	chunk.aborted = fetched.AbortedTransactions
	slices.SortFunc(chunk.aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	chunk.batches, err = splitBatches(fetched.RecordBatches)
	if n := len(chunk.batches); n > 0 {
		chunk.Next = max(offset, chunk.batches[n-1].lastOffset()+1)
	}
	return chunk, err
}

// newFetchRequest returns a request for none of a topic's partitions yet.
func newFetchRequest(topic string, maxBytes int32, isolation int8) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version = 12      // later ones name the topic by its id
	request.SessionEpoch = -1 // 0 would open a fetch session on the broker
	request.MaxBytes, request.IsolationLevel = maxBytes, isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic}}
	return request
}

func addPartition(request *kmsg.FetchRequest, id int32, offset int64, maxBytes int32) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = id, offset, maxBytes
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, partition)
}

// sendFetch sends a request for one topic, and returns at least one partition.
func (c *Client) sendFetch(ctx context.Context, leader string, request *kmsg.FetchRequest) ([]kmsg.FetchResponseTopicPartition, error) {
	response, err := call(ctx, c.recordPool, leader, func(b *conn) (*kmsg.FetchResponse, error) {
		response := kmsg.NewPtrFetchResponse()
		return response, b.send(request, response)
	})
	if err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, cmp.Or(codeError(sarama.KError(response.ErrorCode)), errNotInResponse)
	}
	return response.Topics[0].Partitions, nil
}

// fetchPartition sends a request for one partition.
func (c *Client) fetchPartition(ctx context.Context, leader string, request *kmsg.FetchRequest) (*kmsg.FetchResponseTopicPartition, error) {
	fetched, err := c.sendFetch(ctx, leader, request)
	if err != nil {
		return nil, err
	}
	return &fetched[0], codeError(sarama.KError(fetched[0].ErrorCode))
}
