package reset

import (
	"cmp"
	"slices"

	"tidemark/offsets"
)

// Effect is what a move does to the records between its old offset and its target.
type Effect string

// The effects.
const (
	Skipped  Effect = "skipped"
	Replayed Effect = "replayed"
)

// Stretch is records of one partition on which a plan has an effect, for one of its groups or more.
type Stretch struct {
	offsets.Partition
	offsets.Range
	TopicID string
	Effect  Effect
}

// Stretches lists what a plan's rows have skipped or replayed, or are planned to, in order and with no record twice for one effect.
// Only narrows that to one effect, unless it is empty. A first commit and a deletion have neither, since no offset says where they start.
func Stretches(moves []Move, phase Phase, only Effect) []Stretch {
	var all []Stretch
	for i := range moves {
		m := &moves[i]
		if !m.Chosen || !m.ChangeIn(phase).Known {
			continue
		}
		from, to := m.Watermarks.Value.Clamp(m.From.Value.Offset), m.Watermarks.Value.Clamp(m.To.Value.Offset)
		if m.Skipped() > 0 && only != Replayed {
			all = append(all, Stretch{m.Partition, offsets.Range{Start: from, End: to}, m.TopicID, Skipped})
		}
		if again := m.ReadAgain(); again > 0 && only != Skipped {
			all = append(all, Stretch{m.Partition, offsets.Range{Start: to, End: to + again}, m.TopicID, Replayed})
		}
	}
	slices.SortFunc(all, func(a, b Stretch) int {
		return cmp.Or(cmp.Compare(a.Effect, b.Effect), a.Compare(b.Partition), cmp.Compare(a.Start, b.Start))
	})
	var merged []Stretch
	for _, s := range all {
		if n := len(merged) - 1; n >= 0 && merged[n].Effect == s.Effect && merged[n].Partition == s.Partition && s.Start <= merged[n].End {
			merged[n].End = max(merged[n].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
