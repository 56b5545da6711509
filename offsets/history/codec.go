package history

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// A stored sample is a run of varints: the format's version, a header, the number of points, and then the points
// column by column. A column is 0 and one value if all points share that value, and else 1 and the differences
// from point to point. Last comes each point's commit metadata. Samples that were released must stay readable.
const version = 1

var errDamaged = errors.New("a sample of the history is damaged, or from a newer Tidemark")

// The columns. Each is chosen to be small, and the same for all partitions whenever possible.
const (
	colID = iota // less its index
	colFlags
	colCommit
	colEpoch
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
	commit, track := p.Commit.Offset, &p.Track
	cells := [columns]int64{
		colID: int64(p.ID) - int64(i), colFlags: flags(p.Span.Known, track.Unread != (p.Span.Value.End > commit), track.Losing),
		colCommit: commit, colEpoch: int64(p.Commit.Epoch), colClear: max(track.Clear-commit, 0),
		colOldest: s.before(track.Oldest), colMoved: s.before(track.Moved), colWaiting: max(s.before(track.Waiting)-1, 0),
		colGap: int64(track.Gap / time.Second), colPeakLag: p.PeakLag, colPeakAge: int64(p.PeakAge / time.Second),
		colMetadata: int64(len(p.Commit.Metadata)),
	}
	if p.Span.Known {
		cells[colStart], cells[colEnd] = max(p.Span.Value.Start-commit, 0), p.Span.Value.End-commit
	}
	return cells
}

func (s *Sample) point(i int, cells *[columns]int64) Point {
	commit := cells[colCommit]
	p := Point{
		ID: int32(cells[colID] + int64(i)), Commit: offsets.Commit{Offset: commit, Epoch: int32(cells[colEpoch])},
		PeakLag: cells[colPeakLag], PeakAge: time.Duration(cells[colPeakAge]) * time.Second,
		Track: health.Track{
			Oldest: s.earlier(cells[colOldest]), Moved: s.earlier(cells[colMoved]),
			Gap: time.Duration(cells[colGap]) * time.Second, Losing: cells[colFlags]&4 != 0,
		},
	}
	if end := commit + cells[colEnd]; cells[colFlags]&1 != 0 {
		p.Span = offsets.Some(offsets.Span{Start: min(commit+cells[colStart], end), End: end})
	}
	p.Track.Unread = (cells[colFlags]&2 != 0) != (p.Span.Value.End > commit)
	if cells[colClear] > 0 {
		p.Track.Clear = commit + cells[colClear]
	}
	if cells[colWaiting] > 0 || p.Track.Unread && s.Running {
		p.Track.Waiting = s.earlier(cells[colWaiting] + 1)
	}
	return p
}

// Encode packs the sample. Times other than At and Seen keep whole seconds.
func (s *Sample) Encode() []byte {
	var unseen int64
	if s.Seen != 0 {
		unseen = int64(s.At - s.Seen)
	}
	data := make([]byte, 0, 48+8*len(s.Points))
	for _, n := range []int64{version, flags(s.Running, s.Memberless), s.Gap.Milliseconds(), unseen, s.before(s.LastMember), s.PeakLag, int64(len(s.Points))} {
		data = binary.AppendVarint(data, n)
	}
	if len(s.Points) == 0 {
		return data
	}
	table := make([][columns]int64, 0, 32)
	for i := range s.Points {
		table = append(table, s.cells(i))
	}
	for c := range columns {
		varies := false
		for i := 1; i < len(table) && !varies; i++ {
			varies = table[i][c] != table[0][c]
		}
		data = binary.AppendVarint(binary.AppendVarint(data, flags(varies)), table[0][c])
		for i := 1; varies && i < len(table); i++ {
			data = binary.AppendVarint(data, table[i][c]-table[i-1][c])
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
	*s = Sample{At: health.MillisOf(at), Points: s.Points[:0], Running: set&1 != 0, Memberless: set&2 != 0, Gap: time.Duration(next()) * time.Millisecond}
	if unseen := next(); unseen != 0 {
		s.Seen = s.At - health.Millis(unseen)
	}
	s.LastMember, s.PeakLag = s.earlier(next()), next()
	count := next()
	if count < 0 || count > offsets.MaxRows {
		return errDamaged
	}
	table := slices.Grow(make([][columns]int64, 0, 32), int(count))[:count]
	for c := 0; c < columns && count > 0; c++ {
		varies := next() != 0
		table[0][c] = next()
		for i := 1; i < len(table); i++ {
			if table[i][c] = table[i-1][c]; varies {
				table[i][c] += next()
			}
		}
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
