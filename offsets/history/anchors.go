package history

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/offsets"
)

// Anchor is the timestamp of the record at an offset, in milliseconds. When a log was seen to reach an offset
// would not do: a producer may date its records before they arrive.
type Anchor struct {
	Offset    int64 `json:"o"`
	Timestamp int64 `json:"t"`
}

// Anchors is some anchors for each partition of a topic, in the order of their offsets. It outlives the log.
type Anchors [][]Anchor

// Add adds anchors to a partition whose log ends at an offset. It thins them, so that the way back from
// a commit to its anchor stays within about a quarter of the way on to the end, or within one gap between lookups.
func (a Anchors) Add(partition int32, end int64, found ...Anchor) {
	all := append(slices.Clone(found), a[partition]...)
	slices.SortStableFunc(all, func(x, y Anchor) int { return cmp.Compare(x.Offset, y.Offset) })
	all = slices.CompactFunc(all, func(x, y Anchor) bool { return x.Offset == y.Offset })
	var kept []Anchor
	for i, anchor := range all {
		if n := len(kept); n == 0 || i == len(all)-1 || all[i+1].Offset-kept[n-1].Offset > (end-all[i+1].Offset)/4 {
			kept = append(kept, anchor)
		}
	}
	a[partition] = kept
}

// Bound returns a time from which a group with a commit misses nothing. It is unknown if no anchor lies at or before the commit.
func (a Anchors) Bound(partition int32, commit int64) offsets.Resume {
	if int(partition) >= len(a) {
		return offsets.Resume{}
	}
	anchors, resume := a[partition], offsets.Resume{By: offsets.Earlier, Partitions: int32(len(a))}
	if i := sort.Search(len(anchors), func(i int) bool { return anchors[i].Offset > commit }); i > 0 {
		resume.Timestamp = anchors[i-1].Timestamp
	} else if commit > 0 {
		return offsets.Resume{}
	}
	return resume
}
