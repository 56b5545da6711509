package history

import (
	"encoding/binary"
	"math/bits"
)

// bitWriter appends values to bytes, lowest bit first.
type bitWriter struct {
	data    []byte
	pending uint64
	held    int // bits in pending
}

// bits writes a value that fits into a width of up to 64.
func (w *bitWriter) bits(value uint64, width int) {
	w.pending |= value << w.held
	w.held += width
	if w.held >= 64 {
		w.data = binary.LittleEndian.AppendUint64(w.data, w.pending)
		w.held -= 64
		w.pending = value >> (width - w.held)
	}
}

// values writes what each of some values adds to the least, in a width.
func (w *bitWriter) values(values []int64, least int64, width int) {
	if width == 0 {
		return
	}
	for _, value := range values {
		w.bits(uint64(value-least), width)
	}
}

// flag writes one bit, and returns it.
func (w *bitWriter) flag(on bool) bool {
	w.bits(uint64(flags(on)), 1)
	return on
}

// count writes a number that is likely to be small, in Elias's gamma code: 0 takes one bit.
func (w *bitWriter) count(n int) {
	width := bits.Len(uint(n+1)) - 1
	w.bits(1<<width, width+1)
	w.bits(uint64(n+1)&^(1<<width), width)
}

func countWidth(n int) int { return 2*bits.Len(uint(n+1)) - 1 }

// number writes any number: its width, and then its bits but the highest. The sign is the lowest, as in a varint.
func (w *bitWriter) number(n int64) {
	value := uint64(n<<1 ^ n>>63)
	width := bits.Len64(value)
	w.count(width)
	if width > 0 {
		w.bits(value&^(1<<(width-1)), width-1)
	}
}

func numberWidth(n int64) int {
	width := bits.Len64(uint64(n<<1 ^ n>>63))
	return countWidth(width) + max(width-1, 0)
}

// text writes a length, and from the next whole byte on, the text.
func (w *bitWriter) text(s string) {
	w.count(len(s))
	w.data = append(w.bytes(), s...)
}

// bytes fills up the last byte, and returns all that has been written.
func (w *bitWriter) bytes() []byte {
	for ; w.held > 0; w.held -= 8 {
		w.data, w.pending = append(w.data, byte(w.pending)), w.pending>>8
	}
	w.held = 0
	return w.data
}

// bitReader undoes bitWriter. Once it has found the data damaged, what it returns is within the limits asked for, but means nothing.
type bitReader struct {
	data    []byte
	at      int // in bits
	invalid bool
}

func (r *bitReader) damaged() bool { return r.invalid || r.at > 8*len(r.data) }

// peek returns at least the next 57 bits. Those past the end are 0.
func (r *bitReader) peek() uint64 {
	if i := r.at / 8; i+8 <= len(r.data) {
		return binary.LittleEndian.Uint64(r.data[i:]) >> (r.at % 8)
	}
	var last uint64
	for i := len(r.data) - 1; i >= r.at/8; i-- {
		last = last<<8 | uint64(r.data[i])
	}
	return last >> (r.at % 8)
}

func (r *bitReader) bits(width int) uint64 {
	if width > 56 {
		low := r.bits(32)
		return low | r.bits(width-32)<<32
	}
	value := r.peek() & (1<<width - 1)
	r.at += width
	return value
}

// values fills a slice. Nearly all the time of decoding is spent here, so it spares each value the calls that it can.
func (r *bitReader) values(values []int64, least int64, width int) {
	data, at, mask, i := r.data, uint(r.at), uint64(1)<<width-1, 0
	for ; i < len(values) && width <= 56 && at/8+8 <= uint(len(data)); i++ {
		values[i] = least + int64(binary.LittleEndian.Uint64(data[at/8:])>>(at%8)&mask)
		at += uint(width)
	}
	r.at = int(at)
	for ; i < len(values); i++ {
		values[i] = least + int64(r.bits(width))
	}
}

func (r *bitReader) flag() bool {
	i, shift := r.at/8, r.at%8
	r.at++
	return i < len(r.data) && r.data[i]>>shift&1 == 1
}

// count reads a number that may not be above a limit.
func (r *bitReader) count(limit int) int {
	width := min(bits.TrailingZeros64(r.peek()), 40)
	r.at += width + 1
	n := (1<<width | r.bits(width)) - 1
	if int64(n) > int64(limit) {
		r.invalid = true
		return 0
	}
	return int(n)
}

func (r *bitReader) number() int64 {
	width := r.count(64)
	if width == 0 {
		return 0
	}
	value := 1<<(width-1) | r.bits(width-1)
	return int64(value>>1) ^ -int64(value&1)
}

func (r *bitReader) text() []byte {
	length := r.count(len(r.data))
	from := (r.at + 7) / 8
	r.at = 8 * (from + length)
	if r.damaged() {
		return nil
	}
	return r.data[from : from+length]
}

// places writes ascending indexes, as the gaps between them.
func (w *bitWriter) places(places []int) {
	w.count(len(places))
	next := 0
	for _, i := range places {
		w.count(i - next)
		next = i + 1
	}
}

func placesWidth(places []int) int {
	width, next := countWidth(len(places)), 0
	for _, i := range places {
		width, next = width+countWidth(i-next), i+1
	}
	return width
}

// places appends indexes that are below a length.
func (r *bitReader) places(places []int, length int) []int {
	next := 0
	for range r.count(length) {
		i := next + r.count(length-1-next)
		if r.damaged() {
			break
		}
		places, next = append(places, i), i+1
	}
	return places
}
