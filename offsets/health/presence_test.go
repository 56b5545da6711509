package health_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	. "tidemark/offsets/health"
)

const day = 24 * time.Hour

// running has members read all that there is, for a while.
func (tr *trace) running(length time.Duration) *trace {
	tr.state = offsets.Stable
	return tr.run(length, tr.flowing(2, 1e6))
}

// stopped has records arrive, with no members.
func (tr *trace) stopped(length time.Duration) *trace {
	tr.state = offsets.Empty
	return tr.run(length, tr.flowing(2, 0))
}

func TestServiceThatIsGoneIsDownUntilItCommitsAgain(t *testing.T) {
	tr := newTrace(2).running(time.Minute)
	tr.stopped(80*time.Second).expect(t, Stopped, "")
	found := tr.now
	tr.stopped(interval).expect(t, Down, "its last member left 1 min ago, with 36 offsets unread")

	for _, p := range tr.partitions { // somebody skips the backlog
		p.commit = p.end()
	}
	if tr.run(interval, tr.flowing(0, 0)).health.Recovered(Down, found) {
		t.Fatal("it has recovered without coming back")
	}
	found = tr.stopped(2 * time.Minute).now
	tr.state = offsets.Stable
	if tr.run(interval, tr.flowing(2, 0)).health.Recovered(Down, found) {
		t.Fatal("it has recovered by joining, and may crash before it commits")
	}
	if !tr.running(interval).health.Recovered(Down, found) {
		t.Fatalf("it has not recovered, being %s", tr.health.Status)
	}
	tr.stopped(2*time.Minute).expect(t, Down, "")
}

func TestServiceThatDiesInItsBacklogIsDown(t *testing.T) {
	tr := newTrace(1).produced(time.Hour, time.Second)
	tr.run(time.Minute, tr.flowing(2, 20)).stopped(2*time.Minute).expect(t, Down, "")
}

func TestServiceWithoutMembersIsDown(t *testing.T) {
	tr := newTrace(1)
	tr.state, tr.protocol = offsets.Empty, ""
	tr.run(10*time.Minute, tr.flowing(2, 2)).stopped(4*time.Minute).expect(t, Down, "nothing has committed for it")
}

func TestOldServiceThatCrashesOnATimerIsStillDown(t *testing.T) {
	tr := newTrace(1).running(day)
	for _, pause := range []time.Duration{5 * time.Minute, 5 * time.Minute, 5 * time.Minute, 7 * time.Hour, 5 * time.Minute} {
		tr.stopped(pause).expect(t, Down, "")
		tr.running(2 * interval)
	}
}

func TestRollingRestartsRaiseNoAlarm(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		tr := newTrace(2).running(5 * time.Minute)
		for _, reads := range rapid.SliceOfN(rapid.IntRange(0, 8), 1, 10).Draw(rt, "reads with no member") {
			tr.state = offsets.PreparingRebalance
			tr.run(interval, tr.flowing(2, 0)).stopped(time.Duration(reads) * interval)
			tr.running(time.Duration(rapid.IntRange(1, 20).Draw(rt, "reads with members")) * interval)
		}
		tr.expectNoAlarm(t)
	})
}

func TestServiceScaledToZeroRaisesNoAlarm(t *testing.T) {
	tr := newTrace(1).running(time.Hour)
	p := tr.partitions[0]
	tr.state, p.written = offsets.Empty, append(p.written, time.Time{}) // a marker is left
	tr.run(30*time.Minute, tr.flowing(0, 0)).stopped(time.Minute).running(time.Minute).expectNoAlarm(t)
}

func TestJobThatLeavesWhenItIsDoneRaisesNoAlarm(t *testing.T) {
	for _, pause := range []time.Duration{15 * time.Minute, 23 * time.Hour} {
		tr := newTrace(1).produced(pause, interval)
		for range 3 {
			tr.state = offsets.Stable
			for p := tr.partitions[0]; p.commit < p.end(); {
				tr.run(interval, tr.flowing(2, int(pause/interval/10)))
			}
			tr.stopped(pause)
		}
		tr.expectNoAlarm(t)
	}
}

func TestNightlyJobThatIdlesRaisesNoAlarm(t *testing.T) {
	tr := newTrace(1).stopped(9 * time.Hour)
	tr.read.Settings.Topics = nil
	for _, pause := range []time.Duration{23 * time.Hour, 5 * time.Minute, 23 * time.Hour, 71 * time.Hour} { // a second try; a weekend
		tr.running(time.Hour).stopped(pause)
	}
	tr.expect(t, Stopped, "It runs as a job, and last paused for 23 h")
	tr.expectNoAlarm(t)

	tr.running(9*time.Hour).stopped(2*time.Minute).expect(t, Down, "")
}

func TestFrequentJobThatIdlesIsLearned(t *testing.T) {
	tr := newTrace(1)
	clear(tr.running(2 * time.Minute).stopped(13 * time.Minute).running(2 * time.Minute).stopped(13 * time.Minute).seen)
	for _, pause := range []time.Duration{13 * time.Minute, 28 * time.Minute, 13 * time.Minute} {
		tr.running(2 * time.Minute).stopped(pause)
	}
	tr.expectNoAlarm(t)
}

func TestAbandonedGroupsRaiseNoAlarm(t *testing.T) {
	old := newTrace(1).produced(3*day, time.Hour)
	overtaken := newTrace(1).produced(time.Hour, time.Second)
	overtaken.partitions[0].start = 500
	emptied := newTrace(1)
	emptied.read.ExpiryClocks = map[string]time.Time{"g": emptied.now.Add(-2 * day)}
	for _, tr := range []*trace{old, overtaken, emptied} {
		tr.stopped(time.Hour).expectNoAlarm(t)
		if !tr.health.Abandoned || tr.health.NeedsAttention() {
			t.Fatalf("it is not abandoned: %s", tr.health.Reason)
		}
		if tr.running(interval).health.Abandoned {
			t.Fatal("it is abandoned while it runs")
		}
	}
}

func TestGroupThatRetentionOvertakesUnderWatchNeedsAttention(t *testing.T) {
	tr := newTrace(1).produced(time.Hour, time.Second).stopped(time.Minute)
	tr.partitions[0].start = 500
	if !tr.stopped(interval).health.NeedsAttention() {
		t.Fatal(tr.health.Reason)
	}
}

func TestServiceThatStaysDownIsAbandonedButNotRecovered(t *testing.T) {
	tr := newTrace(1).running(time.Hour)
	found := tr.now
	tr.stopped(4*day-interval).expect(t, Down, "")
	tr.stopped(interval).expect(t, Stopped, "It looks abandoned")
	if tr.health.Recovered(Down, found) {
		t.Fatal("it has recovered")
	}
}

func TestIdleTimeCountsOnlyWhatWasWatched(t *testing.T) {
	tr := newTrace(1).produced(30*day, day)
	expectIdle := func(want time.Duration) {
		t.Helper()
		if got := tr.health.Idle(); got != want {
			t.Fatalf("it has been idle for %s, want %s", got, want)
		}
	}
	tr.stopped(time.Hour + interval)
	expectIdle(time.Hour)
	tr.now = tr.now.Add(10 * day) // Tidemark is down
	tr.stopped(time.Hour + interval)
	expectIdle(2 * time.Hour)
	tr.partitions[0].commit++
	tr.stopped(interval)
	expectIdle(0)
	tr.running(time.Hour)
	expectIdle(0)
	tr.now = tr.now.Add(10 * day)
	tr.stopped(interval)
	expectIdle(0)
}
