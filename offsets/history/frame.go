package history

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// frame is a sample as a table of numbers, which is the form in which it is compared with the one before it.
type frame struct {
	at       health.Millis
	points   int
	header   [fields]int64
	columns  [columns]column
	metadata []string // for each point; nil if none has any. It is never changed, so that frames can share it.
}

// The fields of the header. Stored samples depend on their order, as on that of the columns.
const (
	fieldFlags = iota
	fieldGap
	fieldUnseen
	fieldPeakLag
	fieldLastMember // an age
	fieldRole
	fieldSince // an age
	fieldLongestRun
	fieldPause
	fields
)

// The flags of the header.
const (
	isRunning = 1 << iota
	isMemberless
	isShare
	isMetadataCut
	isPresent
	isOvertaken
)

// The columns. Each is 0 for what is most usual.
const (
	colCommit = iota
	colID     // less its index
	colFlags
	colEpoch // plus 1
	colStart // this and the next two are counted from the commit, which is 0 in a series of logs
	colEnd
	colScannedTo
	colOldest // this and the next two are ages
	colMoved
	colWaiting
	colCommitInterval
	colPeakLag
	colPeakAge
	colDelivered
	columns
)

// The flags of a point.
const (
	hasWatermarks = 1 << iota
	isUnread
	isLosing
)

// column has a cell for each point, or none if all are 0.
type column []int64

func (c column) cell(i int) int64 {
	if i < len(c) {
		return c[i]
	}
	return 0
}

// resized returns the column with a length. New cells are 0.
func (c column) resized(length int) column {
	if length <= len(c) {
		return c[:length]
	}
	return append(c, make(column, length-len(c))...)
}

func flags(set ...bool) (bits int64) {
	for i, on := range set {
		if on {
			bits |= 1 << i
		}
	}
	return bits
}

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

// second rounds a time up to a whole second.
func second(t health.Millis) int64 { return (int64(t) + 999) / 1000 }

// age returns the seconds from a time to the frame, plus 1, or 0 for no time. Both ends are rounded,
// so that the age of a time that stands still can be told exactly from its age in the frame before.
func (f *frame) age(t health.Millis) int64 {
	if t == 0 {
		return 0
	}
	return second(f.at) - second(min(t, f.at)) + 1
}

func (f *frame) timeOf(age int64) health.Millis {
	if age == 0 {
		return 0
	}
	return min(f.at, health.Millis(second(f.at)-age+1)*1000)
}

// reset makes it the frame that comes before a series' first. It keeps the memory of the columns.
func (f *frame) reset() {
	f.at, f.points, f.header, f.metadata = 0, 0, [fields]int64{}, nil
	for c := range f.columns {
		f.columns[c] = f.columns[c][:0]
	}
}

func (f *frame) id(i int) int32 { return int32(f.columns[colID].cell(i) + int64(i)) }

// fill makes it the frame of a sample. Times other than At and Seen keep whole seconds.
func (f *frame) fill(s *Sample) {
	f.reset()
	f.at, f.points = s.At, len(s.Points)
	presence := &s.Presence
	f.header = [fields]int64{
		fieldFlags: flags(s.Running, s.Memberless, s.Share, s.MetadataCut, presence.Running, presence.Overtaken),
		fieldGap:   s.Gap.Milliseconds(), fieldPeakLag: s.PeakLag, fieldRole: int64(presence.Role), fieldSince: f.age(presence.Since),
		fieldLongestRun: int64(presence.LongestRun / time.Second), fieldPause: int64(presence.Pause / time.Second),
	}
	if s.Seen != 0 {
		f.header[fieldUnseen] = int64(s.At - s.Seen)
	}
	if !s.Running { // or else it is the time of the read
		f.header[fieldLastMember] = f.age(s.LastMember)
	}
	for i := range s.Points {
		p := &s.Points[i]
		f.setPoint(i, p)
		if p.Commit.Metadata != "" {
			if f.metadata == nil {
				f.metadata = make([]string, f.points)
			}
			f.metadata[i] = p.Commit.Metadata
		}
	}
}

func (f *frame) set(c, i int, cell int64) {
	if cell != 0 {
		f.columns[c] = f.columns[c].resized(f.points)
		f.columns[c][i] = cell
	}
}

func (f *frame) setPoint(i int, p *Point) {
	commit, state := p.Commit.Offset, &p.State
	f.set(colCommit, i, commit)
	f.set(colID, i, int64(p.ID)-int64(i))
	f.set(colFlags, i, flags(p.Watermarks.Known, state.Unread, state.Losing))
	f.set(colEpoch, i, int64(p.Commit.Epoch)+1)
	if p.Watermarks.Known {
		f.set(colStart, i, max(p.Watermarks.Value.Start-commit, 0))
		f.set(colEnd, i, p.Watermarks.Value.End-commit)
	}
	f.set(colScannedTo, i, max(state.ScannedTo-commit, 0))
	f.set(colOldest, i, f.age(state.Oldest))
	f.set(colMoved, i, f.age(state.Moved))
	f.set(colWaiting, i, f.age(state.Waiting))
	f.set(colCommitInterval, i, int64(state.CommitInterval/time.Second))
	f.set(colPeakLag, i, p.PeakLag)
	f.set(colPeakAge, i, int64(p.PeakAge/time.Second))
	f.set(colDelivered, i, int64(p.Delivered))
}

// sample undoes fill. It reuses the memory of the sample's points.
func (f *frame) sample(s *Sample) {
	h, set := &f.header, f.header[fieldFlags]
	*s = Sample{
		At: f.at, Points: slices.Grow(s.Points[:0], f.points)[:f.points], Gap: time.Duration(h[fieldGap]) * time.Millisecond,
		Running: set&isRunning != 0, Memberless: set&isMemberless != 0, Share: set&isShare != 0, MetadataCut: set&isMetadataCut != 0,
		LastMember: f.timeOf(h[fieldLastMember]), PeakLag: h[fieldPeakLag],
		Presence: health.Presence{
			Role: health.Role(h[fieldRole]), Running: set&isPresent != 0, Overtaken: set&isOvertaken != 0, Since: f.timeOf(h[fieldSince]),
			LongestRun: seconds(h[fieldLongestRun]), Pause: seconds(h[fieldPause]),
		},
	}
	if h[fieldUnseen] != 0 {
		s.Seen = s.At - health.Millis(h[fieldUnseen])
	}
	for i := range s.Points {
		f.point(i, &s.Points[i])
	}
}

func (f *frame) point(i int, p *Point) {
	cell := func(c int) int64 { return f.columns[c].cell(i) }
	commit, set := cell(colCommit), cell(colFlags)
	*p = Point{}
	p.ID, p.Commit.Offset, p.Commit.Epoch, p.Delivered = f.id(i), commit, int32(cell(colEpoch)-1), int32(cell(colDelivered))
	p.PeakLag, p.PeakAge = cell(colPeakLag), seconds(cell(colPeakAge))
	state := &p.State
	state.Oldest, state.Moved, state.Waiting = f.timeOf(cell(colOldest)), f.timeOf(cell(colMoved)), f.timeOf(cell(colWaiting))
	state.CommitInterval, state.Unread, state.Losing = seconds(cell(colCommitInterval)), set&isUnread != 0, set&isLosing != 0
	if f.metadata != nil {
		p.Commit.Metadata = f.metadata[i]
	}
	if end := commit + cell(colEnd); set&hasWatermarks != 0 {
		p.Watermarks = offsets.Some(offsets.Range{Start: min(commit+cell(colStart), end), End: end})
	}
	if cell(colScannedTo) > 0 {
		state.ScannedTo = commit + cell(colScannedTo)
	}
}

// allWatermarksKnown reports whether each point has watermarks.
func (f *frame) allWatermarksKnown() bool {
	unknown := func(set int64) bool { return set&hasWatermarks == 0 }
	return len(f.columns[colFlags]) == f.points && !slices.ContainsFunc(f.columns[colFlags], unknown)
}

func (f *frame) dropWatermarks() {
	f.columns[colStart], f.columns[colEnd] = f.columns[colStart][:0], f.columns[colEnd][:0]
	for i := range f.columns[colFlags] {
		f.columns[colFlags][i] &^= hasWatermarks
	}
}

func (f *frame) cutMetadata() {
	f.header[fieldFlags] |= isMetadataCut
	f.metadata = nil
}
