package reset_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	"tidemark/offsets/access"
	. "tidemark/offsets/reset"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const topic = "orders"

// cluster is a cluster state with one topic and one stopped group, "g". A commit below 0 stands for none.
func cluster(spans []Range, commits ...int64) FreshState {
	logs := make([]Log, len(spans))
	group := Group{Name: "g", Type: Classic, State: Empty, Protocol: "consumer"}
	for i, watermarks := range spans {
		logs[i] = Log{Topic: topic, ID: int32(i), TopicID: "id", Watermarks: Some(watermarks)}
		if commits[i] >= 0 {
			group.Positions = append(group.Positions, Position{Log: &logs[i], Commit: Some(At(commits[i]))})
		}
	}
	return FreshState{ClusterState: &ClusterState{
		ClusterID: "c", Groups: []Group{group}, Topics: map[string]*Topic{topic: {Name: topic, Logs: logs}},
	}}
}

func drawSpans(t *rapid.T) []Range {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Range {
		start := rapid.Int64Range(0, 20).Draw(t, "start")
		return Range{Start: start, End: start + rapid.Int64Range(0, 20).Draw(t, "length")}
	}), 1, 4).Draw(t, "spans")
}

func drawCommits(t *rapid.T, n int) []int64 {
	return rapid.SliceOfN(rapid.Int64Range(-1, 45), n, n).Draw(t, "commits")
}

func ofTopic(strategy Strategy) *Request {
	return &Request{Strategy: strategy, Groups: []string{"g"}, Topics: []TopicChoice{{Topic: topic}}}
}

func drawOffset(t *rapid.T) int64 {
	return rapid.OneOf(rapid.Int64Range(-50, 50), rapid.Int64()).Draw(t, "offset")
}

func drawRequest(t *rapid.T) *Request {
	offset := drawOffset(t)
	r := ofTopic(rapid.SampledFrom([]Strategy{ToEarliest{}, ToLatest{}, ToOffset{max(offset, 0)}, ShiftBy{offset}}).Draw(t, "strategy"))
	r.Options = Options{AllowClamp: rapid.Bool().Draw(t, "clamp"), SkipUnmovable: true}
	return r
}

// stubLoader has a cluster in which no record is newer than any time, and the rows of an earlier, partial plan.
type stubLoader struct {
	Loader
	now     FreshState
	earlier []Move
}

func (l stubLoader) FreshState(context.Context, Query) (FreshState, error) { return l.now, nil }
func (l stubLoader) Running([]string) []string                             { return nil }

func (l stubLoader) OffsetsForTimes(context.Context, map[Partition]time.Time) map[Partition]TimeOffset {
	return nil
}

func (l stubLoader) Plan(context.Context, int64) (*Plan, []Move, error) {
	return &Plan{ClusterID: "c", State: Partial}, l.earlier, nil
}

func tryPreview(r *Request, now FreshState, earlier ...Move) (*Draft, error) {
	return Preview(context.Background(), r, stubLoader{now: now, earlier: earlier}, access.Actor{Grants: access.Everything()}.On("default"))
}

func previewOf(t rapid.TB, r *Request, now FreshState, earlier ...Move) []Move {
	t.Helper()
	draft, err := tryPreview(r, now, earlier...)
	if err != nil {
		t.Fatal(err)
	}
	return draft.Moves
}
