package kafka

import (
	"math/bits"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kbin"
)

// Of the LZ4 frame format.
const (
	lz4Magic    = 0x184D2204
	maxLZ4Block = 4 << 20

	lz4Independent     = 1 << 5 // no block refers to those before it
	lz4BlockChecksums  = 1 << 4
	lz4ContentSize     = 1 << 3
	lz4ContentChecksum = 1 << 2
	lz4Stored          = 1 << 31 // in a block's size: it is not compressed
)

// decompressLZ4 unpacks frames block by block, straight into a buffer. The library's reader would copy each block twice,
// and compute checksums of what the batch's CRC has covered. After an error, it returns what it has unpacked.
func decompressLZ4(buffer, compressed []byte) ([]byte, error) {
	in, size := kbin.Reader{Src: compressed}, 0
	littleEndian := func() uint32 { return bits.ReverseBytes32(in.Uint32()) }
	for len(in.Src) > 0 {
		if littleEndian() != lz4Magic {
			return nil, errCorruptBatch
		}
		flags, frameStart := in.Int8(), size
		skipIf := func(flag int8, bytes int) {
			if flags&flag != 0 {
				in.Span(bytes)
			}
		}
		in.Span(2) // the size of blocks, and the header's checksum
		skipIf(lz4ContentSize, 8)
		for header := littleEndian(); header != 0; header = littleEndian() {
			block, earlier := in.Span(int(header&^lz4Stored)), buffer[frameStart:size]
			if flags&lz4Independent != 0 {
				earlier = nil
			}
			n, err := decompressLZ4Block(buffer[size:], block, earlier, header&lz4Stored != 0)
			if err != nil {
				return buffer[:size], errCorruptBatch
			}
			size += n
			skipIf(lz4BlockChecksums, 4)
		}
		skipIf(lz4ContentChecksum, 4)
	}
	if !in.Ok() {
		return nil, errCorruptBatch
	}
	return buffer[:size], nil
}

func decompressLZ4Block(to, block, earlier []byte, stored bool) (int, error) {
	switch {
	case !stored:
		return lz4.UncompressBlockWithDict(block, to, earlier)
	case len(block) > len(to):
		return 0, lz4.ErrInvalidSourceShortBuffer
	}
	return copy(to, block), nil
}
