package reset_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	"tidemark/offsets/access"
	. "tidemark/offsets/reset"
)

// running gives the group of a cluster state a member.
func running(now FreshState) FreshState {
	g := &now.Groups[0]
	g.State, g.Members, g.MembersRemovable = Stable, []Member{{ID: "m", Topics: []string{topic}}}, true
	return now
}

func TestLiveMoveTakesTheLastCommitsAndNeverRewindsASkip(t *testing.T) {
	logs, rights := []Range{{End: 100}}, access.Everything().On("default")
	rapid.Check(t, func(t *rapid.T) {
		commits := rapid.SliceOfN(rapid.Int64Range(0, 20), 4, 4).Draw(t, "commits at the preview, the check and two attempts")
		slices.Sort(commits)
		target := rapid.Int64Range(0, 20).Draw(t, "target")
		previewed := previewOf(t, ofTopic(ToOffset{target}), running(cluster(logs, commits[0])))
		plan, rows, checked := &Plan{ClusterID: "c", Live: true}, slices.Clone(previewed), running(cluster(logs, commits[1]))
		if Recheck(plan, rows, checked, rights) != "" {
			return
		}
		if Blocked(rows) || !NeedsRemoval(rows, checked.Group("g")) {
			t.Fatalf("the row is %+v", rows[0])
		}
		for _, last := range commits[2:] {
			MarkAttemptFailed(rows, "a member was back")
			TakeLastCommits(plan, rows, previewed, checked.ClusterState, cluster(logs, last).Group("g"))
			MarkInFlight(rows)
			passedSkip := commits[0] < target && target < last
			if m := &rows[0]; m.From.Value.Offset != last || m.To.Value.Offset != target || m.InFlight() == passedSkip {
				t.Fatalf("with the last commit at %d, the row is %+v", last, *m)
			}
		}
	})
}

func TestWhatAReadBackMakesOfALiveRow(t *testing.T) {
	for name, c := range map[string]struct {
		from, to, held int64
		resumed        bool
		want           Result
	}{
		"the target holds":                          {80, 20, 20, false, Verified},
		"the old position is back, with no member":  {80, 20, 80, false, Overwritten},
		"a later one is, with no member":            {80, 20, 85, false, Overwritten},
		"a member may have replayed it all":         {80, 20, 85, true, MovedOn},
		"a member may have, or the write is lost":   {80, 20, 80, true, Acknowledged},
		"a skip is undone, though a member is back": {20, 80, 25, true, Overwritten},
		"the old position is past the skip":         {20, 80, 85, false, MovedOn},
	} {
		m := Move{From: Some(At(c.from)), To: Some(At(c.to)), Chosen: true, Result: Acknowledged, Topic: topic}
		if m.ReadBackLive(cluster([]Range{{End: 100}}, c.held).Group("g"), c.resumed); m.Result != c.want {
			t.Errorf("%s: the row is %s", name, m.Result)
		}
	}
}

func TestStretchesHoldEachRecordOfAPlanOnce(t *testing.T) {
	type place struct {
		effect Effect
		offset int64
	}
	rapid.Check(t, func(t *rapid.T) {
		log, want := Range{Start: 5, End: 30}, map[place]int{}
		moves := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Move {
			from, to := rapid.Int64Range(0, 35).Draw(t, "from"), rapid.Int64Range(5, 30).Draw(t, "to")
			result := rapid.SampledFrom([]Result{Verified, Refused}).Draw(t, "result")
			return Move{Watermarks: Some(log), From: Some(At(from)), To: Some(At(to)), Chosen: true, Result: result}
		})).Draw(t, "moves")
		for _, m := range moves {
			for offset := log.Start; offset < log.End && m.Result == Verified; offset++ {
				if from, to := m.From.Value.Offset, m.To.Value.Offset; from <= offset && offset < to {
					want[place{Skipped, offset}] = 1
				} else if to <= offset && offset < from {
					want[place{Replayed, offset}] = 1
				}
			}
		}
		for _, s := range Stretches(moves, Ended, "") {
			for offset := s.Start; offset < s.End; offset++ {
				want[place{s.Effect, offset}]--
			}
		}
		for at, left := range want {
			if left != 0 {
				t.Fatalf("%v is there %d times too seldom", at, left)
			}
		}
	})
}
