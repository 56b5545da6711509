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
	batches     []batch
	aborted     []kmsg.FetchResponseTopicPartitionAbortedTransaction // by their first offsets
	uncommitted bool                                                 // it lies past the last stable offset
}

// Records yields the chunk's records from the offset that was asked for, without transaction markers. An error ends it.
// A record is valid only until the next, so one that is kept must be cloned.
func (c *Chunk) Records() iter.Seq2[*record.Record, error] { return c.RecordsByBatch(func([]byte) {}) }

// RecordsByBatch is Records, and shows each batch's unpacked bytes to a function before it yields that batch's records.
func (c *Chunk) RecordsByBatch(unpacked func([]byte)) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		d := acquireDecompressor()
		defer d.release()
		var r record.Record
		for b, txn := range c.withTxnStatus() {
			if b.isControl() {
				continue
			}
			r.Txn = txn
			records, err := b.recordReader(d)
			unpacked(records.Src)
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
