package monitor_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"
	"time"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
)

// The history in testdata/schema14 is what the version with that schema wrote for these reads, with its answers.
var (
	schema14Start = time.Date(2026, 12, 31, 23, 50, 0, 0, time.UTC)
	schema14End   = schema14Start.Add(12*time.Minute + 20*time.Second)
)

// schema14Reads has a group that is rewound once and whose metadata changes, one that stands still, and one that vanishes.
func schema14Reads(from, to time.Time) iter.Seq2[offsets.Window, *offsets.ClusterState] {
	second := func(at time.Time) int64 { return int64(at.Sub(schema14Start) / time.Second) }
	past := Past{
		Groups: 3, Topics: 2, Partitions: 2, End: func(at time.Time, p int) int64 { return 5000 + second(at)*int64(p+1) },
		Commit: func(at time.Time, group, p int) int64 {
			if group > 0 || second(at) == 300 {
				return int64(7 + p)
			}
			return 4900 + second(at)*int64(p+1)
		},
	}
	reads := past.Reads(from, to, func(time.Time) time.Duration { return 20 * time.Second }, func(time.Time) bool { return false })
	return func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		for window, state := range reads {
			state.Groups[0].Positions[1].Commit.Value.Metadata = fmt.Sprint("at\x00", second(window.To))
			state.Groups[1].Positions[2].Commit.Value = offsets.Commit{Offset: 9, Epoch: 4, Metadata: "still"}
			if second(window.To) > 400 {
				state.Groups = state.Groups[:2]
			}
			if !yield(window, state) {
				return
			}
		}
	}
}

// answersOf describes some moments and charts of that history.
func answersOf(t *testing.T, a *monitor.Archive) (answers []string) {
	rights := access.Everything().On("c")
	for at := schema14Start; !at.After(schema14End); at = at.Add(100 * time.Second) {
		past, err := a.StateAt(t.Context(), nil, at, rights)
		Check(t, err)
		for _, g := range past.Groups {
			text := fmt.Sprint(g.Name, " at ", g.ReadAt.UTC().Format(time.TimeOnly), ": ", g.Lag, g.Age)
			for _, saved := range snapshot.Of(&offsets.ClusterState{Groups: []offsets.Group{g.Group}}).Offsets {
				text += fmt.Sprint(" ", saved.Commit)
			}
			answers = append(answers, text)
		}
	}
	for _, interval := range []time.Duration{10 * time.Second, time.Millisecond} { // the second is drawn from thinned samples
		archive := &monitor.Archive{Store: a.Store, Cluster: a.Cluster, Interval: interval}
		query := history.ChartQuery{Group: busy, From: schema14Start.Add(3 * time.Minute), To: schema14End}
		points, _, err := archive.Chart(t.Context(), query, rights)
		Check(t, err)
		for _, p := range points {
			answers = append(answers, fmt.Sprint(p.At.UTC().Format(time.TimeOnly), p.Lag, p.Age, p.Committed, p.End))
		}
	}
	return answers
}

func TestHistoryOfSchema14OpensWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	dump, err := os.ReadFile("testdata/schema14/history.sql")
	Check(t, err)
	answers, err := os.ReadFile("testdata/schema14/answers.json")
	Check(t, err)
	var want []string
	Check(t, json.Unmarshal(answers, &want))
	database := DatabaseAt(t, 14)
	Check(t, SQL(database, string(dump)))
	a := archiveIn(t, database, 1<<40)
	Equal(t, "the answers", strings.Join(answersOf(t, a), "\n"), strings.Join(want, "\n"))

	// The chunks that were open now get samples of the new format, and thinned ones are made from both.
	end := schema14End.Add(10 * time.Minute)
	Check(t, a.Backfill(t.Context(), schema14Reads(schema14End.Add(20*time.Second), end)))
	Equal(t, "the old moments", strings.Join(answersOf(t, a)[:21], "\n"), strings.Join(want[:21], "\n"))
	for _, finest := range []history.Tier{history.EveryRead, 1, 2} {
		Check(t, SQL(database, fmt.Sprintf(`DELETE FROM history_chunks WHERE tier BETWEEN 0 AND %d`, finest-1)))
		for at := schema14End.Add(-time.Minute); !at.After(end); at = at.Add(time.Minute) {
			past, err := a.StateAt(t.Context(), []string{busy, idle}, at, access.Everything().On("c"))
			Check(t, err)
			for _, state := range schema14Reads(past.At, past.At) {
				got := snapshot.Of(past.ClusterState()).Offsets
				Equal(t, fmt.Sprint("the commits at ", at), fmt.Sprint(got), fmt.Sprint(snapshot.Of(state).Offsets))
			}
			Equal(t, "a sample within a step", at.Sub(past.At) <= finest.Step()+20*time.Second, true)
		}
	}
}
