package history

import (
	"encoding/binary"
	"errors"
	"time"

	"tidemark/internal/parse"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

// A stored sample starts with varints: the format's version, a header, the number of points, the group's presence if a flag says so,
// and a bit for each column that is not 0 throughout. Each such column has its least value, a width, and what each point adds to that
// value, in so many bits. Last comes each point's commit metadata. Samples that were released must stay readable.
const version = 1

var errDamaged = errors.New("a sample of the history is damaged, or from a newer Tidemark")

// The columns. Each is chosen to be small, and the same for all partitions whenever possible.
const (
	colID = iota // less its index
	colFlags
	colCommit
	colEpoch // plus 1
	colStart // in a series of commits, these two are counted from the commit
	colEnd
	colClear
	colOldest // this and the next two are seconds before the sample, plus 1; 0 for none
	colMoved
	colWaiting
	colGap
	colPeakLag
	colPeakAge
	colMetadata // its length
	colDelivered
	columns
)

func flags(set ...bool) (bits int64) {
	for i, on := range set {
		if on {
			bits |= 1 << i
		}
	}
	return bits
}

func (s *Sample) before(t health.Millis) int64 {
	if t == 0 {
		return 0
	}
	return int64(max(s.At-t, 0))/1000 + 1
}

func (s *Sample) earlier(before int64) health.Millis {
	if before == 0 {
		return 0
	}
	return s.At - health.Millis(before-1)*1000
}

func (s *Sample) cells(i int) [columns]int64 {
	p := &s.Points[i]
	commit, state := p.Commit.Offset, &p.State
	cells := [columns]int64{
		colID: int64(p.ID) - int64(i), colFlags: flags(p.Watermarks.Known, state.Unread != (p.Watermarks.Value.End > commit), state.Losing),
		colCommit: commit, colEpoch: int64(p.Commit.Epoch) + 1, colClear: max(state.ScannedTo-commit, 0),
		colOldest: s.before(state.Oldest), colMoved: s.before(state.Moved), colWaiting: max(s.before(state.Waiting)-1, 0),
		colGap: int64(state.CommitInterval / time.Second), colPeakLag: p.PeakLag, colPeakAge: int64(p.PeakAge / time.Second),
		colMetadata: int64(len(p.Commit.Metadata)), colDelivered: int64(p.Delivered),
	}
	if p.Watermarks.Known {
		cells[colStart], cells[colEnd] = max(p.Watermarks.Value.Start-commit, 0), p.Watermarks.Value.End-commit
	}
	return cells
}

func (s *Sample) point(i int, cells *[columns]int64) Point {
	commit := cells[colCommit]
	p := Point{
		ID: int32(cells[colID] + int64(i)), Commit: offsets.Commit{Offset: commit, Epoch: int32(cells[colEpoch] - 1)},
		PeakLag: cells[colPeakLag], PeakAge: time.Duration(cells[colPeakAge]) * time.Second, Delivered: int32(cells[colDelivered]),
		State: health.PartitionState{
			Oldest: s.earlier(cells[colOldest]), Moved: s.earlier(cells[colMoved]),
			CommitInterval: time.Duration(cells[colGap]) * time.Second, Losing: cells[colFlags]&4 != 0,
		},
	}
	if end := commit + cells[colEnd]; cells[colFlags]&1 != 0 {
		p.Watermarks = offsets.Some(offsets.Range{Start: min(commit+cells[colStart], end), End: end})
	}
	p.State.Unread = (cells[colFlags]&2 != 0) != (p.Watermarks.Value.End > commit)
	if cells[colClear] > 0 {
		p.State.ScannedTo = commit + cells[colClear]
	}
	if cells[colWaiting] > 0 || p.State.Unread && s.Running {
		p.State.Waiting = s.earlier(cells[colWaiting] + 1)
	}
	return p
}

func (s *Sample) appendPresence(data []byte) []byte {
	p := &s.Presence
	for _, n := range []int64{
		int64(p.Role)<<2 | flags(p.Running, p.Overtaken), s.before(p.Since),
		int64(p.LongestRun / time.Second), int64(p.Pause / time.Second),
	} {
		data = binary.AppendVarint(data, n)
	}
	return data
}

func (s *Sample) decodePresence(next func() int64) {
	set := next()
	s.Presence = health.Presence{
		Role: health.Role(set >> 2), Running: set&1 != 0, Overtaken: set&2 != 0, Since: s.earlier(next()),
		LongestRun: time.Duration(next()) * time.Second, Pause: time.Duration(next()) * time.Second,
	}
}

// Encode packs the sample. Times other than At and Seen keep whole seconds.
func (s *Sample) Encode() []byte {
	var unseen int64
	if s.Seen != 0 {
		unseen = int64(s.At - s.Seen)
	}
	data := make([]byte, 0, 48+8*len(s.Points))
	hasPresence := s.Presence.Since != 0
	for _, n := range []int64{
		version, flags(s.Running, s.Memberless, hasPresence, s.Share),
		s.Gap.Milliseconds(), unseen, s.before(s.LastMember), s.PeakLag, int64(len(s.Points)),
	} {
		data = binary.AppendVarint(data, n)
	}
	if hasPresence {
		data = s.appendPresence(data)
	}
	table, used := make(table, 0, 32), int64(0)
	for i := range s.Points {
		table = append(table, s.cells(i))
		for c, cell := range table[i] {
			if cell != 0 {
				used |= 1 << c
			}
		}
	}
	data = binary.AppendVarint(data, used)
	for c := range columns {
		if used&(1<<c) != 0 {
			data = table.pack(data, c)
		}
	}
	for i := range s.Points {
		data = append(data, s.Points[i].Commit.Metadata...)
	}
	return data
}

// Decode undoes Encode. It reuses the memory of the sample's points.
func (s *Sample) Decode(at time.Time, data []byte) error {
	whole := true
	next := func() int64 {
		value, n := binary.Varint(data)
		data, whole = data[max(n, 0):], whole && n > 0
		return value
	}
	if next() != version {
		return errDamaged
	}
	set := next()
	*s = Sample{
		At: health.MillisOf(at), Points: s.Points[:0], Running: set&1 != 0,
		Memberless: set&2 != 0, Share: set&8 != 0, Gap: time.Duration(next()) * time.Millisecond,
	}
	if unseen := next(); unseen != 0 {
		s.Seen = s.At - health.Millis(unseen)
	}
	s.LastMember, s.PeakLag = s.earlier(next()), next()
	count := next()
	if set&4 != 0 {
		s.decodePresence(next)
	}
	used := next()
	if count < 0 || count > parse.MaxPartitions {
		return errDamaged
	}
	table := append(make(table, 0, 32), make(table, count)...)
	for c := range columns {
		if used&(1<<c) == 0 {
			continue
		}
		least, width := next(), next()
		size := (count*width + 7) / 8
		if width < 0 || width > 64 || size > int64(len(data)) {
			return errDamaged
		}
		table.unpack(data, c, least, int(width))
		data = data[size:]
	}
	for i := range table {
		p, length := s.point(i, &table[i]), table[i][colMetadata]
		if p.ID < 0 || length < 0 || length > int64(len(data)) {
			return errDamaged
		}
		p.Commit.Metadata, data = string(data[:length]), data[length:]
		s.Points = append(s.Points, p)
	}
	if !whole {
		return errDamaged
	}
	return nil
}
