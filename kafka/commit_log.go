package kafka

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/IBM/sarama"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/record"
)

const maxCommitLogBytes = 4 << 20 // from one broker, in one fetch

// ErrCommitLogDenied means that Tidemark may not read __consumer_offsets.
var ErrCommitLogDenied = errors.New("there is no permission to read " + commitlog.Topic)

// CommitLogChunk is what one fetch brought of one partition of __consumer_offsets.
type CommitLogChunk struct {
	Err  error // such as ErrOutOfRange or ErrCommitLogDenied
	Next int64 // where to go on
	End  int64 // the high watermark

	from    int64
	batches []batch
}

// FetchCommitLog reads each partition of __consumer_offsets from its offset on, with one request to each leader.
// It does not wait for new records, nor for open transactions.
func (c *Client) FetchCommitLog(ctx context.Context, from []int64) []CommitLogChunk {
	chunks, byLeader := make([]CommitLogChunk, len(from)), map[string][]int32{}
	// A broker fills its answer in the order asked, so a fixed one would starve the last partitions.
	for _, id := range rand.Perm(len(from)) {
		chunks[id] = CommitLogChunk{Err: errNoLeader, from: from[id]}
		if leader := c.routes.leader(offsets.Partition{Topic: commitlog.Topic, ID: int32(id)}); leader != "" {
			byLeader[leader] = append(byLeader[leader], int32(id))
		}
	}
	var wg sync.WaitGroup
	for leader, ids := range byLeader {
		wg.Go(func() { c.fetchCommitLogFrom(ctx, leader, ids, chunks) })
	}
	wg.Wait()
	reroute := false
	for i := range chunks {
		switch err := chunks[i].Err; {
		case Denied(err):
			chunks[i].Err = ErrCommitLogDenied
		case errors.Is(err, sarama.ErrOffsetOutOfRange):
			chunks[i].Err = ErrOutOfRange
		case err != nil:
			chunks[i].Err, reroute = explainedError{err}, true
		}
	}
	if reroute {
		_, _ = c.fetchMetadata(ctx, []string{commitlog.Topic}) // the next fetch tells if that failed
	}
	return chunks
}

func (c *Client) fetchCommitLogFrom(ctx context.Context, leader string, ids []int32, chunks []CommitLogChunk) {
	request := newFetchRequest(commitlog.Topic, maxCommitLogBytes, readUncommitted)
	for _, id := range ids {
		addPartition(request, id, chunks[id].from, MaxFetchBytes)
	}
	response, err := c.sendFetch(ctx, leader, request, &frame{})
	for _, id := range ids {
		chunks[id].Err = cmp.Or(err, errNotInResponse)
	}
	for _, fetched := range response {
		if fetched.Partition < 0 || int(fetched.Partition) >= len(chunks) {
			continue
		}
		chunk := &chunks[fetched.Partition]
		chunk.Next, chunk.End = chunk.from, fetched.HighWatermark
		if chunk.Err = codeError(sarama.KError(fetched.ErrorCode)); chunk.Err == nil {
			chunk.batches, chunk.Err = splitBatches(fetched.RecordBatches)
		}
		if n := len(chunk.batches); n > 0 {
			chunk.Next = max(chunk.from, chunk.batches[n-1].lastOffset()+1)
		}
	}
}

// Records yields the chunk's records, markers too. A record is valid only until the next.
// Each offset of a batch that cannot be read comes as an Unknown record, so that it holds up no other.
func (c *CommitLogChunk) Records() iter.Seq[*commitlog.Record] {
	return func(yield func(*commitlog.Record) bool) {
		var u unpacker
		defer u.release()
		var raw record.Record
		var r commitlog.Record
		for i := range c.batches {
			b := &c.batches[i]
			records, err := b.unpack(&u)
			raw.Offset = b.FirstOffset - 1
			for left := b.NumRecords; left > 0 && raw.Offset < b.lastOffset(); left-- {
				next := raw.Offset + 1
				if err == nil {
					err = b.readRecord(&records, &raw)
				}
				if err != nil {
					raw.Offset, r = next, commitlog.Record{Offset: next}
				} else {
					b.decodeLogged(&raw, &r)
				}
				if r.Offset >= c.from && !yield(&r) {
					return
				}
			}
		}
	}
}

func (b *batch) decodeLogged(raw *record.Record, r *commitlog.Record) {
	*r = commitlog.Record{Offset: raw.Offset, Batch: b.FirstOffset, Time: raw.Time}
	if b.isTransactional() {
		r.Producer = offsets.Some(b.ProducerID)
	}
	if !b.isControl() {
		decodeCoordinatorRecord(raw.Key, raw.Value, r)
		return
	}
	switch b.marker() {
	case "commit":
		r.Kind = commitlog.TxnCommitted
	case "abort":
		r.Kind = commitlog.TxnAborted
	}
}
