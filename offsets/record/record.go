// Package record holds the records and batches of a log, and pages of them, as plain values.
package record

import (
	"bytes"
	"slices"
	"time"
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
}

// Clone returns a copy that shares no memory with the record.
func (r Record) Clone() Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return r
}
