package history

import (
	"slices"
	"time"

	"tidemark/offsets/health"
)

// Decoder follows some series through the rows of one chunk. It takes each series' rows in the order of their times, from the first.
type Decoder struct {
	series func(id int32) Series
	states map[int32]*seriesState
	deltaCoder
}

// seriesState is a series' latest sample.
type seriesState struct {
	frame
	series   Series
	link     byte
	version1 []byte // in place of the frame, but for its time
}

func (s *seriesState) sample(into *Sample) error {
	if len(s.version1) > 0 {
		return into.decodeVersion1(s.at, s.version1)
	}
	s.frame.sample(into)
	return nil
}

// Decoded is a sample for a player. It is valid until the decoder takes its next row.
type Decoded struct {
	Series Series
	ID     int32
	state  *seriesState
}

// At returns the time of the sample.
func (d Decoded) At() time.Time { return d.state.at.Time() }

// NewDecoder returns a decoder that finds each series by its id.
func NewDecoder(series func(id int32) Series) *Decoder {
	return &Decoder{series: series, states: map[int32]*seriesState{}}
}

// Decode takes from the next row the samples of some series, whose ids ascend. It plays them, unless play is nil.
func (d *Decoder) Decode(row Row, ids []int32, play func(Decoded) error) error {
	at := health.MillisOf(row.At)
	return row.eachSample(func(id int32, data []byte) error {
		if _, wanted := slices.BinarySearch(ids, id); !wanted {
			return nil
		}
		state := d.states[id]
		if state == nil {
			state = &seriesState{series: d.series(id)}
			d.states[id] = state
		}
		if err := d.advance(state, at, data); err != nil || play == nil {
			return err
		}
		return play(Decoded{state.series, id, state})
	})
}

// PlayLatest plays a series' latest sample, if it has had one.
func (d *Decoder) PlayLatest(id int32, play func(Decoded) error) error {
	state := d.states[id]
	if state == nil {
		return nil
	}
	return play(Decoded{state.series, id, state})
}

// Forget frees what it holds of the series so far, of which no more rows will come.
func (d *Decoder) Forget() { clear(d.states) }

func (d *Decoder) advance(s *seriesState, at health.Millis, data []byte) error {
	switch {
	case len(data) > 0 && data[0] == version1:
		s.reset()
		s.at, s.version1 = at, append(s.version1[:0], data...)
		return nil
	case len(data) == 0 || data[0]&1 == 0:
		return errDamaged
	case data[0]>>1 == 0:
		s.reset()
	case s.points == 0 || data[0]>>1 != nextLink(s.link): // a sample is missing, without which this one would give wrong offsets
		return errDamaged
	}
	s.link, s.version1 = data[0]>>1, nil
	r, was := bitReader{data: data[1:]}, s.partitionMetadata()
	d.read(&r, &s.frame, at)
	s.metadata = readEdits(&r, was.onPointsOf(&s.frame), s.points)
	if r.damaged() || (r.at+7)/8 != len(r.data) || s.hasNegativeID() {
		return errDamaged
	}
	return nil
}

func (f *frame) hasNegativeID() bool {
	for i := range f.columns[colID] {
		if f.id(i) < 0 {
			return true
		}
	}
	return false
}
