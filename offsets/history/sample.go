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

// logs returns the series of the topic that a series of commits is on.
func (s Series) logs() Series {
	s.Kind, s.Group = Logs, ""
	return s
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

	MetadataCut bool // the commits had metadata that was not kept, so they are not to be written back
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

// dropLowPeaks clears the points' peaks that are no higher than the present. They tell nothing, and would take room.
func (s *Sample) dropLowPeaks() {
	for i := range s.Points {
		p := &s.Points[i]
		lag, age := p.figures(p.Watermarks, s.At)
		if p.PeakLag <= lag.Value {
			p.PeakLag = 0
		}
		if p.PeakAge <= age.Value {
			p.PeakAge = 0
		}
	}
}
