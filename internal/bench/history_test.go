package bench

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/offsets/history"
)

const day = 24 * time.Hour

// busy is the workload with every commit changing at every read. Its logs are up to a billion offsets long,
// each gains 10 to 200 a second, and each commit trails by up to 2,000.
func busy(groups int, since time.Time) Past {
	end := func(at time.Time, partition int) int64 {
		random := rand.New(rand.NewPCG(uint64(partition), 0))
		return 2000 + random.Int64N(1e9) + (10+random.Int64N(190))*int64(at.Sub(since)/time.Second)
	}
	return Past{
		Groups: groups, Topics: min(topics, 2*groups), Partitions: partitions, End: end,
		Commit: func(at time.Time, group, partition int) int64 {
			return end(
				at.Add(-time.Duration(rand.New(rand.NewPCG(uint64(at.Unix()), uint64(group*1e4+partition))).Int64N(1e10))), partition,
			)
		},
	}
}

func archive(b *testing.B, database string) *monitor.Archive {
	return &monitor.Archive{
		Store: Store(b, database), Cluster: "default", Interval: 10 * time.Second,
		Limits: history.Limits{Retention: 90 * day, Bytes: 1 << 40},
	}
}

func never(time.Time) bool { return false }

// BenchmarkHistorySize records half an hour of the busy workload, and reports the disk that it takes, thinned copies and indexes included.
func BenchmarkHistorySize(b *testing.B) {
	const groups, reads = 2000, 180
	a, from := archive(b, Database(b)), time.Now().Truncate(time.Hour).Add(-time.Hour)
	Check(b, a.Backfill(b.Context(), busy(groups, from).Reads(
		from, from.Add(reads*a.Interval), func(time.Time) time.Duration { return a.Interval }, never,
	)))
	chunks, err := a.Store.SizedChunks(b.Context(), "default")
	Check(b, err)
	var size int64
	for _, chunk := range chunks {
		size += chunk.Bytes
	}
	b.ReportMetric(float64(size)/(groups*2*partitions*(reads+1)), "B/commit")
	b.ReportMetric(float64(b.Elapsed().Milliseconds())/(reads+1), "ms/read")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkHistoryReading reads 90 days in which each tier is as full as it gets.
func BenchmarkHistoryReading(b *testing.B) {
	database := Database(b)
	a, now := archive(b, database), time.Now()
	step := func(at time.Time) time.Duration {
		switch ago := now.Sub(at); {
		case ago < 3*time.Hour:
			return a.Interval
		case ago < day+time.Hour:
			return time.Minute
		case ago < 7*day+time.Hour:
			return 10 * time.Minute
		}
		return time.Hour
	}
	Check(b, a.Backfill(b.Context(), busy(20, now.Add(-90*day)).Reads(now.Add(-90*day), now, step, never)))
	s := serve(b, Fake(b), database)
	var charts []contender
	for _, length := range []string{"1h", "24h", "7d", "30d", "90d"} {
		charts = append(charts, contender{length, func(b *testing.B) {
			Equal(b, "a full chart", strings.Count(
				string(s.read(b, "/api/v1/group/history?name=group-00007&range="+length)), `"lag"`,
			) > 350, true)
		}})
	}
	race(b, "chart", 5*runs, charts...)
	each(b, "a moment", func(b *testing.B) {
		s.get(b, "/api/v1/group?name=group-00007&at="+now.Add(-45*day).Format(time.DateOnly))
	})
}
