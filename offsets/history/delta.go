package history

import (
	"math"
	"math/bits"

	"tidemark/internal/parse"
	"tidemark/offsets/health"
)

// A frame's numbers are written as what differs from a forecast, which is made from the series' frame before, its base:
// every cell stays as it was, but peaks are 0, and ages grow while their commit stands still.
// A series' first frame has an empty base.
//
//	a flag, and the number of points if that differs
//	a flag, and if the header differs, for each field a flag and the difference
//	for each column a flag, and if it differs:
//	    the points that follow: all of them, those whose commit has changed, or a list
//	    a flag for whether their values are differences from the forecast, or the cells themselves
//	    the least value, a width if there are several, and what each adds to the least in so many bits

// The ways to say which points follow.
const (
	allPoints = iota
	movedPoints
	listedPoints
)

// deltaCoder writes and reads the numbers of frames. It holds only memory to reuse.
type deltaCoder struct {
	all, moved, listed []int
	cells, forecast    column
	values             column
}

func isAge(c int) bool { return c >= colOldest && c <= colWaiting }

func isPeak(c int) bool { return c == colPeakLag || c == colPeakAge }

// forecastHeader brings a base's header forward.
func forecastHeader(header [fields]int64, elapsed int64) [fields]int64 {
	for _, field := range [...]int{fieldLastMember, fieldSince} {
		if header[field] != 0 {
			header[field] += elapsed
		}
	}
	return header
}

// growOlder brings a column of ages forward. Where the commit has moved, the age is likelier to be as it was.
func (d *deltaCoder) growOlder(ages column, elapsed int64) {
	moved := d.moved
	for i, age := range ages {
		if len(moved) > 0 && moved[0] == i {
			moved = moved[1:]
		} else if age != 0 {
			ages[i] += elapsed
		}
	}
}

func (d *deltaCoder) firstPoints(n int) []int {
	for len(d.all) < n {
		d.all = append(d.all, len(d.all))
	}
	return d.all[:n]
}

func (d *deltaCoder) write(w *bitWriter, f, base *frame) {
	elapsed := second(f.at) - second(base.at)
	if w.flag(f.points != base.points) {
		w.count(f.points)
	}
	if forecast := forecastHeader(base.header, elapsed); w.flag(f.header != forecast) {
		for field, value := range f.header {
			if w.flag(value != forecast[field]) {
				w.number(value - forecast[field])
			}
		}
	}
	d.moved = d.moved[:0]
	for c := range columns {
		if len(f.columns[c])+len(base.columns[c]) == 0 {
			w.flag(false)
			continue
		}
		d.cells = append(d.cells[:0], f.columns[c]...).resized(f.points)
		d.forecast = append(d.forecast[:0], base.columns[c]...).resized(f.points)
		if isAge(c) {
			d.growOlder(d.forecast, elapsed)
		} else if isPeak(c) {
			clear(d.forecast)
		}
		d.listed = d.listed[:0]
		for i, cell := range d.cells {
			if cell != d.forecast[i] {
				d.listed = append(d.listed, i)
			}
		}
		if w.flag(len(d.listed) > 0) {
			d.writeColumn(w)
		}
		if c == colCommit {
			d.moved = append(d.moved, d.listed...)
		}
	}
}

// layout is one way to write a column.
type layout struct {
	which    int
	points   []int
	relative bool
	least    int64
	width    int
	size     int // in bits
}

// layoutOf finds the shorter way to write some points of the column.
func (d *deltaCoder) layoutOf(which int, points []int) layout {
	var least, most, leastChange, mostChange int64 = math.MaxInt64, math.MinInt64, math.MaxInt64, math.MinInt64
	for _, i := range points {
		cell, change := d.cells[i], d.cells[i]-d.forecast[i]
		least, most, leastChange, mostChange = min(least, cell), max(most, cell), min(leastChange, change), max(mostChange, change)
	}
	between := func(relative bool, least, most int64) layout {
		width := bits.Len64(uint64(most - least))
		return layout{which, points, relative, least, width, numberWidth(least) + width*len(points)}
	}
	best := between(false, least, most)
	if other := between(true, leastChange, mostChange); other.size < best.size {
		best = other
	}
	if which == listedPoints {
		best.size += placesWidth(points)
	}
	return best
}

func (d *deltaCoder) writeColumn(w *bitWriter) {
	which, points := allPoints, d.firstPoints(len(d.cells))
	if len(d.moved) < len(points) && isSubset(d.listed, d.moved) {
		which, points = movedPoints, d.moved
	}
	best := d.layoutOf(which, points)
	if len(d.listed) < len(points) {
		if listed := d.layoutOf(listedPoints, d.listed); listed.size < best.size {
			best = listed
		}
	}
	w.count(best.which)
	if best.which == listedPoints {
		w.places(best.points)
	}
	w.flag(best.relative)
	w.number(best.least)
	if len(best.points) > 1 {
		w.count(best.width)
	}
	for _, i := range best.points {
		value := d.cells[i]
		if best.relative {
			value -= d.forecast[i]
		}
		w.bits(uint64(value-best.least), best.width)
	}
}

// isSubset takes two ascending lists.
func isSubset(part, whole []int) bool {
	for _, i := range whole {
		if len(part) > 0 && part[0] == i {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// read turns a base into the frame that was written after it, but for its metadata.
func (d *deltaCoder) read(r *bitReader, f *frame, at health.Millis) {
	elapsed := second(at) - second(f.at)
	f.at, f.header = at, forecastHeader(f.header, elapsed)
	if r.flag() {
		f.points = r.count(parse.MaxPartitions)
	}
	if r.flag() {
		for field := range f.header {
			if r.flag() {
				f.header[field] += r.number()
			}
		}
	}
	d.moved = d.moved[:0]
	for c := range columns {
		if isPeak(c) {
			f.columns[c] = f.columns[c][:0]
		}
		differs := r.flag()
		if !differs && len(f.columns[c]) == 0 {
			continue
		}
		f.columns[c] = f.columns[c].resized(f.points)
		if isAge(c) {
			d.growOlder(f.columns[c], elapsed)
		}
		if differs {
			d.readColumn(r, f.columns[c], c == colCommit)
		}
	}
}

func (d *deltaCoder) readColumn(r *bitReader, cells column, commits bool) {
	points := d.firstPoints(len(cells))
	switch r.count(listedPoints) {
	case movedPoints:
		points = d.moved
	case listedPoints:
		d.listed = r.places(d.listed[:0], len(cells))
		points = d.listed
	}
	relative, least, width := r.flag(), r.number(), 0
	if len(points) > 1 {
		width = r.count(64)
	}
	d.values = d.values.resized(len(points))
	r.values(d.values, least, width)
	for j, i := range points {
		value := d.values[j]
		if relative {
			value += cells[i]
		}
		if commits && value != cells[i] {
			d.moved = append(d.moved, i)
		}
		cells[i] = value
	}
}
