package offsets

import (
	"iter"
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// Row is a row of a plan, a snapshot or an audit entry.
type Row interface{ Key() GroupPartition }

// Key returns the row itself, also of the types that embed one.
func (r GroupPartition) Key() GroupPartition { return r }

// MaxRows is the most rows that one plan or snapshot holds.
const MaxRows = 2_000_000

// ErrTooManyRows refuses more than MaxRows.
var ErrTooManyRows = usererr.Invalid.Errorf("That is more than %s rows, the limit for one plan or snapshot.", human.Number(MaxRows))

// Runs splits items into their runs of equal keys.
func Runs[T any, K comparable](items []T, key func(*T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			first, n := key(&rest[0]), 1
			for n < len(rest) && key(&rest[n]) == first {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Names lists the distinct groups and topics of some rows, each in order.
func Names[T Row](rows []T) (groups, topics []string) {
	var last GroupPartition
	for i := range rows {
		row := rows[i].Key()
		if i == 0 || row.Group != last.Group {
			groups = append(groups, row.Group)
		}
		if i == 0 || row.Topic != last.Topic {
			topics = append(topics, row.Topic)
		}
		last = row
	}
	slices.Sort(groups)
	slices.Sort(topics)
	return slices.Compact(groups), slices.Compact(topics)
}

// NameContains reports whether the group's or the topic's name holds a filter's text, in any letter case.
func (r GroupPartition) NameContains(filter string) bool {
	filter = strings.ToLower(filter)
	return strings.Contains(strings.ToLower(r.Group), filter) || strings.Contains(strings.ToLower(r.Topic), filter)
}

// ByGroupAndTopic splits rows, which are in order, into runs of one group on one topic.
func ByGroupAndTopic[T Row](rows []T) iter.Seq[[]T] {
	return Runs(rows, func(row *T) [2]string {
		key := (*row).Key()
		return [2]string{key.Group, key.Topic}
	})
}
