package history

import (
	"flag"
	"slices"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var start = time.Unix(1_800_000_000, 0)

func TestSurplusIsTheOldestAndNeverPartOfWhatIsOpen(t *testing.T) {
	chunk := func(id int32, tier Tier, from, to time.Duration) Chunk {
		return Chunk{ID: id, Tier: tier, First: start.Add(-from), Last: start.Add(-to), Bytes: 10}
	}
	chunks := Chunks{
		chunk(1, 3, 100*day, 96*day), chunk(2, Kept, 50*day, 50*day), chunk(3, 3, 8*day, 4*day), chunk(4, 3, 3*day, 0),
		chunk(5, 0, 4*time.Hour, 210*time.Minute), chunk(6, 0, time.Hour, 30*time.Minute), chunk(7, 0, 29*time.Minute, 0),
	}
	for limit, want := range map[int64][]int32{70: nil, 50: {1, 2}, 40: {1, 2, 3}, 20: {1, 2, 3, 5, 6}, 19: {1, 2, 3, 4, 5, 6, 7}} {
		var got []int32
		for _, c := range chunks.ToDrop(Limits{90 * day, limit}, start) {
			got = append(got, c.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("within %d bytes: dropped %v, want %v", limit, got, want)
		}
	}
}

func TestChunksExpireByWhatFollowsThemAndNotByTheClockAlone(t *testing.T) {
	length, limits := EveryRead.chunkLength(), Limits{90 * day, 1 << 40}
	needed := int(EveryRead.retention(limits.Retention) / length)
	var chunks Chunks
	for i := range needed + 3 {
		first := start.Add(time.Duration(i) * length)
		chunks = append(chunks, Chunk{ID: int32(i), Tier: EveryRead, First: first, Last: first.Add(length - time.Second)})
	}
	now := chunks[len(chunks)-1].Last
	if onTime, fast := len(chunks.ToDrop(limits, now)), len(chunks.ToDrop(limits, now.Add(100*day))); onTime != 2 || fast != 3 {
		t.Fatalf("%d chunks expire, and %d with the clock 100 days fast", onTime, fast)
	}
}
