package history

import (
	"encoding/binary"
	"math/bits"
)

// table holds a sample's points as numbers.
type table [][columns]int64

// pack appends a column: its least value, a width, and the rest of each value in so many bits, lowest first.
func (t table) pack(data []byte, c int) []byte {
	least, highest := t[0][c], t[0][c]
	for i := range t {
		least, highest = min(least, t[i][c]), max(highest, t[i][c])
	}
	width := bits.Len64(uint64(highest - least))
	data = binary.AppendVarint(binary.AppendVarint(data, least), int64(width))
	at := len(data) * 8
	data = append(data, make([]byte, (len(t)*width+7)/8)...)
	for i := range t {
		for value, end := uint64(t[i][c]-least), at+width; at < end; {
			n := min(8-at%8, end-at)
			data[at/8] |= byte(value) << (at % 8)
			value, at = value>>n, at+n
		}
	}
	return data
}

// unpack undoes pack, from just after the width.
func (t table) unpack(data []byte, c int, least int64, width int) {
	at := 0
	for i := range t {
		var value uint64
		for done := 0; done < width; {
			n := min(8-at%8, width-done)
			value |= uint64(data[at/8]>>(at%8)&(1<<n-1)) << done
			done, at = done+n, at+n
		}
		t[i][c] = least + int64(value)
	}
}
