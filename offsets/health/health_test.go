package health_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/change"
	. "tidemark/offsets/health"
	"tidemark/offsets/reset"
)

func TestCaughtUpOnAnIdleTopic(t *testing.T) {
	tr := newTrace(3)
	tr.run(time.Minute, tr.flowing(5, 5)).run(3*time.Hour, tr.flowing(0, 5)).expect(t, CaughtUp, "No record is unread")
	// One record after hours of silence, committed a read later.
	tr.run(interval, tr.flowing(1, 0)).expect(t, KeepingUp, "10 s old")
	tr.run(interval, tr.flowing(0, 1)).expectNoAlarm(t)
}

func TestKeepingUp(t *testing.T) {
	tr := newTrace(3)
	tr.run(time.Hour, func(_ int, p *partition) {
		tr.produce(p, 100)
		p.commit = p.end() - 30
	}).expect(t, KeepingUp, "3 s old")
	tr.expectNoAlarm(t)
}

func TestKeepingUpAtADistance(t *testing.T) {
	tr := newTrace(1).produced(time.Hour, time.Second)
	tr.run(10*time.Minute, tr.flowing(10, 10)).expect(t, KeepingUp, "It reads 1/s while 1/s arrive, with its oldest unread record 1 h old")
	tr.expectNoAlarm(t)
}

func TestFallingBehind(t *testing.T) {
	tr := newTrace(2)
	tr.run(20*time.Minute, tr.flowing(100, 60)).expect(
		t, FallingBehind, "It reads 12/s while 20/s arrive, with its oldest unread record 8 min old",
	)
	if left := tr.health.Headroom.Value; left != 24*time.Hour-8*time.Minute {
		t.Fatalf("the headroom is %s", left)
	}
}

func TestCatchingUpAfterARewind(t *testing.T) {
	tr := newTrace(1)
	tr.run(time.Hour, tr.flowing(10, 10))
	tr.state = offsets.Empty
	tr.run(time.Minute, tr.flowing(10, 0))
	tr.partitions[0].commit = 0
	tr.run(time.Minute, tr.flowing(10, 0)).expect(t, Stopped, "Its last member left 2 min ago, with 3,720 offsets unread")
	tr.state = offsets.Stable
	tr.run(2*time.Minute, tr.flowing(10, 70)).expect(t, CatchingUp, "It reads 7/s while 1/s arrive, and needs about 8 min")
	tr.run(10*time.Minute, tr.flowing(10, 70)).expect(t, CaughtUp, "")
	tr.expectNoAlarm(t)
}

func TestOneStuckPartitionAmongAHundred(t *testing.T) {
	for _, denied := range []bool{false, true} {
		tr := newTrace(101)
		tr.denied = denied
		tr.run(10*time.Minute, tr.flowing(50, 50)).run(3*time.Minute+interval, func(id int, p *partition) {
			if id == 57 {
				tr.produce(p, 1)
			} else {
				tr.flowing(50, 50)(id, p)
			}
		}).expect(t, Stalled, "The commit on t/57 has not moved for 3 min, with 19 offsets unread")
	}
}

func TestStuckOnTheLastRecordOfAnIdleTopic(t *testing.T) {
	tr := newTrace(1)
	tr.run(time.Minute, tr.flowing(1, 1)).run(interval, tr.flowing(1, 0)).run(
		4*time.Minute, tr.flowing(0, 0),
	).expect(t, Stalled, "1 offset unread")
}

func TestConsumerThatKeepsCrashingIsStalled(t *testing.T) {
	tr := newTrace(1)
	tr.run(time.Minute, tr.flowing(5, 5))
	for range 5 {
		tr.state = offsets.Empty
		tr.run(time.Minute, tr.flowing(5, 0)).expect(t, Stopped, "")
		tr.state = offsets.Stable
		tr.run(50*time.Second, tr.flowing(5, 0))
	}
	tr.expect(t, Stalled, "t/0")
}

func TestTrailingMarkersRaiseNoAlarm(t *testing.T) {
	tr := newTrace(2)
	tr.run(time.Minute, func(_ int, p *partition) {
		tr.produce(p, 5)
		p.commit, p.written = p.end(), append(p.written, time.Time{})
	}).run(time.Hour, tr.flowing(0, 0)).expect(t, CaughtUp, "transaction markers")
	if tr.health.Lag != offsets.Some[int64](2) || tr.health.Age != offsets.Some[time.Duration](0) {
		t.Fatalf("lag %v, age %v", tr.health.Lag, tr.health.Age)
	}
	tr.run(time.Minute, func(_ int, p *partition) { p.start = p.end() }).expectNoAlarm(t) // retention takes the marker too
}

func TestOpenTransactionRaisesNoAlarmUnlessItHangs(t *testing.T) {
	tr := newTrace(1)
	p := tr.partitions[0]
	tr.run(5*time.Minute, tr.flowing(20, 20))
	p.openAt = offsets.Some(p.commit)
	tr.run(14*time.Minute, tr.flowing(20, 0)).expect(t, KeepingUp, "a transaction that is open on t/0")
	p.openAt = offsets.Maybe[int64]{}
	tr.run(3*interval, tr.flowing(20, 0)).run(5*time.Minute, tr.flowing(20, 5000)).expectNoAlarm(t)

	p.openAt = offsets.Some(p.commit)
	tr.run(21*time.Minute, tr.flowing(20, 0)).expect(t, Stalled, "A transaction has been open")
}

func TestSlowCommitsRaiseNoAlarm(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		tr := newTrace(2)
		every := time.Duration(rapid.IntRange(1, 7).Draw(rt, "reads between commits")) * interval
		tr.elapsed = time.Duration(rapid.IntRange(0, 6).Draw(rt, "phase")) * interval
		if rapid.Bool().Draw(rt, "without members") {
			tr.state, tr.protocol = offsets.Empty, ""
		}
		rates := rapid.SliceOfN(rapid.IntRange(0, 40), 60, 60).Draw(rt, "rates")
		tr.run(10*time.Minute, func(_ int, p *partition) {
			tr.produce(p, rates[int(tr.elapsed/interval)%len(rates)])
			if tr.elapsed%every == 0 {
				p.commit = p.end()
			}
		}).expectNoAlarm(t)
	})
}

func TestLongCommitGapsAreLearned(t *testing.T) {
	tr := newTrace(1)
	checkpoints := func(_ int, p *partition) {
		tr.produce(p, 10)
		if tr.elapsed%(10*time.Minute) == 0 {
			p.commit = p.end()
		}
	}
	clear(tr.run(10*time.Minute, checkpoints).seen)
	tr.run(2*time.Hour, checkpoints).expectNoAlarm(t)
	tr.run(31*time.Minute, tr.flowing(10, 0)).expect(t, Stalled, "30 min")
}

func TestLosingData(t *testing.T) {
	tr := newTrace(2).produced(time.Hour, time.Second)
	tr.state, tr.partitions[1].start = offsets.Empty, 500
	tr.run(interval, tr.flowing(0, 0)).expect(t, LosingData, "Retention deleted 500 unread offsets of t/1")
}

func TestLogPurgedJustAfterACommitLosesNothing(t *testing.T) {
	tr := newTrace(1)
	tr.run(time.Hour, func(_ int, p *partition) {
		tr.produce(p, 10)
		p.commit, p.start = p.end()-5, p.end()-2
	}).expectNoAlarm(t)
}

func TestUnknown(t *testing.T) {
	tr := newTrace(1).produced(time.Hour, time.Second)
	tr.run(interval, tr.flowing(10, 0)).expect(t, Unknown, "not been watched for long enough")
	tr.partitions[0].commit = 1e6
	tr.run(interval, func(int, *partition) {}).expect(t, Unknown, "past the log end")
}

func TestExpiryIsKnownOnlyIfItsClockWasSeenToStart(t *testing.T) {
	const week = 7 * 24 * time.Hour
	tr := newTrace(1).produced(time.Hour, time.Minute)
	tr.state = offsets.Empty
	tr.run(time.Minute, tr.flowing(0, 0))
	if !tr.health.Expires.IsZero() {
		t.Fatal("it was stopped before the first read")
	}
	tr.state = offsets.Stable
	left := tr.run(time.Minute, tr.flowing(0, 1)).now
	tr.state = offsets.Empty
	moved := tr.run(time.Hour, tr.flowing(0, 0)).now
	tr.run(interval, tr.flowing(0, 1))
	if !tr.health.Expires.Equal(left.Add(week)) {
		t.Fatalf("a classic group expires at %s, and its member left at %s", tr.health.Expires, left)
	}
	tr.protocol = ""
	tr.run(interval, tr.flowing(0, 0))
	if !tr.health.Expires.Equal(moved.Add(week)) {
		t.Fatalf("a group that never had members expires at %s, and was moved after %s", tr.health.Expires, moved)
	}
}

func TestEstimateForASteadyProducerIsWithinATenthOrAnInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		every := time.Duration(rapid.Int64Range(1, 1200).Draw(t, "seconds between records")) * time.Second
		tr := newTrace(1).produced(time.Duration(rapid.Int64Range(1, 5000).Draw(t, "records"))*every, every)
		p := tr.partitions[0]
		tr.state, p.start = offsets.Empty, rapid.Int64Range(0, p.end()-1).Draw(t, "start")
		p.commit = rapid.Int64Range(p.start, p.end()-1).Draw(t, "commit")
		reads := rapid.OneOf(rapid.Just(3), rapid.IntRange(3, 1500)).Draw(t, "reads")
		follows := rapid.Bool().Draw(t, "it reads")
		tr.run(time.Duration(reads)*interval, func(int, *partition) {
			for next := p.written[p.end()-1].Add(every); !next.After(tr.now); next = next.Add(every) {
				p.written = append(p.written, next)
				if follows && tr.elapsed < time.Duration(reads-2)*interval {
					p.commit++
				}
			}
		})
		want := tr.now.Sub(p.written[p.commit])
		if got := tr.health.Age; !got.Known || (got.Value-want).Abs() > max(want/10, interval) {
			t.Fatalf("the age is %v, want %s", got, want)
		}
	})
}

func TestOurOwnMovesLeaveAGroupStopped(t *testing.T) {
	for _, apart := range []time.Duration{interval, 2 * time.Minute} {
		tr := newTrace(1).produced(time.Hour, time.Second)
		tr.state, tr.protocol = offsets.Empty, ""
		tr.run(time.Minute, tr.flowing(1, 0))
		for range 5 {
			p, log := tr.partitions[0], tr.health.Positions[0].Log
			move := change.MoveOf("g", log, offsets.Some(offsets.At(p.commit)), offsets.Some(offsets.At(p.commit+100)))
			move.Result, p.commit = reset.Verified, p.commit+100
			plan := &reset.Plan{WrittenAt: tr.now.Add(time.Second), EndedAt: tr.now.Add(2 * time.Second)}
			tr.writes = append(tr.writes, change.Write{Plan: plan, Moves: []reset.Move{move}})
			tr.run(apart, tr.flowing(1, 0))
		}
		tr.run(10*time.Minute, tr.flowing(1, 0))
		if len(tr.seen) != 1 || !tr.seen[Stopped] {
			t.Errorf("with moves %s apart, it has been %v", apart, tr.seen)
		}
	}
}

func TestStuckBeforeAFirstCommit(t *testing.T) {
	tr := newTrace(2).produced(time.Hour, time.Second)
	tr.partitions[1].uncommitted = true
	tr.run(time.Minute, tr.flowing(5, 5000)).expect(t, Unknown, "no commit on t/1")
	tr.run(3*time.Minute, tr.flowing(5, 5)).expect(t, Stalled, "no first commit on t/1 for 3 min, while 115 offsets arrived")

	found := tr.now
	tr.state = offsets.Empty
	tr.run(time.Minute, tr.flowing(0, 0)).expect(t, Stopped, "no commit on 1 partition")
	if tr.health.Recovered(Stalled, found) {
		t.Fatal("it has recovered by stopping")
	}
	tr.state = offsets.Stable
	tr.run(time.Minute, tr.flowing(5, 5)).expect(t, Stalled, "t/1")
	tr.partitions[1].uncommitted = false
	tr.run(interval, tr.flowing(5, 5)).expect(t, CaughtUp, "")
}

func TestPartitionsWithNoCommitThatRaiseNoAlarm(t *testing.T) {
	never := newTrace(1)
	never.partitions[0].uncommitted = true
	never.run(time.Hour, never.flowing(5, 0)).expectNoAlarm(t)

	old := newTrace(2).produced(time.Hour, time.Second) // whose records a consumer that starts at the latest passes over
	old.partitions[1].uncommitted = true
	old.run(time.Hour, old.flowing(0, 5000)).expectNoAlarm(t)

	empty := newTrace(2)
	empty.partitions[1].uncommitted = true
	empty.run(time.Hour, empty.flowing(0, 0)).expect(t, CaughtUp, "")
	if empty.health.Unknown != 0 {
		t.Fatal("a partition with no commit and no record makes the lag incomplete")
	}
}

func TestAStallEndsOnlyWhenItsCommitMoves(t *testing.T) {
	tr := newTrace(1)
	tr.run(time.Minute, tr.flowing(5, 5)).run(4*time.Minute, tr.flowing(5, 0)).expect(t, Stalled, "")
	found := tr.now
	for _, state := range []string{offsets.Empty, offsets.Stable, offsets.Empty, offsets.Stable} {
		tr.state = state
		if tr.run(interval, tr.flowing(5, 0)).health.Recovered(Stalled, found) {
			t.Fatalf("it has recovered, being %s", tr.health.Status)
		}
	}
	if !tr.run(interval, tr.flowing(5, 1000)).health.Recovered(Stalled, found) {
		t.Fatalf("it has not recovered, being %s", tr.health.Status)
	}
}
