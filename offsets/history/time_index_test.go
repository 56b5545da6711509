package history_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
)

func TestGoingByAnAnchorSkipsNothingOnACopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(1, 30), 1, 200).Draw(t, "timestamps")
		index := make(history.TimeIndex, 1)
		for offset, at := range times {
			if offset == 0 || rapid.Bool().Draw(t, "looked up") {
				index.Add(0, int64(offset+1), history.TimeIndexEntry{Offset: int64(offset), Timestamp: at})
			}
		}
		commit := rapid.IntRange(0, len(times)).Draw(t, "commit")
		resume := index.ResumeBefore(0, int64(commit))
		if landed := slices.IndexFunc(times, func(at int64) bool {
			return at >= resume.Timestamp
		}); resume.By != snapshot.Earlier || landed > commit || len(index[0]) > 50 {
			t.Fatalf("%+v leads to %d, from %d index", resume, landed, len(index[0]))
		}
	})
}
