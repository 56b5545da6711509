package snapshot

import "tidemark/offsets"

// Comparison is how a snapshot differs from another, or from the present.
type Comparison struct {
	Left, Right *Snapshot // Right is nil for the present
	Differences []Difference
	Same        int
}

// Difference is a row on which two sets of commits disagree.
type Difference struct {
	offsets.GroupPartition
	Left, Right offsets.Maybe[int64]
	OtherLog    bool // the two offsets count different logs, so they cannot be compared
}

// Compare lists the rows on which two sets differ, and counts those on which they agree.
func Compare(left, right Set) (differences []Difference, same int) {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	l, r := left.Offsets, right.Offsets
	for len(l) > 0 || len(r) > 0 {
		switch {
		case len(l) > 0 && len(r) > 0 && l[0].GroupPartition == r[0].GroupPartition:
			otherLog := differ(left.ClusterID, right.ClusterID) || differ(l[0].TopicID, r[0].TopicID)
			if otherLog || l[0].Offset != r[0].Offset {
				differences = append(differences, Difference{
					l[0].GroupPartition, offsets.Some(l[0].Offset), offsets.Some(r[0].Offset), otherLog,
				})
			} else {
				same++
			}
			l, r = l[1:], r[1:]
		case len(r) == 0 || len(l) > 0 && l[0].Compare(r[0].GroupPartition) < 0:
			differences = append(differences, Difference{GroupPartition: l[0].GroupPartition, Left: offsets.Some(l[0].Offset)})
			l = l[1:]
		default:
			differences = append(differences, Difference{GroupPartition: r[0].GroupPartition, Right: offsets.Some(r[0].Offset)})
			r = r[1:]
		}
	}
	return differences, same
}
