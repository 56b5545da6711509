package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets/health"
)

// ownedBy starts a trace with a partition for each letter, which is the id of its owner.
func ownedBy(owners string) *trace {
	tr := newTrace(len(owners))
	tr.owners = strings.Split(owners, "")
	return tr
}

// uneven writes and reads so many records on each partition between two reads.
func (tr *trace) uneven(writes, reads []int) func(int, *partition) {
	return func(id int, p *partition) { tr.flowing(writes[id], reads[id])(id, p) }
}

func (tr *trace) standout() bool {
	for _, words := range []string{"rdkafka", "stands out", "is hot"} {
		if strings.Contains(tr.health.Reason, words) {
			return true
		}
	}
	return false
}

func (tr *trace) expectMembers(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, m := range tr.health.MemberLags() {
		rates := "unknown"
		if m.Rates.Known {
			rates = fmt.Sprintf("%.0f of %.0f", m.Rates.Value.Read, m.Rates.Value.Write)
		}
		got = append(got, fmt.Sprintf("%s: lag %d, %s, %s", m.ID, m.Lag.Value, m.Age.Value, rates))
	}
	if strings.Join(got, "; ") != want {
		t.Fatalf("got %s\nwant %s", strings.Join(got, "; "), want)
	}
}

func TestTheSlowOneOfTwoReplicasIsNamed(t *testing.T) {
	tr := ownedBy("aabb")
	tr.run(10*time.Minute, tr.uneven([]int{100, 100, 100, 100}, []int{100, 100, 50, 50})).expect(t, FallingBehind,
		"5 min old. Member rdkafka on 10.0.0.7 (id b) stands out, with a lag of 6,000: it reads 10/s while 20/s arrive.")
	tr.expectMembers(t, "a: lag 0, 0s, 20 of 20; b: lag 6000, 5m0s, 10 of 20")
	if got := tr.health.ReasonWithoutMembers(); !strings.HasSuffix(got, "5 min old.") {
		t.Fatalf("without members: %s", got)
	}
	tr.run(10*time.Minute, tr.flowing(100, 200)).expect(t, CaughtUp, "")
	if tr.standout() {
		t.Fatalf("once it has caught up: %s", tr.health.Reason)
	}
}

func TestASlowMemberIsNamedBeforeItsGroupNeedsAttention(t *testing.T) {
	tr := ownedBy("abc")
	tr.run(90*time.Second, tr.uneven([]int{100, 100, 100}, []int{100, 50, 100})).expect(t, KeepingUp, "(id b) stands out")
}

func TestAMemberThatReadsOnePartitionAtATimeIsNamed(t *testing.T) {
	tr := ownedBy("aabb").produced(time.Hour, time.Second)
	tr.run(time.Minute, tr.uneven([]int{0, 0, 0, 0}, []int{3600, 3600, 0, 20})).expect(t, CatchingUp, "(id b) stands out")
}

func TestAHotPartitionIsNamedRatherThanItsOwnerBlamed(t *testing.T) {
	const hot = "Partition t/2 is hot, with a lag of 30,000: it gets 100/s, and the topic's others 10/s on average."
	for owners, owner := range map[string]string{"aabb": " Its owner is rdkafka on 10.0.0.7 (id b).", "aaaa": "", "": ""} {
		tr := newTrace(4)
		tr.owners = ownedBy(owners).owners
		tr.run(10*time.Minute, tr.uneven([]int{100, 100, 1000, 100}, []int{100, 100, 500, 60})).expect(t, FallingBehind, "")
		if !strings.HasSuffix(tr.health.Reason, hot+owner) || !strings.HasSuffix(tr.health.ReasonWithoutMembers(), hot) {
			t.Errorf("owned by %q: %s", owners, tr.health.Reason)
		}
	}
}

func TestOneSlowPartitionOfAHealthyMemberIsNamed(t *testing.T) {
	tr := ownedBy("aabb")
	tr.run(10*time.Minute, tr.uneven([]int{100, 100, 100, 100}, []int{100, 100, 100, 50})).expect(t, FallingBehind,
		"Partition t/3 stands out, with a lag of 3,000. Its owner is rdkafka on 10.0.0.7 (id b).")
}

func TestAStallNamesItsOwnerIfThereIsJustOne(t *testing.T) {
	for want, reads := range map[string][]int{
		"unread. Its owner is rdkafka on 10.0.0.7 (id a).":       {0, 9, 9, 9},
		"unread. They all belong to rdkafka on 10.0.0.7 (id b).": {9, 9, 0, 0},
		"unread.": {9, 0, 0, 9},
	} {
		tr := ownedBy("aabb")
		tr.run(time.Minute, tr.flowing(9, 9)).run(4*time.Minute, tr.uneven([]int{9, 9, 9, 9}, reads)).expect(t, Stalled, "")
		lags := tr.health.MemberLags()
		if !strings.HasSuffix(tr.health.Reason, want) || lags[0].Stalled != (reads[0]*reads[1] == 0) {
			t.Errorf("got %s\nwant %s", tr.health.Reason, want)
		}
	}
}

func TestNothingStandsOutWhereNothingDiffers(t *testing.T) {
	for name, c := range map[string]struct {
		owners        string
		writes, reads []int
	}{
		"all are slow":                 {"aabb", []int{100, 100, 100, 100}, []int{50, 55, 60, 45}},
		"one merely owns more":         {"aaaaaaab", []int{99, 99, 99, 99, 99, 99, 99, 99}, []int{50, 50, 50, 50, 50, 50, 50, 50}},
		"two of three are slow":        {"abc", []int{100, 100, 100}, []int{50, 100, 50}},
		"a member works alone":         {"aa", []int{100, 100}, []int{50, 50}},
		"there is only one partition":  {"a", []int{100}, []int{50}},
		"a hot partition is kept up":   {"ab", []int{1000, 10}, []int{1000, 10}},
		"all are slow, and one is hot": {"abc", []int{1000, 100, 100}, []int{500, 50, 50}},
	} {
		tr := ownedBy(c.owners)
		for range 60 {
			if tr.run(interval, tr.uneven(c.writes, c.reads)).standout() {
				t.Fatalf("%s, after %s: %s", name, tr.elapsed, tr.health.Reason)
			}
		}
	}
}

func TestMembersThatKeepUpNeverStandOutWheneverTheyCommit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr := ownedBy("abc").produced(10*time.Minute, time.Second)
		every := rapid.SliceOfN(rapid.IntRange(1, 17), 3, 3).Draw(t, "reads between commits")
		phase := rapid.SliceOfN(rapid.IntRange(0, 16), 3, 3).Draw(t, "phases")
		writes := rapid.SliceOfN(rapid.IntRange(0, 200), 3, 3).Draw(t, "writes")
		for id, p := range tr.partitions { // each is somewhere between two commits when it is first read
			p.commit = p.end() - int64(phase[id]%every[id]*10)
		}
		for n := range 60 {
			tr.run(interval, func(id int, p *partition) {
				tr.produce(p, writes[id])
				if (n+1+phase[id])%every[id] == 0 {
					p.commit = p.end()
				}
			})
			if tr.standout() && tr.health.Status != Stalled {
				t.Fatalf("after %s: %s", tr.elapsed, tr.health.Reason)
			}
		}
	})
}

func TestAMembersRateIsItsOwnAcrossRebalances(t *testing.T) {
	tr := ownedBy("aacc")
	tr.run(10*time.Minute, tr.uneven([]int{100, 100, 100, 100}, []int{50, 50, 100, 100}))
	tr.owners = strings.Split("bbcc", "")
	fresh := tr.uneven([]int{100, 100, 100, 100}, []int{200, 200, 100, 100})
	tr.run(interval, fresh).expectMembers(t, "b: lag 5800, 4m50s, unknown; c: lag 0, 0s, 20 of 20")
	tr.run(2*interval, fresh).expectMembers(t, "b: lag 5400, 4m30s, 40 of 20; c: lag 0, 0s, 20 of 20")
}

func TestANarrowedGroupTellsNothingOfItsMembersOtherTopics(t *testing.T) {
	tr := ownedBy("ab")
	tr.run(10*time.Minute, tr.uneven([]int{100, 100}, []int{100, 50}))
	whole := tr.health
	tr.health = new(whole.Narrow(func(string) bool { return true }, &tr.read))
	tr.expect(t, Unknown, "may not see. Member rdkafka on 10.0.0.7 (id b) stands out, with a lag of 3,000.")
	tr.expectMembers(t, "a: lag 0, 0s, unknown; b: lag 3000, 5m0s, unknown")
	tr.health = new(whole.Narrow(func(string) bool { return false }, &tr.read))
	if tr.standout() || tr.health.MemberLags()[1].Lag.Known {
		t.Fatalf("with no topic: %s", tr.health.Reason)
	}
}

func TestTheTimeToCatchUpIsThatOfTheSlowestMember(t *testing.T) {
	tr := ownedBy("ab").produced(time.Hour, time.Second)
	tr.run(2*time.Minute, tr.uneven([]int{10, 10}, []int{250, 20})).expect(t, CatchingUp, "needs about 58 min")

	tr = ownedBy("ab").produced(time.Hour, time.Second)
	if left := tr.run(2*time.Minute, tr.uneven([]int{10, 10}, []int{250, 5})).health.CatchUp(); left.Known {
		t.Fatalf("it catches up in %s, though one member loses ground", left.Value)
	}
}
