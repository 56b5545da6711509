package kafka

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/record"
)

// Chunk is the part of a log that one fetch brought. It stays compressed, so it takes little memory however much it holds.
type Chunk struct {
	Watermarks       offsets.Range
	LastStableOffset int64 // where the oldest open transaction starts, or else the log end
	Next             int64 // where to go on

	partition   offsets.Partition
	from        int64
	frame       frame
	cancelled   <-chan struct{} // ends the wait for memory to unpack a batch in
	batches     []batch
	aborted     []kmsg.FetchResponseTopicPartitionAbortedTransaction // by their first offsets
	uncommitted bool                                                 // it lies past the last stable offset
}

// Records yields the chunk's records from the offset that was asked for, without transaction markers. An error ends it.
// A record is valid only until the next, so one that is kept must be cloned. Other readers may wait for its memory meanwhile.
func (c *Chunk) Records() iter.Seq2[*record.Record, error] { return c.RecordsByBatch(func([]byte) {}) }

// RecordsByBatch is Records, and shows each batch's unpacked bytes to a function before it yields that batch's records.
func (c *Chunk) RecordsByBatch(unpacked func([]byte)) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		u := unpacker{cancelled: c.cancelled}
		defer u.release()
		var r record.Record
		for b, txn := range c.withTxnStatus() {
			if b.isControl() || b.lastOffset() < c.from {
				continue
			}
			r.Txn = txn
			records, err := b.unpack(&u)
			unpacked(records.data)
			for left := b.NumRecords; left > 0 && err == nil; left-- {
				err = b.readRecord(&records, &r)
				if err == nil && r.Offset >= c.from && !yield(&r, nil) {
					return
				}
			}
			if err != nil {
				yield(nil, unreadable(c.partition, max(b.FirstOffset, c.from), err))
				return
			}
		}
	}
}

// SkipTo makes Records start at a later offset.
func (c *Chunk) SkipTo(offset int64) { c.from = offset }

// Release lets another fetch use the chunk's memory. That is optional, and the end of its records and batches.
func (c *Chunk) Release() {
	c.batches = nil
	c.frame.release()
}

// Batches describes the chunk's batches, except those that compaction has emptied.
func (c *Chunk) Batches() []record.Batch {
	var batches []record.Batch
	for b, txn := range c.withTxnStatus() {
		batches = append(batches, b.describe(txn))
	}
	return batches
}

// withTxnStatus yields each batch that has records, with the status of its transaction.
func (c *Chunk) withTxnStatus() iter.Seq2[*batch, record.TxnStatus] {
	return func(yield func(*batch, record.TxnStatus) bool) {
		upcoming := c.aborted
		aborting := map[int64]bool{} // by producer id, from the first offset of an aborted transaction to its marker
		for i := range c.batches {
			b := &c.batches[i]
			for len(upcoming) > 0 && upcoming[0].FirstOffset <= b.lastOffset() {
				aborting[upcoming[0].ProducerID] = true
				upcoming = upcoming[1:]
			}
			txn := record.TxnCommitted
			switch {
			case b.isControl():
				delete(aborting, b.ProducerID)
			case b.isTransactional() && c.uncommitted:
				txn = record.TxnOpen
			case b.isTransactional() && aborting[b.ProducerID]:
				txn = record.TxnAborted
			}
			if b.NumRecords > 0 && !yield(b, txn) {
				return
			}
		}
	}
}
