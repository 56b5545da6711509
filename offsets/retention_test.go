package offsets_test

import (
	"errors"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "tidemark/offsets"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestARetentionCutCountsTheUnreadOffsetsThatGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topic, g := &Topic{Name: "t", Logs: make([]Log, 3)}, &Group{Name: "g", State: Empty}
		kept, want, deleted := map[Partition]TimeOffset{}, GroupLoss{Group: "g"}, int64(0)
		for i := range topic.Logs {
			start := rapid.Int64Range(0, 5).Draw(t, "start")
			end, commit := start+rapid.Int64Range(0, 5).Draw(t, "length"), rapid.Int64Range(-1, 12).Draw(t, "commit")
			firstKept, log := rapid.Int64Range(start, end+2).Draw(t, "kept"), &topic.Logs[i] // past the end: written since
			*log = Log{Topic: "t", ID: int32(i), Watermarks: Some(Range{Start: start, End: end})}
			if firstKept != end {
				kept[log.Partition] = TimeOffset{Offset: Some(firstKept)}
			}
			if commit >= 0 {
				g.Positions = append(g.Positions, Position{Log: log, Commit: Some(At(commit))})
			}
			var unread int64
			for offset := start; offset < end && offset < firstKept; offset++ {
				deleted++
				if offset >= commit {
					unread++
				}
			}
			if unread > 0 && commit < 0 {
				want.Uncommitted++
			} else if unread > 0 {
				want.Lost, want.Partitions = want.Lost+unread, want.Partitions+1
			}
		}
		var cut RetentionCut
		cut.Count(topic, kept, []*Group{g}, (*Group).HasMembers)
		safe := want == GroupLoss{Group: "g"}
		if cut.Deleted != deleted || safe != (cut.Safe == 1) || !safe && !slices.Equal(cut.Losses, []GroupLoss{want}) {
			t.Fatalf("got %+v, want %d deleted and %+v", cut, deleted, want)
		}
	})
}

func TestARetentionCutNamesWhatItCannotRead(t *testing.T) {
	p := Partition{Topic: "t"}
	topic := &Topic{Logs: []Log{{Partition: p, Watermarks: Some(Range{End: 9})}}}
	var cut RetentionCut
	groups := []*Group{{Name: "g", Err: errors.New("denied")}}
	cut.Count(topic, map[Partition]TimeOffset{p: {Err: errors.New("no leader")}}, groups, (*Group).HasMembers)
	want := []string{"t/0 cannot be read: no leader", "group g cannot be read: denied"}
	if cut.Deleted != 0 || cut.Safe != 0 || !slices.Equal(cut.Problems, want) {
		t.Fatalf("got %+v", cut)
	}
}
