// Package records reads pages of a log, and turns their bytes into something to show.
package records

import (
	"context"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
)

const (
	pageBytes = 16 << 20        // a page ends early once it holds this much
	pageTime  = 3 * time.Second // or has taken this long, as among countless markers or aborted records
)

// Query asks for a page of one partition.
type Query struct {
	Partition   offsets.Partition
	Range       offsets.Span // the offsets to look in
	Limit       int
	WithAborted bool
}

// Page is some records of one partition, in order.
type Page struct {
	Records []kafka.Record
	Next    int64 // where the next page starts
	Stable  int64 // where the oldest open transaction starts, or else the log end
	Aborted int   // records that were left out
}

// Read reads one page.
func Read(ctx context.Context, client *kafka.Client, q Query) (Page, error) {
	page, size, started := Page{Next: q.Range.Start}, 0, time.Now()
	fetchBytes := int32(min(q.Limit*4096, 1<<20))
	for page.Next < q.Range.End && time.Since(started) < pageTime {
		chunk, err := client.Fetch(ctx, q.Partition, page.Next, fetchBytes)
		if err != nil {
			return page, err
		}
		page.Stable = chunk.Stable
		for record := range chunk.Records() {
			if record.Offset >= q.Range.End {
				break
			}
			if record.Fate == kafka.Aborted && !q.WithAborted {
				page.Aborted++
				continue
			}
			page.Records = append(page.Records, record)
			if size += len(record.Key) + len(record.Value); len(page.Records) == q.Limit || size > pageBytes {
				page.Next = record.Offset + 1
				return page, nil
			}
		}
		if page.Next, fetchBytes = min(chunk.Next, q.Range.End), min(2*fetchBytes, 1<<20); page.Next >= chunk.Span.End {
			break // the range may reach further, and a new leader's end may trail the old one's for a moment
		}
	}
	return page, nil
}
