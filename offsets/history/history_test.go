package history

import (
	"flag"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var start = time.Unix(1_800_000_000, 0)

func TestSampleSurvivesEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Sample{
			At: health.MillisOf(start), Running: rapid.Bool().Draw(t, "running"),
			Memberless: rapid.Bool().Draw(t, "memberless"), PeakLag: rapid.Int64Min(0).Draw(t, "peak"),
		}
		past := func() health.Millis { return s.earlier(rapid.Int64Range(0, 1e7).Draw(t, "age")) }
		offset := rapid.OneOf(rapid.Int64Range(0, 50), rapid.Int64Min(0))
		s.LastMember = past()
		if since := past(); since != 0 {
			length := func() time.Duration { return time.Duration(rapid.Int64Range(0, 1e7).Draw(t, "seconds")) * time.Second }
			s.Presence = health.Presence{
				Role: health.Role(rapid.IntRange(0, 3).Draw(t, "role")), Running: rapid.Bool().Draw(t, "present"),
				Overtaken: rapid.Bool().Draw(t, "overtaken"), Since: since, LongestRun: length(), Pause: length(),
			}
		}
		for _, id := range slices.Sorted(slices.Values(rapid.SliceOfDistinct(rapid.Int32Range(0, 99), rapid.ID).Draw(t, "partitions"))) {
			p := Point{ID: id, Delivered: rapid.Int32Min(0).Draw(t, "delivered"), Commit: offsets.Commit{
				Offset: offset.Draw(t, "commit"), Epoch: rapid.Int32Min(-1).Draw(t, "epoch"), Metadata: rapid.String().Draw(t, "metadata"),
			}}
			if rapid.Bool().Draw(t, "has a span") {
				end := offset.Draw(t, "end")
				p.Watermarks = offsets.Some(offsets.Range{Start: min(max(offset.Draw(t, "start"), p.Commit.Offset), end), End: end})
			}
			p.State = health.PartitionState{
				Moved: past(), Oldest: past(), Unread: rapid.Bool().Draw(t, "unread"), Losing: rapid.Bool().Draw(t, "losing"),
			}
			if p.State.Unread && s.Running {
				p.State.Waiting = s.earlier(rapid.Int64Range(1, 1e5).Draw(t, "waiting"))
			}
			s.Points = append(s.Points, p)
		}
		var decoded Sample
		if err := decoded.Decode(start, s.Encode()); err != nil || !reflect.DeepEqual(decoded, s) {
			t.Fatalf("got %+v (%v), want %+v", decoded, err, s)
		}
	})
}

func TestFirstVersionOfASampleStaysReadable(t *testing.T) {
	var s Sample
	header := "\x02\x02\x00\x00\x00\x00\x04\xcc\x80\x01"
	flags, commits, ends, metadata := "\x02\x00", "\xc8\x01\x08\xa0", "\x0a\x00", "\x00\x02\x02m"
	err := s.Decode(start, []byte(header+flags+commits+ends+metadata))
	if err != nil || !s.Running || len(s.Points) != 2 || s.Points[1].Commit != (offsets.Commit{Offset: 110, Epoch: -1, Metadata: "m"}) ||
		s.Points[0].Watermarks.Value.End != 105 {
		t.Fatalf("%+v, %v", s, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add((&Sample{Points: []Point{{ID: 1, Commit: offsets.Commit{Offset: 5, Metadata: "m"}}, {ID: 4}}}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var s, again Sample
		if s.Decode(start, data) != nil {
			return
		}
		if err := again.Decode(start, s.Encode()); err != nil || !slices.EqualFunc(s.Points, again.Points, func(a, b Point) bool {
			return a.ID == b.ID && a.Commit == b.Commit
		}) {
			t.Fatalf("its commits changed: %v", err)
		}
	})
}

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
