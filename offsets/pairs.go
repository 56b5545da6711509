package offsets

import (
	"cmp"
	"iter"
)

// Pair is one partition in two reads of a group. A side that lacks it has no log and no commit.
type Pair struct {
	Was, Is           *Position
	WasIndex, IsIndex int
}

// Partition names the pair's partition.
func (p Pair) Partition() Partition { return cmp.Or(p.Is.Log, p.Was.Log).Partition }

// Pairs matches up the positions of two reads of a group, in order.
func Pairs(before, after *Group) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		var none Position
		was, is := before.Positions, after.Positions
		for i, j := 0, 0; i < len(was) || j < len(is); {
			pair := Pair{Was: &none, Is: &none, WasIndex: i, IsIndex: j}
			switch {
			case i < len(was) && j < len(is) && was[i].Log.Partition == is[j].Log.Partition:
				pair.Was, pair.Is, i, j = &was[i], &is[j], i+1, j+1
			case j == len(is) || i < len(was) && was[i].Log.Compare(is[j].Log.Partition) < 0:
				pair.Was, i = &was[i], i+1
			default:
				pair.Is, j = &is[j], j+1
			}
			if !yield(pair) {
				return
			}
		}
	}
}
