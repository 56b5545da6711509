package history

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/offsets/snapshot"
)

// TimeIndexEntry is the timestamp of the record at an offset, in milliseconds. When a log was seen to reach an offset
// would not do: a producer may date its records before they arrive.
type TimeIndexEntry struct {
	Offset    int64 `json:"o"`
	Timestamp int64 `json:"t"`
}

// TimeIndex is some entries for each partition of a topic, in the order of their offsets. It outlives the log.
type TimeIndex [][]TimeIndexEntry

// Add adds entries to a partition whose log ends at an offset. It thins them, so that the way back from
// a commit to its entry stays within about a quarter of the way on to the end, or within one gap between lookups.
func (a TimeIndex) Add(partition int32, end int64, found ...TimeIndexEntry) {
	all := append(slices.Clone(found), a[partition]...)
	slices.SortStableFunc(all, func(x, y TimeIndexEntry) int { return cmp.Compare(x.Offset, y.Offset) })
	all = slices.CompactFunc(all, func(x, y TimeIndexEntry) bool { return x.Offset == y.Offset })
	var kept []TimeIndexEntry
	for i, entry := range all {
		if n := len(kept); n == 0 || i == len(all)-1 || all[i+1].Offset-kept[n-1].Offset > (end-all[i+1].Offset)/4 {
			kept = append(kept, entry)
		}
	}
	a[partition] = kept
}

// ResumeBefore returns a time from which a group with a commit misses nothing. It is unknown if no entry lies at or before the commit.
func (a TimeIndex) ResumeBefore(partition int32, commit int64) snapshot.Resume {
	if int(partition) >= len(a) {
		return snapshot.Resume{}
	}
	entries, resume := a[partition], snapshot.Resume{By: snapshot.Earlier, Partitions: int32(len(a))}
	if i := sort.Search(len(entries), func(i int) bool { return entries[i].Offset > commit }); i > 0 {
		resume.Timestamp = entries[i-1].Timestamp
	} else if commit > 0 {
		return snapshot.Resume{}
	}
	return resume
}
