package overview_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/overview"
)

// busyRead is the n-th read of 2,000 groups on one topic of 50 partitions. In each group, the first member reads at half speed.
func busyRead(n, members int) overview.Read {
	topic := &offsets.Topic{Name: "orders", ID: "id", Logs: make([]offsets.Log, 50)}
	for id := range topic.Logs {
		topic.Logs[id] = offsets.Log{
			Topic: topic.Name, ID: int32(id), TopicID: topic.ID,
			Watermarks: offsets.Some(offsets.Range{End: int64(n) * 100}),
		}
	}
	state := &offsets.ClusterState{Topics: map[string]*offsets.Topic{topic.Name: topic}, Groups: make([]offsets.Group, 2000)}
	for i := range state.Groups {
		g := offsets.Group{Name: fmt.Sprintf("group-%04d", i), Type: offsets.Classic, State: offsets.Empty, Protocol: "consumer"}
		for m := range members {
			g.State = offsets.Stable
			g.Members = append(g.Members, offsets.Member{
				ID: fmt.Sprintf("rdkafka-%08x-0000-4000-8000-000000000000", m), ClientID: "rdkafka", Topics: []string{topic.Name},
			})
		}
		g.Positions = make([]offsets.Position, len(topic.Logs))
		for id := range topic.Logs {
			p := offsets.Position{Log: &topic.Logs[id], Commit: offsets.Some(offsets.At(0))}
			if members > 0 {
				p.Owner, p.Commit.Value.Offset = &g.Members[id%members], int64(n*min(50+id%members*50, 100))
				p.Owner.Owns = append(p.Owner.Owns, p.Log.Partition)
			}
			g.Positions[id] = p
		}
		state.Groups[i] = g
	}
	at := time.Unix(1_800_000_000+10*int64(n), 0)
	return overview.Read{From: at, To: at, State: state, Changes: &change.State{}}
}

// BenchmarkNextView builds the view of 100,000 commits, once the windows of the rates are full, and weighs it.
func BenchmarkNextView(b *testing.B) {
	for _, members := range []int{0, 5, 50} {
		b.Run(fmt.Sprint(members, " members"), func(b *testing.B) {
			view, n := overview.Empty(10*time.Second), 0
			for ; n < 40; n++ {
				view = view.Next(busyRead(n, members))
			}
			b.ReportAllocs()
			for ; b.Loop(); n++ {
				b.StopTimer()
				read := busyRead(n, members)
				b.StartTimer()
				view = view.Next(read)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			runtime.KeepAlive(view)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
		})
	}
}
