package reset_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	"tidemark/offsets/access"
	. "tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// shareGroup is a cluster whose group is a share group, which is done with some offsets past its start offset.
func shareGroup(end, start int64, delivered int) FreshState {
	now := cluster([]Range{{End: end}}, start)
	now.Groups[0].Type, now.Groups[0].Positions[0].Delivered = Share, int32(delivered)
	return now
}

func TestCountsOfAShareGroupAreExactOrSaidToBeUpperBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.Int64Range(0, 5).Draw(t, "start")
		done := append(slices.Repeat([]bool{true}, int(start)), rapid.SliceOfN(rapid.Bool(), 0, 10).Draw(t, "done")...)
		to := rapid.IntRange(0, len(done)).Draw(t, "target")
		count := func(offsets []bool, want bool) int {
			return len(slices.DeleteFunc(slices.Clone(offsets), func(is bool) bool { return is != want }))
		}
		now := shareGroup(int64(len(done)), start, count(done[start:], true))
		s := Summarize(previewOf(t, ofTopic(ToOffset{int64(to)}), now))
		skipped, again := int64(count(done[:to], false)), int64(count(done[to:], true))
		exact := s.Skipped == skipped && s.ReadAgain == again
		if s.Skipped < skipped || s.ReadAgain < again || !exact && !strings.Contains(fmt.Sprint(s.Cautions()), "upper bounds") {
			t.Fatalf("%d are skipped and %d read again, but the summary is %+v", skipped, again, s)
		}
	})
}

func TestQueuedSkipLeavesAloneAShareGroupThatHasAcknowledgedPastItsTarget(t *testing.T) {
	for delivered, want := range map[int]Result{10: "", 11: LeftAlone} {
		moves := previewOf(t, ofTopic(ToLatest{}), shareGroup(100, 20, 0))
		Recheck(&Plan{ClusterID: "c", Strategy: "latest", QueuedAt: time.Unix(1, 0)}, moves, shareGroup(150, 90, delivered), nil)
		if moves[0].Result != want {
			t.Errorf("with %d past the start offset, the result is %q", delivered, moves[0].Result)
		}
	}
}

func TestMissingGroupIsCreatedAsAShareGroupWhenItIsCopiedFromOne(t *testing.T) {
	now := shareGroup(100, 20, 0)
	now.Groups = append(now.Groups, Group{Name: "new", Type: Classic, State: Dead})
	r := &Request{Strategy: CopyGroup{"g"}, Groups: []string{"new"}, Committed: true, Options: Options{CreateGroup: true}}
	if moves := previewOf(t, r, now); !moves[0].Share {
		t.Errorf("the row is %+v", moves[0])
	}
}

// streamsApp is a cluster whose group has committed 50 on its input, and on its repartition topic unless that is below 0.
func streamsApp(name string, onRepartition int64) FreshState {
	now := cluster([]Range{{End: 100}}, 50)
	repartition := &Topic{Name: name + "-x-repartition"}
	repartition.Logs = []Log{{Topic: repartition.Name, Watermarks: Some(Range{End: 100})}}
	now.Topics[repartition.Name] = repartition
	g := &now.Groups[0]
	g.Name = name
	g.Topology = &Topology{Repartitions: []string{repartition.Name}, Changelogs: []string{name + "-s-changelog"}, Stateful: true}
	if onRepartition >= 0 {
		g.Positions = slices.Insert(g.Positions, 0, Position{Log: &repartition.Logs[0], Commit: Some(At(onRepartition))})
	}
	return now
}

type snapshotLoader struct {
	stubLoader
	saved snapshot.Set
}

func (l snapshotLoader) Snapshot(context.Context, int64) (*snapshot.Snapshot, snapshot.Set, error) {
	return &snapshot.Snapshot{}, l.saved, nil
}

func TestWhichPlansMoveAnInternalTopic(t *testing.T) {
	const internal = "g-x-repartition"
	all, named := Scope{AllGroups: true, Committed: true}, Scope{Groups: []string{"g"}, Topics: []TopicChoice{{Topic: internal}}}
	tick := []Edit{{Group: "g", Topic: internal, Chosen: true}}
	saved := func() snapshot.Set { return snapshot.Of(streamsApp("g", 30).ClusterState) }
	for name, c := range map[string]struct {
		request Request
		commit  int64
		moved   bool
	}{
		"all groups":                  {Request{Strategy: ToEarliest{}, Scope: all}, 50, false},
		"a skip":                      {Request{Strategy: ToLatest{}, Scope: all}, 50, false},
		"a deletion of offsets":       {Request{Strategy: DeleteOffsets{}, Scope: all}, 50, false},
		"an option of undo":           {Request{Strategy: ToEarliest{}, Scope: all, Options: Options{IncludeMoved: true}}, 50, false},
		"a named topic":               {Request{Strategy: ToEarliest{}, Scope: named}, 50, true},
		"a ticked row":                {Request{Strategy: ToEarliest{}, Scope: all, Edits: tick}, 50, true},
		"the current offsets":         {Request{Strategy: ToCurrent{}, Scope: all}, 50, true},
		"given offsets":               {Request{Strategy: ToOffsets{saved()}}, 50, true},
		"a restore that rewinds":      {Request{Strategy: Restore{}}, 50, false},
		"a restore that goes forward": {Request{Strategy: Restore{}}, 10, true},
		"a restore of a lost commit":  {Request{Strategy: Restore{}}, -1, true},
	} {
		loader := snapshotLoader{stubLoader{now: streamsApp("g", c.commit)}, saved()}
		draft, err := Preview(t.Context(), &c.request, loader, access.Actor{Grants: access.Everything()}.On("default"))
		if err != nil {
			t.Fatal(name, err)
		}
		for _, m := range draft.Moves {
			if m.Chosen != (c.moved || m.Topic != internal) {
				t.Errorf("%s: the row is %+v", name, m)
			}
		}
	}
}

func TestStateResetKeepsAnyNameOneWordForTheShell(t *testing.T) {
	const name = `--a 'b' "$(echo c)";*`
	now := streamsApp(name, -1)
	r := &Request{Strategy: ToEarliest{}, Groups: []string{name}, Committed: true}
	command := StateResets(previewOf(t, r, now), now, []string{"[::1]:9092", "b:9092"}, true)[0]
	words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+command).Output()
	want := "kafka-streams-application-reset.sh\n--bootstrap-server=[::1]:9092,b:9092\n--application-id=" + name +
		"\n--internal-topics=" + name + "-s-changelog," + name + "-x-repartition\n--config-file=client.properties\n"
	if err != nil || string(words) != want {
		t.Errorf("the shell made of %s:\n%s%v", command, words, err)
	}
	r.Strategy = ToLatest{}
	if commands := StateResets(previewOf(t, r, now), now, nil, false); len(commands) > 0 {
		t.Errorf("a skip offers %q", commands)
	}
}
