package logs

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

// PartitionRange is the offsets of one partition to look in.
type PartitionRange struct {
	offsets.Partition
	offsets.Range
}

// Browse asks for a page of several partitions, merged by time.
type Browse struct {
	Ranges      []PartitionRange
	Backward    bool // the last page of the ranges, and not the first
	Limit       int
	WithAborted bool
	Evenly      bool // take from each partition in turn, whatever the timestamps
	RecordBytes int  // as in Query

	Admission Admission
}

// Merge reads a page of each range, and keeps the records that come first. Each partition's stay in their order.
func Merge(ctx context.Context, client *kafka.Client, b Browse) (*record.Merged, error) {
	merged := &record.Merged{From: record.Cursor{}, Next: record.Cursor{}}
	reached, read := merged.Next, Read
	if b.Backward {
		reached, read = merged.From, ReadBack
	}
	for _, r := range b.Ranges {
		merged.From[r.ID], merged.Next[r.ID] = r.Start, r.End
	}
	var mu, large sync.Mutex
	var kept []sortedEntry
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(pageReaders)
	for _, r := range b.Ranges {
		readers.Go(func() error {
			q := Query{
				Partition: r.Partition, Range: r.Range, Limit: b.Limit, WithAborted: b.WithAborted, RecordBytes: b.RecordBytes, small: true,
			}
			page, err := read(ctx, client, q)
			if errors.Is(err, errLargePage) { // those are read one at a time
				large.Lock()
				defer large.Unlock()
				if q.small, err = false, b.Admission.ask(); err == nil {
					page, err = read(ctx, client, q)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			reached[r.ID], merged.Aborted = page.Next, merged.Aborted+page.Aborted
			var size int
			if kept, size = b.keep(append(kept, b.entries(r.ID, page.Records)...), reached); err == nil && size > smallPageBytes {
				return b.Admission.ask()
			}
			return err
		})
	}
	err := readers.Wait()
	for _, e := range kept {
		merged.Entries = append(merged.Entries, e.Entry)
	}
	if b.Backward {
		slices.Reverse(merged.Entries)
	}
	if b.Evenly {
		sortByTime(merged.Entries)
	}
	return merged, err
}

// sortByTime sorts entries, and keeps each partition's in their order.
func sortByTime(entries []record.Entry) {
	latest, order := map[int32]int64{}, map[record.Place]int64{}
	for _, e := range entries {
		latest[e.Partition] = max(latest[e.Partition], e.Time.UnixMilli())
		order[e.Place()] = latest[e.Partition]
	}
	slices.SortStableFunc(entries, func(x, y record.Entry) int {
		return cmp.Or(cmp.Compare(order[x.Place()], order[y.Place()]), cmp.Compare(x.Partition, y.Partition))
	})
}

// Beyond reports whether the ranges next to a page may hold a record, and counts the aborted ones that it passes.
// Offsets alone do not tell, since markers, aborted records and compaction's gaps have them too.
func Beyond(ctx context.Context, client *kafka.Client, b Browse) (more bool, aborted int) {
	const surelyMore = 100_000 // offsets
	var size int64
	for _, r := range b.Ranges {
		size += r.End - r.Start
	}
	if size > surelyMore {
		return true, 0
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	for _, r := range b.Ranges {
		read, reach := Read, r.End
		if b.Backward {
			read, reach = ReadBack, r.Start
		}
		page, err := read(ctx, client, Query{
			Partition: r.Partition, Range: r.Range, Limit: 1, WithAborted: b.WithAborted, RecordBytes: OnlyTimes,
		})
		if err != nil || len(page.Records) > 0 || page.Next != reach { // whoever goes there meets the error
			return true, 0
		}
		aborted += page.Aborted
	}
	return false, aborted
}

// sortedEntry is an entry with its place in the direction of travel.
type sortedEntry struct {
	record.Entry
	order int64
}

// entries lists a partition's records in the direction of travel. One whose timestamp is out of order sorts with the one before it.
func (b Browse) entries(partition int32, records []record.Record) []sortedEntry {
	entries, sign := make([]sortedEntry, len(records)), int64(1)
	if b.Backward {
		slices.Reverse(records)
		sign = -1
	}
	for i, r := range records {
		entries[i] = sortedEntry{record.Entry{Record: r, Partition: partition}, sign * r.Time.UnixMilli()}
		if b.Evenly { // by lot within a turn, for when there are more partitions than records on a page
			entries[i].order = int64(i)<<32 | int64(rand.Uint32())
		} else if i > 0 {
			entries[i].order = max(entries[i].order, entries[i-1].order)
		}
	}
	return entries
}

// keep cuts entries down to a page, and takes the cursor back to those that it leaves out.
func (b Browse) keep(entries []sortedEntry, reached record.Cursor) (kept []sortedEntry, size int) {
	slices.SortStableFunc(entries, func(x, y sortedEntry) int {
		if b.Backward {
			return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(y.Partition, x.Partition))
		}
		return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(x.Partition, y.Partition))
	})
	n := 0
	for ; n < min(len(entries), b.Limit) && (n == 0 || size+entries[n].Size() <= pageBytes); n++ {
		size += entries[n].Size()
	}
	for _, left := range entries[n:] {
		if b.Backward {
			reached[left.Partition] = max(reached[left.Partition], left.Offset+1)
		} else {
			reached[left.Partition] = min(reached[left.Partition], left.Offset)
		}
	}
	return slices.Delete(entries, n, len(entries)), size
}
