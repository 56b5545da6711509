// Package history holds the rules for remembering offsets: what is recorded, and how it is thinned and played back.
// Like package offsets, it uses no network, database or clock.
package history

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// Kind is what a series follows.
type Kind string

// The kinds of series.
const (
	Reads   Kind = "reads"   // has a sample for every read, which tells when the others were seen unchanged
	Logs    Kind = "logs"    // where a topic's logs start and end
	Commits Kind = "commits" // where a group stands on a topic
)

// Series names a run of samples. A topic that is re-created starts new ones.
type Series struct {
	Kind                             Kind
	ClusterID, Group, Topic, TopicID string
}

// Sample is the state of a series at one read. It holds until the next sample.
type Sample struct {
	At     health.Millis
	Points []Point // in partition order; none once the series has ended

	Gap time.Duration // for Reads: how long there had been none, if that was long

	Seen       health.Millis // when the group was last read, if the read at At missed it
	LastMember health.Millis
	Presence   health.Presence
	Running    bool  // it had members
	Memberless bool  // it is known to commit without members
	Share      bool  // it is a share group
	PeakLag    int64 // the highest lag of all points together since the last sample, if above the present one
}

// Point is one partition of a sample. In a series of commits, its watermarks start no lower than the commit.
type Point struct {
	ID         int32
	Watermarks offsets.Maybe[offsets.Range]
	Commit     offsets.Commit
	Delivered  int32 // as in offsets.Position
	State      health.PartitionState

	PeakLag int64 // as in Sample
	PeakAge time.Duration
}

// figures returns the point's lag and age at a time when its log had the given watermarks.
func (p *Point) figures(watermarks offsets.Maybe[offsets.Range], at health.Millis) (offsets.Maybe[int64], offsets.Maybe[time.Duration]) {
	position := offsets.Position{Log: &offsets.Log{Watermarks: watermarks}, Commit: offsets.Some(p.Commit), Delivered: p.Delivered}
	return position.Lag(), p.State.Age(&position, at)
}

func (s *Sample) find(id int32) *Point {
	if int(id) < len(s.Points) && s.Points[id].ID == id {
		return &s.Points[id]
	}
	i, found := slices.BinarySearchFunc(s.Points, id, func(p Point, want int32) int { return int(p.ID - want) })
	if !found {
		return nil
	}
	return &s.Points[i]
}

// MergePeaks takes in the peaks of the sample before it, which can then be dropped.
func (s *Sample) MergePeaks(earlier *Sample) {
	var total int64
	for i := range earlier.Points {
		was := &earlier.Points[i]
		lag, age := was.figures(was.Watermarks, earlier.At)
		total += lag.Value
		if p := s.find(was.ID); p != nil {
			p.PeakLag, p.PeakAge = max(p.PeakLag, was.PeakLag, lag.Value), max(p.PeakAge, was.PeakAge, age.Value)
		}
	}
	s.PeakLag, s.Gap = max(s.PeakLag, earlier.PeakLag, total), max(s.Gap, earlier.Gap)
}

// Row is a sample as it is stored.
type Row struct {
	Series Series
	At     time.Time
	Data   []byte
}

func rowOf(series Series, s *Sample) Row { return Row{series, s.At.Time(), s.Encode()} }

// Downsampler merges each series' rows into one: its last state, with the peaks of all. It takes one series after another.
type Downsampler struct {
	At time.Time // of the last read that the rows stand for

	rows         []Row
	series       Series
	merged, next Sample
}

// Play takes the next row.
func (t *Downsampler) Play(row Row) error {
	if row.Series != t.series {
		t.Rows()
		t.series = row.Series
	}
	if err := t.next.Decode(row.At, row.Data); err != nil {
		return err
	}
	t.next.MergePeaks(&t.merged)
	t.merged, t.next = t.next, t.merged
	return nil
}

// Rows ends the series that is being played, and returns the merged rows.
func (t *Downsampler) Rows() []Row {
	if t.merged.At != 0 {
		t.merged.At = health.MillisOf(t.At)
		t.rows, t.merged = append(t.rows, rowOf(t.series, &t.merged)), Sample{Points: t.merged.Points[:0]}
	}
	return t.rows
}
