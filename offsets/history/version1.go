package history

import (
	"encoding/binary"
	"time"

	"tidemark/internal/parse"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

// Samples of the first format are no longer written, and must stay readable. Each stands alone, and starts with varints: the version,
// a header, the number of points, the group's presence if a flag says so, and a bit for each column that is not 0 throughout.
// Each such column has its least value, a width, and what each point adds to that value, in so many bits. Last comes the metadata.
const version1 = 2 // as the first byte

// The columns of the first format.
const (
	v1ID = iota // less its index
	v1Flags
	v1Commit
	v1Epoch // plus 1
	v1Start // this and the next two are counted from the commit
	v1End
	v1ScannedTo
	v1Oldest // this and the next are seconds before the sample, plus 1; 0 for none
	v1Moved
	v1Waiting
	v1CommitInterval
	v1PeakLag
	v1PeakAge
	v1Metadata // its length
	v1Delivered
	v1Columns
)

func (s *Sample) earlierInVersion1(before int64) health.Millis {
	if before == 0 {
		return 0
	}
	return s.At - health.Millis(before-1)*1000
}

func (s *Sample) pointOfVersion1(i int, cells *[v1Columns]int64) Point {
	commit := cells[v1Commit]
	p := Point{
		ID: int32(cells[v1ID] + int64(i)), Commit: offsets.Commit{Offset: commit, Epoch: int32(cells[v1Epoch] - 1)},
		PeakLag: cells[v1PeakLag], PeakAge: seconds(cells[v1PeakAge]), Delivered: int32(cells[v1Delivered]),
		State: health.PartitionState{
			Oldest: s.earlierInVersion1(cells[v1Oldest]), Moved: s.earlierInVersion1(cells[v1Moved]),
			CommitInterval: seconds(cells[v1CommitInterval]), Losing: cells[v1Flags]&4 != 0,
		},
	}
	if end := commit + cells[v1End]; cells[v1Flags]&1 != 0 {
		p.Watermarks = offsets.Some(offsets.Range{Start: min(commit+cells[v1Start], end), End: end})
	}
	p.State.Unread = (cells[v1Flags]&2 != 0) != (p.Watermarks.Value.End > commit)
	if cells[v1ScannedTo] > 0 {
		p.State.ScannedTo = commit + cells[v1ScannedTo]
	}
	if cells[v1Waiting] > 0 || p.State.Unread && s.Running {
		p.State.Waiting = s.earlierInVersion1(cells[v1Waiting] + 1)
	}
	return p
}

// decodeVersion1 reuses the memory of the sample's points.
func (s *Sample) decodeVersion1(at health.Millis, data []byte) error {
	whole := true
	next := func() int64 {
		value, n := binary.Varint(data)
		data, whole = data[max(n, 0):], whole && n > 0
		return value
	}
	_, set := next(), next()
	*s = Sample{
		At: at, Points: s.Points[:0], Running: set&1 != 0,
		Memberless: set&2 != 0, Share: set&8 != 0, Gap: time.Duration(next()) * time.Millisecond,
	}
	if unseen := next(); unseen != 0 {
		s.Seen = s.At - health.Millis(unseen)
	}
	s.LastMember, s.PeakLag = s.earlierInVersion1(next()), next()
	count := next()
	if set&4 != 0 {
		role := next()
		s.Presence = health.Presence{
			Role: health.Role(role >> 2), Running: role&1 != 0, Overtaken: role&2 != 0, Since: s.earlierInVersion1(next()),
			LongestRun: seconds(next()), Pause: seconds(next()),
		}
	}
	used := next()
	if count < 0 || count > parse.MaxPartitions {
		return errDamaged
	}
	table := append(make([][v1Columns]int64, 0, 32), make([][v1Columns]int64, count)...)
	for c := range v1Columns {
		if used&(1<<c) == 0 {
			continue
		}
		least, width := next(), next()
		size := (count*width + 7) / 8
		if width < 0 || width > 64 || size > int64(len(data)) {
			return errDamaged
		}
		r := bitReader{data: data}
		for i := range table {
			table[i][c] = least + int64(r.bits(int(width)))
		}
		data = data[size:]
	}
	for i := range table {
		p, length := s.pointOfVersion1(i, &table[i]), table[i][v1Metadata]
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
