package history

import (
	"bytes"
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
	numbers  []byte // written against an empty base
	metadata []string
}

// At returns the time of the sample.
func (p packedFrame) At() time.Time { return p.at.Time() }

// Ends reports whether it is the sample that ends its series. Those of Reads have no points, and never end.
func (p *Packed) Ends() bool { return p.points == 0 && p.Series.Kind != Reads }

// packer packs and unpacks samples. It holds only memory to reuse.
type packer struct {
	deltaCoder
	frame  frame
	buffer []byte
}

var packers = sync.Pool{New: func() any { return &packer{} }}

func pack(series Series, s *Sample) Packed {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	p.frame.fill(s)
	return Packed{Series: series, packedFrame: p.pack(&p.frame)}
}

func (p *packer) pack(f *frame) packedFrame {
	w := bitWriter{data: p.buffer[:0]}
	p.write(&w, f, &frame{})
	p.buffer = w.bytes()
	return packedFrame{f.at, f.points, bytes.Clone(p.buffer), f.metadata}
}

// unpack gives an empty frame for the zero value.
func (p *packer) unpack(packed *packedFrame, f *frame) {
	f.reset()
	p.read(&bitReader{data: packed.numbers}, f, packed.at)
	f.metadata = packed.metadata
}

func (p *packer) unpackSample(packed *packedFrame, s *Sample) {
	p.unpack(packed, &p.frame)
	p.frame.sample(s)
}
