package kafka

import (
	"errors"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// pipelinedPlan is planOnFake with a writer that has one connection, and knows the coordinator.
func pipelinedPlan(t *testing.T, groups int) (*kfake.Cluster, *writer, []reset.Move) {
	t.Helper()
	fake, client, moves := planOnFake(t, groups)
	names, _ := offsets.Names(moves)
	state, err := client.Read(t.Context(), offsets.Query{Groups: names})
	if err != nil {
		t.Fatal(err)
	}
	w := client.newWriter(state)
	w.slots = make(chan struct{}, 1)
	return fake, w, moves
}

// Of 36 commits, 10 go into each pipeline.
func TestPipelineThatIsCutOffLeavesOnlyItsUnansweredCommitsInDoubt(t *testing.T) {
	fake, w, moves := pipelinedPlan(t, 36)
	var sent sync.Map
	fake.ControlKey(int16(kmsg.OffsetCommit), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		request := r.(*kmsg.OffsetCommitRequest)
		_, again := sent.LoadOrStore(request.Group, true)
		switch {
		case request.Group == "group-012" && !again:
			response := request.ResponseKind().(*kmsg.OffsetCommitResponse)
			response.Topics = []kmsg.OffsetCommitResponseTopic{{
				Topic: "orders", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.CoordinatorLoadInProgress.Code}},
			}}
			return response, nil, true
		case request.Group == "group-016":
			return nil, errors.New("hang up"), true
		case again && request.Group != "group-012":
			t.Errorf("%s was sent twice", request.Group)
		}
		return nil, nil, false
	})
	w.write(t.Context(), moves)
	for i, m := range moves {
		want := reset.Acknowledged
		if 16 <= i && i < 20 {
			want = reset.NoAnswer
		}
		if m.Result != want {
			t.Errorf("%s is %s: %s", m.Group, m.Result, m.Cause)
		}
	}
}

func TestSmallPlanWaitsForEachAnswerAndPipelinesStayWithinTheirSize(t *testing.T) {
	_, w, moves := pipelinedPlan(t, 100)
	lengths := func(groups, bytes int) (longest int) {
		commits := make([]*write, groups)
		for i := range commits {
			commits[i] = &write{rows: []*reset.Move{&moves[i]}, commitBytes: bytes}
		}
		for _, p := range w.pipelines(commits) {
			longest = max(longest, len(p.writes))
		}
		return longest
	}
	if few, many, large := lengths(3, 100), lengths(100, 100), lengths(100, commitBytes/2); few != 1 || many != 26 || large != 2 {
		t.Fatalf("the longest pipelines have %d, %d and %d commits", few, many, large)
	}
}
