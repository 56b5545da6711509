package monitor_test

import (
	"slices"
	"testing"
	"time"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

func TestMain(m *testing.M) { Main(m) }

const (
	day          = 24 * time.Hour
	busy, idle   = "group-00000", "group-00001"
	spike, moved = 40 * day, 60*day + 100*time.Minute // ago
)

func archiveIn(t *testing.T, database string, bytes int64) *monitor.Archive {
	limits := history.Limits{Retention: 90 * day, Bytes: bytes}
	return &monitor.Archive{Store: Store(t, database), Cluster: "c", Interval: 10 * time.Second, Limits: limits}
}

// months records 120 days in which each log gains a record a second. One group follows 10 behind, but for
// a spike and a rewind that each last one read. The other never moves. Tidemark was down from 20 to 18 days ago.
func months(t *testing.T, bytes int64) (a *monitor.Archive, now time.Time, endAt func(time.Time) int64) {
	t.Parallel()
	now = time.Date(2027, 1, 1, 13, 7, 0, 0, time.UTC)
	a = archiveIn(t, Database(t), bytes)
	endAt = func(at time.Time) int64 { return int64(at.Sub(now.Add(-200*day)) / time.Second) }
	past := Past{
		Groups: 2, Topics: 4, Partitions: 2,
		End: func(at time.Time, _ int) int64 { return endAt(at) }, Commit: func(at time.Time, group, _ int) int64 {
			switch ago := now.Sub(at); {
			case group == 1:
				return 7
			case ago == spike:
				return endAt(at) - 1200 // where it stood a read ago
			case ago == moved:
				return endAt(at) - 1e6
			}
			return endAt(at) - 10
		},
	}
	step := func(at time.Time) time.Duration {
		switch ago := now.Sub(at); {
		case ago <= 20*time.Minute:
			return 10 * time.Second
		case ago <= day, ago > spike-day && ago <= spike+day, ago > 59*day && ago <= 61*day:
			return 20 * time.Minute
		}
		return 12 * time.Hour
	}
	down := func(at time.Time) bool { return now.Sub(at) < 20*day && now.Sub(at) > 18*day }
	Check(t, a.Backfill(t.Context(), past.Reads(now.Add(-120*day), now, step, down)))
	return a, now, endAt
}

func TestMonthsOfHistory(t *testing.T) {
	a, now, endAt := months(t, 1<<40)
	at := func(group string, ago time.Duration) (commit int64, sampled time.Time) {
		t.Helper()
		past, err := a.StateAt(t.Context(), []string{group}, now.Add(-ago), access.Everything().On("c"))
		Check(t, err)
		Equal(t, "its positions", len(past.Groups[0].Positions), 4)
		return past.Groups[0].Positions[3].Commit.Value.Offset, past.Groups[0].ReadAt
	}

	for ago, oldest := range map[time.Duration]time.Duration{
		0: 0, 95 * time.Second: 10 * time.Second, 7 * time.Hour: 20 * time.Minute,
		spike - 5*time.Hour: time.Hour, 19 * day: day, 85*day + time.Hour: 12 * time.Hour,
	} {
		commit, sampled := at(busy, ago)
		Equal(t, "the commit of the sample that is named", commit, endAt(sampled)-10)
		if before := now.Add(-ago).Sub(sampled); before < 0 || before > oldest {
			t.Errorf("%s ago: the sample is %s older", ago, before)
		}
		commit, _ = at(idle, ago)
		Equal(t, "the idle group's commit", commit, 7)
	}
	commit, sampled := at(busy, moved-time.Second)
	Equal(t, "the commit just after the move", commit, endAt(now.Add(-moved))-1e6)
	Equal(t, "its time", now.Sub(sampled), moved)
	_, sampled = at(busy, moved+time.Second)
	Equal(t, "the time of the sample before the move", now.Sub(sampled), moved+20*time.Minute)
	_, err := a.StateAt(t.Context(), nil, now.Add(-110*day), access.Everything().On("c"))
	Equal(t, "history past its retention is gone", usererr.NotFound.Is(err), true)

	chart := func(q history.ChartQuery, from, to time.Duration) []history.ChartPoint {
		t.Helper()
		q.Window = offsets.Window{From: now.Add(-from), To: now.Add(-to)}
		plots, _, err := a.Chart(t.Context(), q, access.Everything().On("c"))
		Check(t, err)
		return plots
	}
	peak := func(plots []history.ChartPoint, since time.Duration) (lag int64) {
		for _, p := range plots {
			if now.Sub(p.At) < since {
				lag = max(lag, p.Lag.Value)
			}
		}
		return lag
	}
	plots := chart(history.ChartQuery{Group: busy}, 90*day, 0)
	Equal(t, "the peak of the move", peak(plots, 90*day), 4e6)
	Equal(t, "the peak that thinning kept", peak(plots, 50*day), 4*1200)
	Equal(t, "that of one partition", peak(chart(history.ChartQuery{
		Group: busy, Topic: "topic-0001", Partition: offsets.Some[int32](1),
	}, 90*day, 0), 50*day), 1200)
	Equal(t, "the last point", plots[len(plots)-1].At.Equal(now), true)
	gaps := slices.DeleteFunc(plots, func(p history.ChartPoint) bool { return p.Lag.Known })
	Equal(t, "one gap, where Tidemark was down", len(gaps) == 1 && now.Sub(gaps[0].At) == 19*day, true)

	plots = chart(history.ChartQuery{Group: idle}, 10*time.Minute, 0)
	Equal(t, "the points of ten minutes", len(plots), 60)
	for _, p := range slices.Concat(plots, chart(history.ChartQuery{Group: idle}, 12*day, 9*day)) {
		Equal(t, "the idle group's lag", p.Lag.Value, 4*(endAt(p.At)-7))
	}

	events, err := a.Store.Entries(t.Context(), "c", store.AuditFilter{Limit: 10})
	Check(t, err)
	Equal(t, "the one event", len(events) == 1 && events[0].Action == "outside.rewind" && now.Sub(events[0].Time) == moved, true)
}

func TestSizeLimitDropsTheOldestFirst(t *testing.T) {
	const limit = 1 << 20
	a, now, _ := months(t, limit)
	chunks, size := sizedChunks(t, a)
	if size > limit || now.Sub(chunks.Begins()) > 60*day || now.Sub(chunks.Begins()) < day {
		t.Fatalf("%d bytes, from %s on", size, chunks.Begins())
	}
	past, err := a.StateAt(t.Context(), nil, chunks.Begins(), access.Everything().On("c"))
	Check(t, err)
	Equal(t, "the offsets at its start", len(snapshot.Of(past.ClusterState()).Offsets), 8)
}

func sizedChunks(t *testing.T, a *monitor.Archive) (chunks history.Chunks, size int64) {
	t.Helper()
	chunks, err := a.Store.SizedChunks(t.Context(), "c")
	Check(t, err)
	for _, chunk := range chunks {
		size += chunk.Bytes
	}
	return chunks, size
}
