// Package record holds the records and batches of a log, and pages of them, as plain values.
package record

import (
	"bytes"
	"slices"
	"time"

	"tidemark/internal/human"
)

// TxnStatus is what became of the transaction that a record was written in.
type TxnStatus string

// The statuses. A record written outside any transaction counts as committed.
const (
	TxnCommitted TxnStatus = ""
	TxnAborted   TxnStatus = "aborted"
	TxnOpen      TxnStatus = "undecided" // it lies behind a transaction that is still open
)

// Header is a record's header.
type Header struct{ Key, Value []byte }

// Record is one record of a log. A nil key or value is null, which differs from empty.
type Record struct {
	Offset     int64
	Time       time.Time // zero if it has no timestamp
	Key, Value []byte
	Headers    []Header
	Txn        TxnStatus
	Omitted    string // a sentence that says what the record lacks here, because of a limit
	Bare       bool   // it lacks its key and value too, which are not null for that
}

// MaxHeaders is how many headers a record may have for them to be read. An empty one takes 2 bytes in a batch, and 48 in memory.
const MaxHeaders = 10_000

// TooManyHeaders is what a record with more has as its Omitted.
const TooManyHeaders = "Its headers are left out, since it has more than 10,000."

// Size returns about how many bytes of memory the record's key, value and headers take.
func (r *Record) Size() int {
	const headerOverhead = 48
	size := len(r.Key) + len(r.Value) + headerOverhead*len(r.Headers)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// CloneWithin is Clone for a record of up to some bytes. Of a larger one it leaves out the key, the value and the headers.
func (r *Record) CloneWithin(limit int) Record {
	if size := r.Size(); size > limit {
		omitted := "Its key, value and headers are left out, since they take " + human.Count(size, "byte") + "."
		return Record{Offset: r.Offset, Time: r.Time, Txn: r.Txn, Omitted: omitted, Bare: true}
	}
	return r.Clone()
}

// Clone returns a copy that shares no memory with the record.
func (r Record) Clone() Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return r
}
