package monitor_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

const noisy, modest = "group-00000", "group-00001"

// noisyReads has three groups of 20 commits. All the metadata of the first changes at each read, and one commit's of the second.
func noisyReads(from, to time.Time) iter.Seq2[offsets.Window, *offsets.ClusterState] {
	read := func(at time.Time) int64 { return int64(at.Sub(noon) / (10 * time.Second)) }
	text := func(seed int64, length int) string {
		random := make([]byte, length)
		_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(random)
		return string(random)
	}
	past := Past{
		Groups: 3, Topics: 2, Partitions: 10, End: func(at time.Time, _ int) int64 { return 1000 + 100*read(at) },
		Commit: func(at time.Time, group, p int) int64 { return 900 + 100*read(at) + (read(at)*37+int64(group*p))%100 },
	}
	reads := past.Reads(from, to, func(time.Time) time.Duration { return 10 * time.Second }, func(time.Time) bool { return false })
	return func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		for window, state := range reads {
			for i := range int64(20) {
				state.Groups[0].Positions[i].Commit.Value.Metadata = text(20*read(window.To)+i, 4000)
				state.Groups[1].Positions[i].Commit.Value.Metadata = text(i+read(window.To)*max(1-i, 0), 300)
			}
			if !yield(window, state) {
				return
			}
		}
	}
}

func TestNoisyGroupIsCutAndNoMomentIsWrong(t *testing.T) {
	t.Parallel()
	a, end := archiveIn(t, Database(t), 40<<20), noon.Add(5*time.Minute)
	Check(t, a.Backfill(t.Context(), noisyReads(noon, noon.Add(2*time.Minute))))
	Check(t, a.Backfill(t.Context(), noisyReads(noon.Add(130*time.Second), end))) // a restart, which must not renew the allowance
	chunks, size := sizedChunks(t, a)
	if size > 1<<20 || chunks[0].Excess > a.Limits.Bytes/128 {
		t.Fatalf("2.5 MB of metadata take %d bytes, in %+v", size, chunks)
	}
	whole := 0
	for window, state := range noisyReads(noon, end) {
		past, err := a.StateAt(t.Context(), nil, window.To, access.Everything().On("c"))
		Check(t, err)
		Equal(t, "the noisy group's last offset", past.Groups[0].Positions[19].Commit.Value.Offset,
			state.Groups[0].Positions[19].Commit.Value.Offset)
		if past.MetadataCut[noisy] {
			state.Groups = state.Groups[1:]
			Equal(t, "the groups that it says it lacks", len(past.ClusterState().Unread()), 1)
		} else {
			whole++
		}
		Equal(t, fmt.Sprint("the commits at ", window.To), reflect.DeepEqual(snapshot.Of(past.ClusterState()), snapshot.Of(state)), true)
	}
	Equal(t, "some moments are whole", whole > 0, true)
	for group, want := range map[string]bool{noisy: true, modest: false} {
		cuts, err := a.Store.HistoryCuts(t.Context(), "c", group)
		Check(t, err)
		Equal(t, "whether "+group+" is said to be cut", cuts.Sentence() != "", want)
	}
}

func TestStepsThatAreReadBackAreThinnedAsThoseInMemory(t *testing.T) {
	t.Parallel()
	end := noon.Add(4 * time.Minute)
	lags := func(restartEvery time.Duration) (lags []int64) {
		a := archiveIn(t, Database(t), 1<<40)
		for from := noon; !from.After(end); from = from.Add(restartEvery) {
			Check(t, a.Backfill(t.Context(), noisyReads(from, from.Add(restartEvery-time.Second))))
		}
		thinned := &monitor.Archive{Store: a.Store, Cluster: "c", Interval: time.Millisecond}
		for _, partition := range []offsets.Maybe[int32]{{}, offsets.Some[int32](3)} {
			q := history.ChartQuery{Group: modest, Topic: "topic-0001", Partition: partition, From: noon, To: end}
			points, step, err := thinned.Chart(t.Context(), q, access.Everything().On("c"))
			Check(t, err)
			Equal(t, "the step", step, time.Minute)
			for _, p := range points[:4] {
				lags = append(lags, p.Lag.Value)
			}
		}
		return lags
	}
	Equal(t, "the peaks", fmt.Sprint(lags(50*time.Second)), fmt.Sprint(lags(250*time.Second)))
}
