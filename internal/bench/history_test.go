package bench

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/history"
)

const (
	day       = 24 * time.Hour
	readEvery = 10 * time.Second
)

// logEnd is where a log ends that is up to a billion offsets long, and gains 10 to 200 a second, unevenly.
func logEnd(at, since time.Time, partition int) int64 {
	random, second := rand.New(rand.NewPCG(uint64(partition), 0)), int64(at.Sub(since)/time.Second)
	first, rate := 3000+random.Int64N(1e9), 10+random.Int64N(190)
	return first + rate*second + rand.New(rand.NewPCG(uint64(partition), uint64(second))).Int64N(rate)
}

// allChanging is the workload with every commit changing at every read. Each trails its log by up to 10 seconds.
func allChanging(groups int, since time.Time) Past {
	end := func(at time.Time, partition int) int64 { return logEnd(at, since, partition) }
	return Past{
		Groups: groups, Topics: min(topics, 2*groups), Partitions: partitions, End: end,
		Commit: func(at time.Time, group, partition int) int64 {
			return end(
				at.Add(-time.Duration(rand.New(rand.NewPCG(uint64(at.Unix()), uint64(group*1e4+partition))).Int64N(1e10))), partition,
			)
		},
	}
}

// busyTenth is the busy workload. Between two reads, a random tenth of the partitions get up to 2,000 records.
// Each read finds that half of the groups have yet to commit them.
func busyTenth(groups, reads int, since time.Time) Past {
	random, ends := rand.New(rand.NewPCG(1, 1)), make([][topics * partitions]int64, reads+1)
	for p := range ends[0] {
		ends[0][p] = random.Int64N(1e9)
		for read := 1; read <= reads; read++ {
			ends[read][p] = ends[read-1][p]
			if random.IntN(10) == 0 {
				ends[read][p] += 1 + random.Int64N(2000)
			}
		}
	}
	readAt := func(at time.Time) int { return 1 + int(at.Sub(since)/readEvery) }
	return Past{
		Groups: groups, Topics: topics, Partitions: partitions, End: func(at time.Time, p int) int64 { return ends[readAt(at)][p] },
		Commit: func(at time.Time, group, p int) int64 {
			return ends[readAt(at)-int(rand.NewPCG(uint64(group), uint64(at.Unix())).Uint64()%2)][p]
		},
	}
}

// laggingTenth is the worst that a tenth can do. Every log grows all the time, and each commit catches up at one read in ten,
// at random. So the lags and waits of all partitions differ, and change.
func laggingTenth(groups int, since time.Time) Past {
	past, commits := allChanging(groups, since), map[[2]int]int64{}
	random, latest := rand.New(rand.NewPCG(1, 1)), past.Commit
	past.Commit = func(at time.Time, group, partition int) int64 {
		if at.Equal(since) || random.IntN(10) == 0 {
			commits[[2]int{group, partition}] = latest(at, group, partition)
		}
		return commits[[2]int{group, partition}]
	}
	return past
}

// withJobs adds 2,000 short-lived groups an hour to some reads. Each commits on one topic, and is gone after five minutes.
func withJobs(reads iter.Seq2[offsets.Window, *offsets.ClusterState]) iter.Seq2[offsets.Window, *offsets.ClusterState] {
	const apart, life = time.Hour / 2000, 5 * time.Minute
	return func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		born := map[int64]offsets.Group{}
		for window, state := range reads {
			last, others := window.To.UnixNano()/int64(apart), int64(len(state.Groups))
			for n := last - int64(life/apart); n <= last; n++ {
				model := state.Groups[n%others]
				job := offsets.Group{Name: fmt.Sprint("job-", n), Type: model.Type, State: offsets.Empty, Protocol: model.Protocol}
				job.Positions = slices.Clone(model.Positions[:partitions])
				for i, p := range born[n].Positions {
					job.Positions[i].Commit = p.Commit
				}
				born[n], state.Groups = job, append(state.Groups, job)
			}
			if !yield(window, state) {
				return
			}
		}
	}
}

func archive(b *testing.B, database string) *monitor.Archive {
	return &monitor.Archive{
		Store: Store(b, database), Cluster: "default", Interval: readEvery,
		Limits: history.Limits{Retention: 90 * day, Bytes: 1 << 40},
	}
}

func never(time.Time) bool { return false }

// BenchmarkHistorySize records half an hour of each workload. It reports the disk for each commit that has changed,
// thinned copies, log ends and indexes included, and how long it takes to go back to the last moment, which is the slowest.
func BenchmarkHistorySize(b *testing.B) {
	const groups, reads = 2000, 180
	from := time.Now().Truncate(time.Hour).Add(-time.Hour)
	to, step := from.Add((reads-1)*readEvery), func(time.Time) time.Duration { return readEvery }
	run := func(name string, states iter.Seq2[offsets.Window, *offsets.ClusterState]) {
		b.Run(name, func(b *testing.B) {
			a, changed, last := archive(b, Database(b)), 0, &offsets.ClusterState{}
			Check(b, a.Backfill(b.Context(), func(yield func(offsets.Window, *offsets.ClusterState) bool) {
				for window, state := range states {
					changed, last = changed+changedCommits(last, state), state
					if !yield(window, state) {
						return
					}
				}
			}))
			b.ReportMetric(float64(b.Elapsed().Milliseconds())/reads, "ms/read")
			chunks, err := a.Store.SizedChunks(b.Context(), "default")
			Check(b, err)
			var size int64
			for _, chunk := range chunks {
				size += chunk.Bytes
				b.Logf("tier %d: %d bytes", chunk.Tier, chunk.Bytes)
			}
			b.ReportMetric(float64(size)/float64(changed), "B/commit")
			began := time.Now()
			_, err = a.StateAt(b.Context(), nil, to, access.Everything().On("default"))
			Check(b, err)
			b.ReportMetric(float64(time.Since(began).Milliseconds()), "ms/all-groups")
			b.ReportMetric(0, "ns/op")
		})
	}
	run("all change", allChanging(groups, from).Reads(from, to, step, never))
	run("busy", withJobs(busyTenth(groups, reads, from).Reads(from, to, step, never)))
	run("lagging", laggingTenth(groups, from).Reads(from, to, step, never))
}

// changedCommits counts the commits that differ from those of the read before. First commits do not count.
func changedCommits(before, after *offsets.ClusterState) (changed int) {
	for i := range after.Groups {
		was := before.Group(after.Groups[i].Name)
		for j, p := range was.Positions {
			if p.Commit != after.Groups[i].Positions[j].Commit {
				changed++
			}
		}
	}
	return changed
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
	Check(b, a.Backfill(b.Context(), allChanging(20, now.Add(-90*day)).Reads(now.Add(-90*day), now, step, never)))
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
