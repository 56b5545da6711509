// Package logs pages through the logs of partitions, and searches them. It joins no group and commits nothing.
package logs

import (
	"context"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

const (
	pageBytes   = 16 << 20        // a page ends early once it holds this much
	pageTimeout = 3 * time.Second // or has taken this long, as among countless markers or aborted records
)

// Query asks for a page of one partition.
type Query struct {
	Partition   offsets.Partition
	Range       offsets.Range // the offsets to look in
	Limit       int
	WithAborted bool
}

// Page is some records of one partition, in order.
type Page struct {
	Records          []record.Record
	Next             int64 // where the next page starts
	LastStableOffset int64 // where the oldest open transaction starts, or else the log end
	Aborted          int   // records that were left out
}

// Read reads one page.
func Read(ctx context.Context, client *kafka.Client, q Query) (Page, error) {
	page, size, started := Page{Next: q.Range.Start}, 0, time.Now()
	fetchBytes := int32(min(q.Limit*4096, kafka.MaxFetchBytes))
	for page.Next < q.Range.End && time.Since(started) < pageTimeout {
		chunk, err := client.Fetch(ctx, q.Partition, page.Next, fetchBytes)
		if err != nil {
			return page, err
		}
		page.LastStableOffset = chunk.LastStableOffset
		for rec, err := range chunk.Records() {
			if err != nil {
				return page, err
			}
			if rec.Offset >= q.Range.End {
				break
			}
			if rec.Txn == record.TxnAborted && !q.WithAborted {
				page.Aborted++
				continue
			}
			page.Records = append(page.Records, rec.Clone())
			size += sizeOf(rec)
			if len(page.Records) == q.Limit || size > pageBytes {
				page.Next = rec.Offset + 1
				return page, nil
			}
		}
		page.Next, fetchBytes = min(chunk.Next, q.Range.End), min(2*fetchBytes, kafka.MaxFetchBytes)
		if page.Next >= chunk.Watermarks.End {
			break // the range may reach further, and a new leader's end may trail the old one's for a moment
		}
	}
	return page, nil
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
	first, size := len(records), 0
	for ; first > 0 && len(records)-first < limit && size <= pageBytes; first-- {
		size += sizeOf(&records[first-1])
	}
	return slices.Clone(records[first:]), first > 0
}

func sizeOf(r *record.Record) int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}
