package records

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/kafka"
	"tidemark/offsets"
)

// PartitionRange is the offsets of one partition to look in.
type PartitionRange struct {
	offsets.Partition
	offsets.Range
}

// Entry is a record with its partition, and with its key and value decoded.
type Entry struct {
	kafka.Record
	Partition            int32
	KeyDatum, ValueDatum Datum

	order int64
}

// Browse asks for a page of several partitions, merged by time.
type Browse struct {
	Ranges      []PartitionRange
	Backward    bool // the last page of the ranges, and not the first
	Limit       int
	WithAborted bool
}

// Merged is a page of several partitions. It holds every record from From up to Next, so paging misses and repeats none.
type Merged struct {
	Entries    []Entry // oldest first
	From, Next Cursor
	Aborted    int // records that were left out, here or close by
}

// Merge reads a page of each range, and keeps the records that come first. Each partition's stay in their order.
func Merge(ctx context.Context, client *kafka.Client, b Browse) (*Merged, error) {
	merged := &Merged{From: Cursor{}, Next: Cursor{}}
	reached, read := merged.Next, Read
	if b.Backward {
		reached, read = merged.From, ReadBack
	}
	for _, r := range b.Ranges {
		merged.From[r.ID], merged.Next[r.ID] = r.Start, r.End
	}
	var mu sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for _, r := range b.Ranges {
		readers.Go(func() error {
			page, err := read(ctx, client, Query{Partition: r.Partition, Range: r.Range, Limit: b.Limit, WithAborted: b.WithAborted})
			mu.Lock()
			defer mu.Unlock()
			reached[r.ID], merged.Aborted = page.Next, merged.Aborted+page.Aborted
			merged.Entries = b.keep(append(merged.Entries, b.entries(r.ID, page.Records)...), reached)
			return err
		})
	}
	err := readers.Wait()
	if b.Backward {
		slices.Reverse(merged.Entries)
	}
	return merged, err
}

// entries lists a partition's records in the direction of travel. One whose timestamp is out of order sorts with the one before it.
func (b Browse) entries(partition int32, records []kafka.Record) []Entry {
	entries, sign := make([]Entry, len(records)), int64(1)
	if b.Backward {
		slices.Reverse(records)
		sign = -1
	}
	for i, record := range records {
		if entries[i] = (Entry{Record: record, Partition: partition, order: sign * record.Time.UnixMilli()}); i > 0 {
			entries[i].order = max(entries[i].order, entries[i-1].order)
		}
	}
	return entries
}

// keep cuts entries down to a page, and takes the cursor back to those that it leaves out.
func (b Browse) keep(entries []Entry, reached Cursor) []Entry {
	slices.SortStableFunc(entries, func(x, y Entry) int {
		if b.Backward {
			return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(y.Partition, x.Partition))
		}
		return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(x.Partition, y.Partition))
	})
	n := 0
	for size := 0; n < min(len(entries), b.Limit) && size <= pageBytes; n++ {
		size += sizeOf(&entries[n].Record)
	}
	for _, left := range entries[n:] {
		if b.Backward {
			reached[left.Partition] = max(reached[left.Partition], left.Offset+1)
		} else {
			reached[left.Partition] = min(reached[left.Partition], left.Offset)
		}
	}
	return slices.Delete(entries, n, len(entries))
}
