package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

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
// It joins no group, and does not wait for new records, but does for remote storage and a while for a quota.
// The chunk is empty only at the log end, and is of use until ctx ends. A failure that may pass is Unavailable.
func (c *Client) Fetch(ctx context.Context, p offsets.Partition, offset int64, maxBytes int32) (chunk *Chunk, err error) {
	leader := c.routes.leader(p)
	ctx, _ = WatchThrottle(ctx)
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
		return retriable(err) && !Throttled(err)
	})
	switch {
	case err == nil:
		return chunk, nil
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return nil, ErrOutOfRange
	case usererr.Unavailable.Is(err), retriable(err), unanswered(err), errors.Is(err, errNoLeader):
		return nil, readError{usererr.Unavailable.Errorf("%s cannot be read: %s.", p, strings.TrimSuffix(explain(err), ".")), err}
	}
	return nil, unreadable(p, offset, err)
}

// unreadable is the error for a place in a log that asking again will not get.
func unreadable(p offsets.Partition, offset int64, cause error) error {
	return readError{usererr.Conflict.Errorf("%s cannot be read at offset %s: %s.", p, human.Number(offset), explain(cause)), cause}
}

// readError is an error for the user, whose cause can still be matched.
type readError struct{ told, cause error }

func (e readError) Error() string   { return e.told.Error() }
func (e readError) Unwrap() []error { return []error{e.told, e.cause} }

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
	chunk := &Chunk{partition: p, from: offset, Next: offset, cancelled: ctx.Done()}
	fetched, err := c.fetchPartition(ctx, leader, request, &chunk.frame)
	if err != nil {
		return nil, err
	}
	// The first answer's last stable offset holds for the chunk. If the transaction ends before the second, that does not say how.
	chunk.LastStableOffset = fetched.LastStableOffset
	chunk.uncommitted = fetched.LastStableOffset <= offset && offset < fetched.HighWatermark
	if chunk.uncommitted {
		request.IsolationLevel = readUncommitted
		if fetched, err = c.fetchPartition(ctx, leader, request, &chunk.frame); err != nil {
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
	if err == nil && chunk.Next == offset && offset < chunk.Watermarks.End {
		return nil, errNoRecords
	}
	return chunk, err
}

// newFetchRequest returns a request for none of a topic's partitions yet.
func newFetchRequest(topic string, maxBytes int32, isolation int8) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version = 12      // later ones name the topic by its id
	request.SessionEpoch = -1 // 0 would open a fetch session on the broker
	request.MaxWaitMillis, request.MinBytes = int32(fetchMaxWait.Milliseconds()), 0
	request.MaxBytes, request.IsolationLevel = maxBytes, isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic}}
	return request
}

func addPartition(request *kmsg.FetchRequest, id int32, offset int64, maxBytes int32) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = id, offset, maxBytes
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, partition)
}

// sendFetch sends a request for one topic, and returns at least one partition. It waits out the broker's throttling, and asks again.
func (c *Client) sendFetch(
	ctx context.Context, leader string, request *kmsg.FetchRequest, into *frame,
) ([]kmsg.FetchResponseTopicPartition, error) {
	_, throttle := WatchThrottle(ctx)
	for {
		if c.recordPool.throttledOfLate(leader) {
			request.MaxBytes = min(request.MaxBytes, throttledFetchBytes)
		}
		response, err := callPatiently(ctx, c, c.recordPool, leader, func(b *conn) (*kmsg.FetchResponse, error) {
			response := kmsg.NewPtrFetchResponse()
			return response, b.sendInto(into.allocate, 2*remoteTimeout, request, response)
		})
		switch {
		case err != nil:
			return nil, err
		case len(response.Topics) > 0 && len(response.Topics[0].Partitions) > 0:
			if response.ThrottleMillis > 0 { // Apache Kafka sends nothing then, but other brokers do
				throttle.note()
			}
			return response.Topics[0].Partitions, nil
		case response.ErrorCode != 0 || response.ThrottleMillis <= 0:
			return nil, cmp.Or(codeError(sarama.KError(response.ErrorCode)), errNotInResponse)
		}
		if err := throttle.waitOut(ctx, time.Duration(response.ThrottleMillis)*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// fetchPartition sends a request for one partition.
func (c *Client) fetchPartition(
	ctx context.Context, leader string, request *kmsg.FetchRequest, into *frame,
) (*kmsg.FetchResponseTopicPartition, error) {
	fetched, err := c.sendFetch(ctx, leader, request, into)
	if err != nil {
		return nil, err
	}
	return &fetched[0], codeError(sarama.KError(fetched[0].ErrorCode))
}

// fullFrame holds the answer to a fetch of MaxFetchBytes. A search gets hundreds of those a second, so they are reused.
type fullFrame [MaxFetchBytes + 16<<10]byte

var fullFrames = sync.Pool{New: func() any { return new(fullFrame) }}

// frame is the memory of a fetch's answer.
type frame struct{ borrowed *fullFrame }

func (f *frame) allocate(size int) []byte {
	if size < MaxFetchBytes/2 || size > len(fullFrame{}) {
		return make([]byte, size)
	}
	if f.borrowed == nil {
		f.borrowed = fullFrames.Get().(*fullFrame)
	}
	return f.borrowed[:size]
}

func (f *frame) release() {
	if f.borrowed != nil {
		fullFrames.Put(f.borrowed)
		f.borrowed = nil
	}
}
