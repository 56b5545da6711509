package follow_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/follow"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const logEnd = 100_000

var (
	movedAt = time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	log     = offsets.Log{Topic: "orders", Watermarks: offsets.Some(offsets.Range{End: logEnd})}
)

func after(seconds int) time.Time { return movedAt.Add(time.Duration(seconds) * time.Second) }

func row(from, to int64) reset.Move {
	m := change.MoveOf("g", &log, offsets.Some(offsets.At(from)), offsets.Some(offsets.At(to)))
	m.Result = reset.Verified
	return m
}

func moved(from, to int64) *follow.MovedGroup {
	return follow.Begin(&reset.Plan{WrittenAt: movedAt}, []reset.Move{row(from, to)})[0]
}

// read is the group at a commit, some seconds after the move.
func read(seconds int, commit int64, running bool) *health.Health {
	position := offsets.Position{Log: &log, Commit: offsets.Some(offsets.At(commit))}
	g := offsets.Group{Name: "g", State: offsets.Empty, Positions: []offsets.Position{position}}
	if running {
		g.State, g.Members = offsets.Stable, []offsets.Member{{ID: "m", ClientID: "billing", Host: "10.0.0.1"}}
		g.Positions[0].Owner = &g.Members[0]
	}
	return new(health.Observe(nil, &g, &health.Read{Began: after(seconds), Ended: after(seconds), Changes: &change.State{}}))
}

func expectSentence(t *testing.T, g *follow.MovedGroup, seconds int, want string) {
	t.Helper()
	if got := g.Sentence(after(seconds)); !strings.HasSuffix(got, want) {
		t.Fatalf("after %d s it says %q, which does not end in %q", seconds, got, want)
	}
}

func TestNothingIsCalledDoneBeforeItWasSeen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := rapid.Int64Range(0, 50).Draw(t, "from"), rapid.Int64Range(0, 50).Draw(t, "to")
		if from == to {
			return
		}
		g, furthest, replayed := moved(from, to), to, int64(0)
		for i, commit := range rapid.SliceOf(rapid.Int64Range(0, 60)).Draw(t, "commits") {
			g.Observe(read(i, commit, true))
			furthest = max(furthest, commit)
			replay := g.Replay(after(i))
			if through := furthest > to && furthest >= from; g.Through() != through {
				t.Fatalf("at %d, it is through: %v", furthest, g.Through())
			}
			if replay.Done < replayed || replay.Done > replay.Size || replay.Size != max(from-to, 0) || replay.Left.Value < 0 {
				t.Fatalf("after %d, the replay is %+v", replayed, replay)
			}
			replayed = replay.Done
		}
	})
}

func TestWhatIsSaidOfAReplay(t *testing.T) {
	g := moved(1000, 0)
	g.Observe(read(5, 0, false))
	expectSentence(t, g, 5, "No member and no commit has been seen since the move.")
	g.Observe(read(10, 0, true))
	expectSentence(t, g, 10, "has committed nothing past the target yet.")
	g.Observe(read(20, 100, true))
	expectSentence(t, g, 20, "10% done: 100 of 1,000 offsets.")
	g.Observe(read(30, 200, true))
	expectSentence(t, g, 30, "At this pace it ends in 1 min.")
	expectSentence(t, g, 300, "The commit on orders/0 has stopped at 200.")
	g.Observe(read(310, 1000, true))
	g.Conclude(1)
	expectSentence(t, g, 999, "the group was past its old position 5 min after the move.")
}

func TestSkipToTheEndIsDoneOnlyOnceTheGroupRuns(t *testing.T) {
	g := moved(10, logEnd)
	for _, running := range []bool{false, true} {
		if g.Observe(read(1, logEnd, running)); g.Through() != running {
			t.Fatalf("running: %v, and through: %v", running, g.Through())
		}
	}
}

func TestWhenAReplayIsTooFastToBeBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		size    int64
		commits []int64 // one every 10 s, after an hour in which the group was stopped
		peak    float64
		want    reset.FollowUp
	}{
		"past it all at once":               {50_000, []int64{50_001}, 20, reset.FollowUpTooFast},
		"with a commit on the way":          {50_000, []int64{30_000, 50_001}, 20, reset.FollowUpDone},
		"as fast as it has read before":     {50_000, []int64{50_001}, 1000, reset.FollowUpDone},
		"no longer than one poll":           {500, []int64{501}, 0.1, reset.FollowUpDone},
		"with no rate to hold that against": {50_000, []int64{50_001}, 0, reset.FollowUpDone},
	} {
		g := moved(c.size, 0)
		g.Observe(read(3600, 0, false))
		for i, commit := range c.commits {
			g.Observe(read(3610+10*i, commit, true))
		}
		if g.Conclude(c.peak); g.Outcome != c.want {
			t.Errorf("%s: it is %s: %s", name, g.Outcome, g.Sentence(movedAt))
		}
	}
}

func TestOtherMovesEndAFollowUp(t *testing.T) {
	event := func(kind change.Kind, since int, from, to int64) []change.Event {
		window := offsets.Window{From: after(since), To: after(since + 10)}
		return []change.Event{{Kind: kind, Window: window, Moves: []reset.Move{row(from, to)}}}
	}
	plan := func(result reset.Result, ended time.Time) []change.Write {
		m := row(20, 70)
		m.Result = result
		return []change.Write{{Plan: &reset.Plan{ID: 2, WrittenAt: after(30), EndedAt: ended}, Moves: []reset.Move{m}}}
	}
	applied := plan(reset.Verified, after(31))
	for name, c := range map[string]struct {
		writes  []change.Write
		events  []change.Event
		want    reset.FollowUp
		unclear bool
	}{
		"a rewind since":                    {events: event(change.Rewind, 10, 30, 5), want: reset.FollowUpOverwritten},
		"an overwrite, found with the plan": {events: event(change.Overwritten, -5, 20, 5), want: reset.FollowUpOverwritten},
		"a rewind just before the plan":     {events: event(change.Rewind, -5, 90, 80), want: reset.Following},
		"one from the same target, earlier": {events: event(change.Rewind, -50, 20, 5), want: reset.Following},
		"a jump past the replay":            {events: event(change.Jump, 10, 20, 90), want: reset.FollowUpSuperseded},
		"a later plan":                      {writes: applied, want: reset.FollowUpSuperseded},
		"one that was refused":              {writes: plan(reset.Refused, after(31)), want: reset.Following},
		"one that is being applied":         {writes: plan(reset.NoAnswer, time.Time{}), want: reset.Following, unclear: true},
		"a rewind, and then a plan":         {applied, event(change.Rewind, 10, 30, 5), reset.FollowUpOverwritten, false},
		"a plan, and then a rewind":         {applied, event(change.Rewind, 40, 70, 5), reset.FollowUpSuperseded, false},
	} {
		g := moved(80, 20)
		if unclear := g.TakeOtherMoves(c.writes, c.events, &change.GroupState{}); g.Outcome != c.want || unclear != c.unclear {
			t.Errorf("%s: it is %s, and unclear is %v", name, g.Outcome, unclear)
		}
	}
}
