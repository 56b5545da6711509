// Package logs pages through the logs of partitions, and searches them. It joins no group and commits nothing.
package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

const (
	pageBytes      = 16 << 20        // a page ends early rather than hold more, and a record that alone takes more is bare
	smallPageBytes = 2 << 20         // up to which any number of pages can be read at once
	pageReaders    = 8               // partitions that are read at once
	pageTimeout    = 3 * time.Second // a page also ends once it has taken this long, as among countless markers or aborted records
)

// OnlyTimes is the RecordBytes of a query that needs no key, value or header.
const OnlyTimes = -1

// errLargePage is the answer to a query for a small page that is not one.
var errLargePage = errors.New("the page is large")

// Admission is asked before a reading holds more than a few megabytes, maybe several times. Its error ends the reading.
// A nil one admits everything.
type Admission func() error

func (a Admission) ask() error {
	if a == nil {
		return nil
	}
	return a()
}

// Query asks for a page of one partition.
type Query struct {
	Partition   offsets.Partition
	Range       offsets.Range // the offsets to look in
	Limit       int
	WithAborted bool
	RecordBytes int // a larger record comes bare; 0 for as many as a page holds

	small bool // fail rather than hold more than smallPageBytes
}

// Page is some records of one partition, in order.
type Page struct {
	Records          []record.Record
	Next             int64 // where the next page starts
	LastStableOffset int64 // where the oldest open transaction starts, or else the log end
	Aborted          int   // records that were left out

	size int
}

// Read reads one page.
func Read(ctx context.Context, client *kafka.Client, q Query) (Page, error) {
	page, started := Page{Next: q.Range.Start}, time.Now()
	fetchBytes := int32(min(q.Limit*4096, kafka.MaxFetchBytes))
	for page.Next < q.Range.End && time.Since(started) < pageTimeout {
		chunk, err := client.Fetch(ctx, q.Partition, page.Next, fetchBytes)
		if err != nil {
			return page, err
		}
		full, err := page.take(chunk, &q)
		chunk.Release()
		if full || err != nil {
			return page, err
		}
		page.Next, fetchBytes = min(chunk.Next, q.Range.End), min(2*fetchBytes, kafka.MaxFetchBytes)
		if page.Next >= chunk.Watermarks.End {
			break // the range may reach further, and a new leader's end may trail the old one's for a moment
		}
	}
	return page, nil
}

// take adds a chunk's records to the page, and reports whether the page ends among them.
func (page *Page) take(chunk *kafka.Chunk, q *Query) (full bool, err error) {
	page.LastStableOffset = chunk.LastStableOffset
	started, limit := time.Now(), cmp.Or(q.RecordBytes, pageBytes)
	for rec, err := range chunk.Records() {
		if err != nil || rec.Offset >= q.Range.End {
			return false, err
		}
		size := rec.Size()
		if size > limit {
			size = 0
		}
		switch {
		case rec.Txn == record.TxnAborted && !q.WithAborted:
			page.Aborted++
		case q.small && page.size+size > smallPageBytes:
			return false, errLargePage
		case len(page.Records) > 0 && page.size+size > pageBytes:
			return true, nil
		default:
			page.Records, page.size = append(page.Records, rec.CloneWithin(limit)), page.size+size
		}
		page.Next = rec.Offset + 1
		if len(page.Records) == q.Limit || time.Since(started) > pageTimeout { // a chunk can unpack to many gigabytes
			return true, nil
		}
	}
	return false, nil
}

// ReadBack reads the last page of a range. Its Next is where that page starts.
func ReadBack(ctx context.Context, client *kafka.Client, q Query) (Page, error) {
	page, started := Page{Next: q.Range.End}, time.Now()
	// Offsets may be far sparser than records, so each try reaches twice as far back.
	for reach := int64(q.Limit); page.Next > q.Range.Start && len(page.Records) < q.Limit && time.Since(started) < pageTimeout; reach *= 2 {
		window := q
		window.Range = offsets.Range{Start: max(page.Next-reach, q.Range.Start), End: page.Next}
		from, found := window.Range.Start, []record.Record(nil)
		for cut := false; window.Range.Start < window.Range.End; {
			part, err := Read(ctx, client, window)
			if err != nil || part.Next == window.Range.Start {
				return page, err
			}
			window.Range.Start, page.Aborted = part.Next, page.Aborted+part.Aborted
			found, cut = lastOf(append(found, part.Records...), q.Limit)
			if cut {
				from = found[0].Offset
			}
		}
		full := from > max(page.Next-reach, q.Range.Start)
		var cut bool
		page.Records, cut = lastOf(append(found, page.Records...), q.Limit)
		if cut {
			from = page.Records[0].Offset
		}
		page.Next = from
		if cut || full {
			break
		}
	}
	return page, nil
}

// lastOf keeps as many of the last records as a page holds, and reports whether that left any out.
func lastOf(records []record.Record, limit int) (last []record.Record, cut bool) {
	first := len(records)
	for size := 0; first > 0 && len(records)-first < limit; first-- {
		if size += records[first-1].Size(); size > pageBytes && first < len(records) {
			break
		}
	}
	return slices.Clone(records[first:]), first > 0
}
