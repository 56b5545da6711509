package reset_test

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	. "tidemark/offsets"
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

// cluster is a reading with one topic and one stopped group, "g". A commit below 0 stands for none.
func cluster(spans []Range, commits ...int64) LiveState {
	logs := make([]Log, len(spans))
	group := Group{Name: "g", Type: Classic, State: Empty, Protocol: "consumer"}
	for i, watermarks := range spans {
		logs[i] = Log{Partition: Partition{Topic: topic, ID: int32(i)}, TopicID: "id", Watermarks: Some(watermarks)}
		if commits[i] >= 0 {
			group.Positions = append(group.Positions, Position{Log: &logs[i], Commit: Some(At(commits[i]))})
		}
	}
	return LiveState{ClusterState: &ClusterState{ClusterID: "c", Groups: []Group{group}, Topics: map[string]*Topic{topic: {Name: topic, Logs: logs}}}}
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

func drawRequest(t *rapid.T) *Request {
	r := &Request{
		Strategy: rapid.SampledFrom([]Strategy{ToEarliest, ToLatest, ToOffset, ShiftBy}).Draw(t, "strategy"),
		Scope:    Scope{Groups: []string{"g"}, Topics: []TopicChoice{{Topic: topic}}},
		Offset:   rapid.OneOf(rapid.Int64Range(-50, 50), rapid.Int64()).Draw(t, "offset"),
		Options:  Options{AllowClamp: rapid.Bool().Draw(t, "clamp"), SkipUnmovable: true},
	}
	if r.Strategy == ToOffset {
		r.Offset = max(r.Offset, 0)
	}
	return r
}

func mustPreview(t *rapid.T, r *Request, now LiveState, inputs Inputs) []Move {
	moves, err := Preview(r, now, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return moves
}
