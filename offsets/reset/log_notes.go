package reset

import (
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// Skipping returns, for each partition on which a chosen row skips ahead or makes a first commit, the furthest target.
func Skipping(moves []Move) map[offsets.Partition]int64 {
	targets := map[offsets.Partition]int64{}
	for i := range moves {
		m := &moves[i]
		if !m.Chosen || !m.To.Known || !m.Watermarks.Known {
			continue
		}
		log := m.Watermarks.Value
		if to := log.Clamp(m.To.Value.Offset); to > log.Clamp(m.From.Value.Offset) {
			targets[m.Partition] = max(targets[m.Partition], to)
		}
	}
	return targets
}

// OpenTransactionNotes warns of the targets that lie past the start of an open transaction, which is the last stable offset.
func OpenTransactionNotes(targets map[offsets.Partition]int64, lastStable map[offsets.Partition]offsets.Maybe[int64]) []string {
	var open []string
	for _, p := range slices.SortedFunc(maps.Keys(targets), offsets.Partition.Compare) {
		if stable := lastStable[p]; stable.Known && stable.Value < targets[p] {
			open = append(open, fmt.Sprintf("%s from offset %s", p, human.Number(stable.Value)))
		}
	}
	return noteOn(
		open, "The move goes past an open transaction, on %s. If that commits, the group still never reads its records before the target.",
	)
}

// TimestampNotes warns of the logs whose timestamps mislead a move by time: those with a record that is stamped far ahead,
// and those whose record just before the target has no timestamp.
func TimestampNotes(ahead map[offsets.Partition]offsets.TimeOffset, unstamped []offsets.Partition) []string {
	var future, none []string
	for _, p := range slices.SortedFunc(maps.Keys(ahead), offsets.Partition.Compare) {
		if found := ahead[p].Offset; found.Known {
			future = append(future, fmt.Sprintf("%s at offset %s", p, human.Number(found.Value)))
		}
	}
	for _, p := range unstamped {
		none = append(none, p.String())
	}
	return slices.Concat(
		noteOn(future, "A record is stamped more than a day ahead, perhaps in microseconds, on %s. "+
			"Kafka takes it for newer than any time that you ask for, so the target may be too early."),
		noteOn(none, "The record before the target has no timestamp, on %s. "+
			"Kafka takes such records for older than any time that you ask for, so the target may be too late."),
	)
}

func noteOn(places []string, format string) []string {
	if len(places) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, human.List(places, len(places)))}
}
