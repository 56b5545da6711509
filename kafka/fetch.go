package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// Fate is what became of the transaction that a record was written in.
type Fate string

// The fates. A record written outside any transaction counts as committed.
const (
	Committed Fate = ""
	Aborted   Fate = "aborted"
	Undecided Fate = "undecided" // it lies behind a transaction that is still open
)

// Header is a record's header.
type Header = sarama.RecordHeader

// Record is one record of a log. A nil key or value is null, which differs from empty.
// Its bytes share the memory of their whole chunk.
type Record struct {
	Offset     int64
	Time       time.Time // zero if it has no timestamp
	Key, Value []byte
	Headers    []*Header
	Fate       Fate
}

// Clone returns a copy that lets go of the chunk.
func (r Record) Clone() Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = &Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return r
}

// Chunk is the part of a log that one request brought.
type Chunk struct {
	Watermarks       offsets.Range
	LastStableOffset int64 // where the oldest open transaction starts, or else the log end
	Next             int64 // where to go on

	from      int64
	batches   []*sarama.RecordBatch
	aborted   []*sarama.AbortedTransaction
	undecided bool
}

// ErrOutOfRange means that the log does not hold the offset asked for.
var ErrOutOfRange = errors.New("the offset is outside the log")

// Fetch reads about maxBytes of a partition from its leader, and at least one batch if there is any.
// It joins no group, and does not wait for new records. A failure that may pass is Unavailable.
func (c *Client) Fetch(ctx context.Context, p offsets.Partition, offset int64, maxBytes int32) (*Chunk, error) {
	var chunk *Chunk
	var err error
	leader := c.routes.leader(p)
	retry(ctx, func() (again bool) {
		if leader == "" {
			if _, err = c.fetchMetadata(ctx, []string{p.Topic}); err != nil {
				return false
			}
			if leader = c.routes.leader(p); leader == "" {
				err = errNoLeader
				return false
			}
		}
		chunk, err = c.fetchFrom(ctx, leader, p, offset, min(maxBytes, MaxFetchBytes))
		if dense, ok := errors.AsType[tooDense](err); ok {
			chunk, err = c.fetchFrom(ctx, leader, p, offset, dense.fits)
		}
		if leader = ""; timedOut(err) || errors.Is(err, errTimedOut) {
			_, _ = c.fetchMetadata(ctx, []string{p.Topic}) // so that the next call finds whoever takes over
		}
		return retriable(err)
	})
	switch {
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return nil, ErrOutOfRange
	case err == nil:
		return chunk, nil
	case usererr.Unavailable.Is(err), retriable(err), timedOut(err), errors.Is(err, errTimedOut), errors.Is(err, errNoLeader):
		return nil, usererr.Unavailable.Errorf("%s cannot be read: %s.", p, strings.TrimSuffix(explain(err), "."))
	}
	return nil, usererr.Conflict.Errorf("%s cannot be read at offset %s: %s.", p, human.Number(offset), explain(err))
}

func (c *Client) fetchFrom(ctx context.Context, leader string, p offsets.Partition, offset int64, maxBytes int32) (*Chunk, error) {
	fetch := func(isolation sarama.IsolationLevel) (*sarama.FetchResponseBlock, error) {
		// Session epoch 0 would open a fetch session on the broker.
		request := &sarama.FetchRequest{Version: 11, MaxBytes: maxBytes, Isolation: isolation, SessionEpoch: -1}
		request.AddBlock(p.Topic, p.ID, offset, maxBytes, offsets.NoEpoch)
		response, err := call(ctx, c.pool, leader, func(b *conn) (*sarama.FetchResponse, error) {
			b.answers.version.Store(int32(min(request.Version, b.versions[int16(kmsg.Fetch)])))
			return b.Fetch(request)
		})
		if err != nil {
			return nil, err
		}
		block := response.GetBlock(p.Topic, p.ID)
		if block == nil {
			return nil, cmp.Or(codeError(sarama.KError(response.ErrorCode)), errNotInResponse)
		}
		return block, codeError(block.Err)
	}
	// Only read_committed tells which transactions were aborted, but it stops at the first open one.
	chunk := &Chunk{from: offset, Next: offset}
	block, err := fetch(sarama.ReadCommitted)
	if err != nil {
		return nil, err
	}
	// This answer's last stable offset holds for the chunk. If the transaction ends before the next one, that does not say how.
	chunk.LastStableOffset = block.LastStableOffset
	if chunk.LastStableOffset <= offset && offset < block.HighWaterMarkOffset {
		chunk.undecided = true
		if block, err = fetch(sarama.ReadUncommitted); err != nil {
			return nil, err
		}
	}
	chunk.Watermarks = offsets.Range{Start: block.LogStartOffset, End: block.HighWaterMarkOffset}
	chunk.aborted = slices.SortedFunc(slices.Values(block.AbortedTransactions), func(a, b *sarama.AbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	for _, records := range block.RecordsSet {
		if records.MsgSet != nil && len(records.MsgSet.Messages) > 0 {
			return nil, sarama.ErrUnsupportedForMessageFormat
		}
		if batch := records.RecordBatch; batch != nil && !batch.PartialTrailingRecord {
			chunk.batches = append(chunk.batches, batch)
			chunk.Next = max(chunk.Next, batch.LastOffset()+1)
		}
	}
	if len(chunk.batches) == 0 {
		chunk.Next = max(chunk.Next, afterEmptyBatches(block))
	}
	return chunk, nil
}

// afterEmptyBatches returns where to go on from an answer with no whole batch of records, or 0 if it held nothing.
// Compaction leaves empty batches behind, and sarama drops them and keeps where they end to itself. Stepping on by one
// offset would take a request for each, and would skip a record whenever a throttled broker answers with nothing.
func afterEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	if len(block.RecordsSet) > 0 && block.RecordsSet[0].RecordBatch != nil {
		return block.RecordsSet[0].RecordBatch.FirstOffset // which was cut short
	}
	if next := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset"); !next.IsNil() {
		return next.Elem().Int()
	}
	return 0
}

// Records yields the chunk's records from the offset that was asked for, without transaction markers.
func (c *Chunk) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for batch, fate := range c.fates() {
			if batch.Control {
				continue
			}
			for _, r := range batch.Records {
				record := Record{
					Offset: batch.FirstOffset + r.OffsetDelta, Time: recordTime(batch, r),
					Key: r.Key, Value: r.Value, Headers: r.Headers, Fate: fate,
				}
				if record.Offset >= c.from && !yield(record) {
					return
				}
			}
		}
	}
}

// fates yields each batch with the fate of its transaction.
func (c *Chunk) fates() iter.Seq2[*sarama.RecordBatch, Fate] {
	return func(yield func(*sarama.RecordBatch, Fate) bool) {
		upcoming, aborting := c.aborted, map[int64]bool{}
		for _, batch := range c.batches {
			for ; len(upcoming) > 0 && upcoming[0].FirstOffset <= batch.LastOffset(); upcoming = upcoming[1:] {
				aborting[upcoming[0].ProducerID] = true
			}
			fate := Committed
			switch {
			case batch.Control:
				delete(aborting, batch.ProducerID)
			case batch.IsTransactional && c.undecided:
				fate = Undecided
			case batch.IsTransactional && aborting[batch.ProducerID]:
				fate = Aborted
			}
			if !yield(batch, fate) {
				return
			}
		}
	}
}
