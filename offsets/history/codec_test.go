package history

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// tape is a chunk in memory.
type tape struct {
	encoder *Encoder
	series  []Series // by id
	rows    []Row
	cut     []string
}

func newTape(allowance int64) *tape { return &tape{encoder: NewEncoder(&Allowance{Limit: allowance})} }

// write returns the bytes that some samples take.
func (t *tape) write(samples ...Packed) (size int) {
	for i := range samples {
		if !slices.Contains(t.series, samples[i].Series) {
			t.series = append(t.series, samples[i].Series)
		}
		samples[i].ID = int32(slices.Index(t.series, samples[i].Series))
	}
	encoded := t.encoder.Encode(samples)
	t.rows, t.cut = append(t.rows, encoded.Rows...), append(t.cut, encoded.Cut...)
	for _, row := range encoded.Rows {
		size += len(row.Data)
	}
	return size
}

func (t *tape) play(play func(Decoded) error) error {
	decoder := NewDecoder(func(id int32) Series { return t.series[id] })
	ids := make([]int32, len(t.series))
	for i := range ids {
		ids[i] = int32(i)
	}
	for _, row := range t.rows {
		if err := decoder.Decode(row, ids, play); err != nil {
			return err
		}
	}
	return nil
}

// samples returns those of each series, in order.
func (t *tape) samples() (map[Series][]Sample, error) {
	all := map[Series][]Sample{}
	return all, t.play(func(d Decoded) error {
		var s Sample
		err := d.state.sample(&s)
		all[d.Series] = append(all[d.Series], s)
		return err
	})
}

func commitsOf(group string) Series { return Series{Kind: Commits, Group: group, Topic: "t"} }

// drawSample keeps some of the points of the sample before.
func drawSample(t *rapid.T, last Sample) Sample {
	s := Sample{
		At: last.At + health.Millis(rapid.Int64Range(1, 1e5).Draw(t, "elapsed")), Running: rapid.Bool().Draw(t, "running"),
		Memberless: rapid.Bool().Draw(t, "memberless"), Share: rapid.Bool().Draw(t, "share"), PeakLag: rapid.Int64Min(0).Draw(t, "peak"),
	}
	past := func() health.Millis {
		age := health.Millis(rapid.Int64Range(0, 1e7).Draw(t, "age"))
		return rapid.SampledFrom([]health.Millis{0, (s.At/1000 - age) * 1000}).Draw(t, "time")
	}
	length := func() time.Duration { return seconds(rapid.Int64Range(0, 1e7).Draw(t, "seconds")) }
	offset := rapid.OneOf(rapid.Int64Range(0, 50), rapid.Int64Min(0))
	s.Seen, s.Gap = past(), length()
	if s.Seen == s.At {
		s.Seen = 0
	}
	if !s.Running {
		s.LastMember = past()
	}
	s.Presence = health.Presence{
		Role: health.Role(rapid.IntRange(0, 3).Draw(t, "role")), Running: rapid.Bool().Draw(t, "present"),
		Overtaken: rapid.Bool().Draw(t, "overtaken"), Since: past(), LongestRun: length(), Pause: length(),
	}
	for id := range int32(8) {
		was, fate := last.find(id), rapid.IntRange(0, 5).Draw(t, "fate")
		if was != nil && fate < 3 {
			s.Points = append(s.Points, *was)
		}
		if fate < 4 {
			continue
		}
		p := Point{ID: id, Delivered: rapid.Int32Min(0).Draw(t, "delivered"), PeakAge: length(), Commit: offsets.Commit{
			Offset: offset.Draw(t, "commit"), Epoch: rapid.Int32Min(-1).Draw(t, "epoch"),
			Metadata: rapid.OneOf(rapid.StringMatching(`[a\x00]{0,4}`), rapid.Just(strings.Repeat("a", 600))).Draw(t, "metadata"),
		}}
		if rapid.Bool().Draw(t, "has watermarks") {
			end := offset.Draw(t, "end")
			p.Watermarks = offsets.Some(offsets.Range{Start: min(max(offset.Draw(t, "start"), p.Commit.Offset), end), End: end})
		}
		p.State = health.PartitionState{
			Moved: past(), Oldest: past(), Waiting: past(), CommitInterval: length(),
			Unread: rapid.Bool().Draw(t, "unread"), Losing: rapid.Bool().Draw(t, "losing"),
		}
		s.Points = append(s.Points, p)
	}
	return s
}

func TestSamplesSurviveEncodingOneAfterAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunk, want := newTape(1<<30), map[Series][]Sample{}
		last := map[Series]Sample{}
		for range rapid.IntRange(1, 12).Draw(t, "samples") {
			series := commitsOf(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "group"))
			before := last[series]
			before.At = max(before.At, health.MillisOf(start))
			s := drawSample(t, before)
			if rapid.IntRange(0, 9).Draw(t, "restart") == 0 {
				chunk.encoder = NewEncoder(chunk.encoder.Allowance)
			}
			chunk.write(pack(series, &s))
			last[series], want[series] = s, append(want[series], s)
		}
		if got, err := chunk.samples(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
	})
}

// withMetadata returns the sample of a read, in which each commit has the read's number for its offset.
func withMetadata(read, points int, metadata func(partition int) string) *Sample {
	s := &Sample{At: health.MillisOf(start.Add(time.Duration(read) * interval))}
	for id := range points {
		s.Points = append(s.Points, Point{ID: int32(id), Commit: offsets.Commit{Offset: int64(read), Metadata: metadata(id)}})
	}
	return s
}

// bulk is 4 KB that share neither their start nor their end with those of another number.
func bulk(n int) string {
	return string(rune('0'+n%64)) + fmt.Sprintf("%4000d", n) + string(rune('0'+n%64))
}

func TestMetadataIsStoredWhenItChanges(t *testing.T) {
	chunk, series := newTape(1<<30), commitsOf("g")
	chunk.write(pack(series, withMetadata(0, 200, bulk)))
	for read := 1; read <= 2*maxLink; read++ {
		oneChanged := func(id int) string { return bulk(id + read*max(1-id, 0)) }
		if size := chunk.write(pack(series, withMetadata(read, 200, oneChanged))); size > 4100 {
			t.Fatalf("read %d takes %d bytes", read, size)
		}
	}
	narrower := withMetadata(300, 200, bulk)
	narrower.Points = narrower.Points[1:]
	if size := chunk.write(pack(series, narrower)); size > 50 {
		t.Fatalf("losing a partition takes %d bytes", size)
	}
	all, err := chunk.samples()
	if got := all[series]; err != nil || got[9].Points[0].Commit.Metadata != bulk(9) || !reflect.DeepEqual(&got[len(got)-1], narrower) {
		t.Fatalf("the metadata came back wrong (%v)", err)
	}
}

func TestNoisyGroupLosesItsMetadataAndItsNeighboursNothing(t *testing.T) {
	const allowance, reads = 1 << 20, 40
	metadata := map[string]func(read, id int) string{
		"all-change": func(read, id int) string { return bulk(read + id) },
		"modest":     func(read, id int) string { return bulk(id + read*max(1-id, 0))[:1000] },
		"streams":    func(read, id int) string { return fmt.Sprintf("AgAAAX%06d", read*id) },
		"calms-down": func(read, id int) string { return bulk(read + id)[:4000*min(max(30-read, 0), 1)] },
	}
	chunk, size := newTape(allowance), 0
	for read := range reads {
		var samples []Packed
		for _, group := range []string{"all-change", "calms-down", "modest", "streams"} {
			s := withMetadata(read, 20, func(id int) string { return metadata[group](read, id) })
			samples = append(samples, pack(commitsOf(group), s))
		}
		size += chunk.write(samples...)
	}
	all, err := chunk.samples()
	if slices.Sort(chunk.cut); err != nil || size > allowance || fmt.Sprint(chunk.cut) != "[all-change calms-down]" {
		t.Fatalf("%d bytes, and %v were cut (%v)", size, chunk.cut, err)
	}
	for series, samples := range all {
		for read, s := range samples {
			want := withMetadata(read, 20, func(id int) string { return metadata[series.Group](read, id) })
			mayBeCut := series.Group == "all-change" && read > 0 || series.Group == "calms-down" && read < 30
			if s.MetadataCut && mayBeCut {
				want = withMetadata(read, 20, func(int) string { return "" })
				want.MetadataCut = true
			}
			if !reflect.DeepEqual(&s, want) {
				t.Fatalf("%s is wrong at read %d", series.Group, read)
			}
		}
	}
}

func TestShortMetadataCountsWhenThereIsMuchOfIt(t *testing.T) {
	for points, want := range map[int]int{50: 0, 2000: 1} {
		chunk := newTape(100_000)
		for read := range 10 {
			metadata := func(id int) string { return fmt.Sprintf("%d%38d%[1]d", read, id) }
			chunk.write(pack(commitsOf("g"), withMetadata(read, points, metadata)))
		}
		if len(chunk.cut) != want {
			t.Errorf("with %d commits, %v were cut", points, chunk.cut)
		}
	}
}

func TestGroupThatIsMovedAtEveryReadLeavesRoomForTheMovesOfOthers(t *testing.T) {
	encoder, none := NewEncoder(&Allowance{Limit: 10_000}), func(int) string { return "" }
	kept := func(read int, group string, shortLived bool) Encoded {
		return encoder.EncodeKept([]Packed{pack(commitsOf(group), withMetadata(read, 20, none))}, map[string]bool{group: shortLived})
	}
	var cut []string
	for read := range 500 {
		cut = slices.Concat(cut, kept(read, "noisy", false).Cut, kept(read, fmt.Sprint("job-", read), true).Cut)
	}
	if fmt.Sprint(cut) != "[noisy]" || len(kept(500, "noisy", false).Rows) != 0 || len(kept(500, "quiet", false).Rows) != 1 {
		t.Fatalf("%v were cut, with %d bytes spent", cut, encoder.Allowance.Spent)
	}
}

func TestMissingSampleIsAnErrorAndNoWrongOffset(t *testing.T) {
	for missing := range 2 {
		chunk := newTape(0)
		for read := range 3 {
			chunk.write(pack(commitsOf("g"), withMetadata(read, 2, func(int) string { return "m" })))
		}
		chunk.rows = slices.Delete(chunk.rows, missing, missing+1)
		if _, err := chunk.samples(); !errors.Is(err, errDamaged) {
			t.Errorf("without sample %d: %v", missing, err)
		}
	}
}

// firstVersion is a sample as the first format has it: a header, and then flags, commits, log ends and metadata.
const firstVersion = "\x02\x02\x00\x00\x00\x00\x04\xcc\x80\x01" + "\x02\x00" + "\xc8\x01\x08\xa0" + "\x0a\x00" + "\x00\x02\x02m"

// secondVersion is two rows of the second format, each a bundle.
var secondVersion = [2]string{
	"\xf0\x0f\x01\xf9\x08\x26\x14\x60\xea\x4c\x31\x9a\x94\x12\x22\xf4\x68\x10\x8e\x07\xc2\x8b\x06\x00\xe8\x03\xfa\xe0\x2e\xd0" +
		"\x87\xb5\x4b\x03\x38\x22\x01\x00\x70\x46\x10\x8d\x9f\x1d\x16\xf4\x68\xac\x0d\x77\x11\x27\xe8\xc3\x5d\x00\x60\xc4\x33\x0a" +
		"\x86\x49\xac\x8e\x70\xc4\xc3\x30\x8e\x73\x82\x68\xfc\x10\xf8\x11\xf2\xdf\x48\x6d\x65\x74\x61\x2d\x30\x2d\x64\x61\x74\x61" +
		"\x8d\x04\x6d\x65\x74\x61\x2d\x31\x2d\x64\x61\x74\x61\x8d\x04\x6d\x65\x74\x61\x2d\x32\x2d\x64\x61\x74\x61\x46\x02\x6d\x65" +
		"\x74\x61\x2d\x33\x2d\x64\x61\x74\x61",
	"\xc0\x04\x03\x12\x02\x88\x03\xb4\x48\xcc\x91\xca\x58\x30\xca\x8a\x41\x16\x8c\xb3\x52\x2a\x14\x0b\x55\xe3\x9c\x20\x1a\x3f" +
		"\x04\x9e\x08\x4a\x09\x6e\x65\x77",
}

func TestReleasedFormatsStayReadable(t *testing.T) {
	chunk := &tape{series: []Series{commitsOf("g")}, rows: []Row{
		{0, start, []byte(firstVersion)},
		{-1, start.Add(interval), []byte(secondVersion[0])}, {-1, start.Add(2 * interval), []byte(secondVersion[1])},
	}}
	all, err := chunk.samples()
	if err != nil {
		t.Fatal(err)
	}
	got := all[commitsOf("g")]
	if s := got[0]; !s.Running || len(s.Points) != 2 || s.Points[1].Commit != (offsets.Commit{Offset: 110, Epoch: -1, Metadata: "m"}) ||
		s.Points[0].Watermarks.Value.End != 105 {
		t.Errorf("the first format: %+v", s)
	}
	if !reflect.DeepEqual(got[1:], secondVersionSamples()) {
		t.Errorf("the second format: %+v", got[1:])
	}
}

// secondVersionSamples has something in each field and column.
func secondVersionSamples() []Sample {
	at := health.MillisOf(start.Add(interval))
	first := Sample{
		At: at, Gap: time.Minute, Seen: at - 5, LastMember: at - 9000, Memberless: true, Share: true, PeakLag: 77,
		Presence: health.Presence{Role: health.Job, Overtaken: true, Since: at - 60_000, LongestRun: time.Hour, Pause: 2 * time.Hour},
	}
	for _, id := range []int32{0, 1, 2, 3, 4, 7} {
		n := int64(id)
		first.Points = append(first.Points, Point{
			ID: id, Commit: offsets.Commit{Offset: 1000 * n, Epoch: id, Metadata: fmt.Sprint("meta-", id/2, "-data")},
			Watermarks: offsets.Some(offsets.Range{Start: 1000*n + 1, End: 9000}), Delivered: 2, PeakLag: 30 + n, PeakAge: time.Minute,
			State: health.PartitionState{
				Moved: at - 1000, Waiting: at - 2000, Oldest: at - health.Millis(3000*n), ScannedTo: 1000*n + 3,
				CommitInterval: 70 * time.Second, Unread: true, Losing: id == 7,
			},
		})
	}
	second := first
	second.At, second.Points = at+10_000, slices.Clone(first.Points)
	second.Points[3].Commit = offsets.Commit{Offset: 2900, Epoch: 9, Metadata: "meta-new-data"}
	return []Sample{first, second}
}

// FuzzDecode decodes two rows. What they give must be there again after it has been encoded.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(secondVersion[0]), []byte(secondVersion[1]), true)
	f.Add([]byte(firstVersion), []byte(secondVersion[0][2:]), false)
	f.Fuzz(func(t *testing.T, first, second []byte, bundled bool) {
		key, series := -int32(flags(bundled)), commitsOf("g")
		given := &tape{series: []Series{series}, rows: []Row{{key, start, first}, {key, start.Add(interval), second}}}
		untouched := bytes.Clone(first)
		all, err := given.samples()
		if err != nil || len(all[series]) > 4 {
			return
		}
		again := newTape(1 << 40)
		for _, s := range all[series] {
			again.write(pack(series, &s))
		}
		decoded, err := again.samples()
		samePoint := func(a, b Point) bool { return a.ID == b.ID && a.Commit == b.Commit }
		same := func(a, b Sample) bool { return slices.EqualFunc(a.Points, b.Points, samePoint) }
		if err != nil || !slices.EqualFunc(all[series], decoded[series], same) || !bytes.Equal(first, untouched) {
			t.Fatalf("its commits changed: %v", err)
		}
	})
}
