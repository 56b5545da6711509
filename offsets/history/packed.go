package history

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"
	"time"

	"tidemark/offsets/health"
)

// Packed is a sample that is held in memory, in about a twentieth of the room.
type Packed struct {
	Series Series
	ID     int32 // of the series, which the store fills in
	Begins bool  // the series had no points before it; the store fills that in too

	packedFrame
}

type packedFrame struct {
	at       health.Millis
	points   int
	numbers  []byte // the header; then for each column a flag, and its least value, a width and the rest of each value
	metadata []string
}

// At returns the time of the sample.
func (p *packedFrame) At() time.Time { return p.at.Time() }

// Ends reports whether it is the sample that ends its series. Those of Reads have no points, and never end.
func (p *Packed) Ends() bool { return p.points == 0 && p.Series.Kind != Reads }

// packer packs and unpacks samples. It holds only memory to reuse.
type packer struct {
	frame  frame
	buffer []byte
}

var packers = sync.Pool{New: func() any { return &packer{} }}

func pack(series Series, s *Sample) Packed {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	return Packed{Series: series, packedFrame: p.packSample(s)}
}

func (p *packer) packSample(s *Sample) packedFrame {
	p.frame.fill(s)
	return p.pack(&p.frame)
}

func (p *packer) pack(f *frame) packedFrame {
	w := bitWriter{data: p.buffer[:0]}
	for _, value := range f.header {
		if w.flag(value != 0) {
			w.number(value)
		}
	}
	for _, cells := range f.columns {
		if w.flag(len(cells) > 0) {
			least := slices.Min(cells)
			width := bits.Len64(uint64(slices.Max(cells) - least))
			w.number(least)
			w.count(width)
			w.values(cells, least, width)
		}
	}
	p.buffer = w.bytes()
	return packedFrame{f.at, f.points, bytes.Clone(p.buffer), f.metadata}
}

// unpack gives an empty frame for the zero value.
func (p *packedFrame) unpack(f *frame) {
	f.at, f.points, f.header, f.metadata = p.at, p.points, [fields]int64{}, p.metadata
	r := bitReader{data: p.numbers}
	for field := range f.header {
		if r.flag() {
			f.header[field] = r.number()
		}
	}
	for c := range f.columns {
		f.columns[c] = f.columns[c][:0]
		if r.flag() {
			f.columns[c] = slices.Grow(f.columns[c], p.points)[:p.points]
			least := r.number()
			r.values(f.columns[c], least, r.count(64))
		}
	}
}

func (p *packer) unpackSample(packed *packedFrame, s *Sample) {
	packed.unpack(&p.frame)
	p.frame.sample(s)
}
