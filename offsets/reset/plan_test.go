package reset_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	. "tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func TestLagAndLostAddUpToTheDistanceToTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans := drawSpans(t)
		for _, p := range cluster(spans, drawCommits(t, len(spans))...).Groups[0].Positions {
			lag, lost, watermarks := p.Lag().Value, p.Lost().Value, p.Log.Watermarks.Value
			if lag < 0 || lost < 0 || lag > watermarks.End-watermarks.Start || lag+lost != max(watermarks.End-p.Commit.Value.Offset, 0) {
				t.Fatalf("commit %d in %v has lag %d and lost %d", p.Commit.Value.Offset, watermarks, lag, lost)
			}
		}
	})
}

func TestTargetsLieInTheLogAndTotalsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans, r := drawSpans(t), drawRequest(t)
		now := cluster(spans, drawCommits(t, len(spans))...)
		moves := previewOf(t, r, now)
		var lagBefore int64
		for _, m := range Chosen(moves) {
			watermarks, to := m.Watermarks.Value, m.To.Value.Offset
			exact, isExact := r.Strategy.(ToOffset)
			pastEnd := isExact && exact.Offset > watermarks.End && !r.Options.AllowClamp
			if stays := OffsetOf(m.From) == Some(to); (m.Obstacle == PastEnd) != (pastEnd && !stays) ||
				!pastEnd && watermarks.Clamp(to) != to {
				t.Fatalf("%+v", m)
			}
			shift, isShift := r.Strategy.(ShiftBy)
			if change := m.Change().Value; isShift && change != 0 && change < 0 != (shift.Offsets < 0) {
				t.Fatalf("a shift by %d went the wrong way: %+v", shift.Offsets, m)
			}
			if m.Obstacle == "" {
				lagBefore += watermarks.End - watermarks.Clamp(m.From.Value.Offset)
			}
		}
		if s := Summarize(moves); s.LagAfter != lagBefore+s.ReadAgain-s.Skipped-s.BeforeFirst {
			t.Fatalf("lag was %d, and the summary is %+v", lagBefore, s)
		}
	})
}

func TestWhatWasPreviewedIsWhatIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans, r := drawSpans(t), drawRequest(t)
		r.Options.AllowClamp = true
		previewed := previewOf(t, r, cluster(spans, drawCommits(t, len(spans))...))
		plan := &Plan{ClusterID: "c", Strategy: r.Strategy.Name()}
		if rapid.Bool().Draw(t, "queued") {
			plan.QueuedAt = time.Unix(1, 0)
		}
		commits := make([]int64, len(spans))
		for i, m := range previewed {
			commits[i] = m.From.Value.Offset
			if !m.From.Known {
				commits[i] = -1
			}
			commits[i] = max(commits[i]+rapid.SampledFrom([]int64{0, 0, 0, 0, 1, 9, -1}).Draw(t, "progress"), -1)
			spans[i].Start = spans[i].Clamp(spans[i].Start + rapid.Int64Range(0, 2).Draw(t, "retention"))
		}
		moves, now := slices.Clone(previewed), cluster(spans, commits...)
		if Recheck(plan, moves, now, nil) != "" {
			return
		}
		for i, m := range moves {
			was := previewed[i]
			if !m.ShouldWrite() {
				if m.Chosen && (was.Change().Value < 0 || m.From.Value.Offset <= m.To.Value.Offset) {
					t.Fatalf("left alone: %+v, previewed as %+v", m, was)
				}
				continue
			}
			moved, back := m.From != was.From, was.From.Known && (!m.From.Known || m.From.Value.Offset < was.From.Value.Offset)
			switch {
			case m.From != now.Groups[0].CommitOn(m.Partition):
				t.Fatalf("the saved old offset is not the present one: %+v", m)
			case back || moved && plan.QueuedAt.IsZero():
				t.Fatalf("not stale: %+v, previewed as %+v", m, was)
			case m.To != was.To && m.To.Value.Offset != spans[i].Start || m.To.Value.Offset < was.To.Value.Offset:
				t.Fatalf("the target changed: %+v, previewed as %+v", m, was)
			case m.Change().Value < 0 && (was.Change().Value > 0 || r.Strategy == ToLatest{}):
				t.Fatalf("a skip became a rewind: %+v, previewed as %+v", m, was)
			}
		}
	})
}

func TestUndoLeadsBackToTheOldOffsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans, r := drawSpans(t), drawRequest(t)
		r.Strategy, r.Options.AllowClamp = ToOffset{max(drawOffset(t), 0)}, true
		before, after := drawCommits(t, len(spans)), make([]int64, len(spans))
		for i := range before {
			if before[i] >= 0 {
				before[i] = spans[i].Clamp(before[i])
			}
		}
		moves := previewOf(t, r, cluster(spans, before...))
		for i := range moves {
			moves[i].Result, after[i] = Verified, moves[i].To.Value.Offset
		}
		for i, m := range previewOf(t, &Request{Strategy: Undo{}}, cluster(spans, after...), moves...) {
			if !m.Chosen || m.Obstacle != "" || m.Delete != (before[i] < 0) || !m.Delete && m.To.Value.Offset != before[i] {
				t.Fatalf("the undo of %+v is %+v", moves[i], m)
			}
		}
	})
}

func TestComparingFindsExactlyTheEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans := drawSpans(t)
		set := snapshot.Of(cluster(spans, drawCommits(t, len(spans))...).ClusterState)
		var edits []Edit
		for _, saved := range set.Offsets {
			edits = append(edits, Edit{
				GroupPartition: saved.GroupPartition, Chosen: rapid.Bool().Draw(t, "keep"),
				Offset: rapid.Ptr(rapid.Int64Range(0, 45), true).Draw(t, "to"),
			})
		}
		edited, changes, _ := EditSnapshot(set, edits)
		differences, same := snapshot.Compare(set, edited)
		if len(differences) != len(changes) || same+len(changes) != len(set.Offsets) {
			t.Fatalf("%d changes, but %d differences and %d the same", len(changes), len(differences), same)
		}
		for i, d := range differences {
			if m := changes[i]; d != (snapshot.Difference{
				GroupPartition: m.GroupPartition, Left: OffsetOf(m.From), Right: OffsetOf(m.To),
			}) {
				t.Fatalf("%+v for %+v", d, m)
			}
		}
	})
}
