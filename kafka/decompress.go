package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	maxDecompressed = 128 << 20 // of one batch
	maxPooledBuffer = 4 << 20   // a larger one is left to the garbage collector
)

var errBatchTooLarge = fmt.Errorf("a batch there unpacks to more than %d MiB, which is the limit", maxDecompressed>>20)

// decompressor decompresses one batch after another, into the same memory.
type decompressor struct {
	buffer []byte
	gzip   gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

var decompressors = sync.Pool{New: func() any {
	// With these options, NewReader cannot fail and starts no goroutine.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxDecompressed))
	return &decompressor{buffer: make([]byte, 0, 64<<10), lz4: lz4.NewReader(nil), zstd: decoder}
}}

func acquireDecompressor() *decompressor { return decompressors.Get().(*decompressor) }

func (d *decompressor) release() {
	if cap(d.buffer) <= maxPooledBuffer {
		decompressors.Put(d)
	}
}

// decompress returns a batch's records, which are valid until the next call.
func (d *decompressor) decompress(codec sarama.CompressionCodec, compressed []byte) ([]byte, error) {
	switch codec {
	case sarama.CompressionNone:
		return compressed, nil
	case sarama.CompressionGZIP:
		if err := d.gzip.Reset(bytes.NewReader(compressed)); err != nil {
			return nil, err
		}
		return d.readAll(&d.gzip)
	case sarama.CompressionSnappy:
		return d.decompressSnappy(compressed)
	case sarama.CompressionLZ4:
		d.lz4.Reset(bytes.NewReader(compressed))
		return d.readAll(d.lz4)
	case sarama.CompressionZSTD:
		return d.decompressZstd(compressed)
	}
	return nil, fmt.Errorf("a batch there has the unknown compression type %d", codec)
}

func (d *decompressor) readAll(stream io.Reader) ([]byte, error) {
	records := bytes.NewBuffer(d.buffer[:0])
	size, err := records.ReadFrom(io.LimitReader(stream, maxDecompressed+1))
	d.buffer = records.Bytes()
	if size > maxDecompressed {
		return nil, errBatchTooLarge
	}
	return d.buffer, err
}

// decompressSnappy grows the buffer step by step, since the size that a snappy block claims cannot be trusted.
func (d *decompressor) decompressSnappy(compressed []byte) ([]byte, error) {
	for {
		size := min(cap(d.buffer), maxDecompressed)
		records, err := xerial.DecodeCapped(d.buffer[:0:size], compressed)
		switch {
		case !errors.Is(err, xerial.ErrDstTooSmall):
			return records, err
		case size == maxDecompressed:
			return nil, errBatchTooLarge
		}
		d.buffer = make([]byte, 0, min(4*size, maxDecompressed))
	}
}

func (d *decompressor) decompressZstd(compressed []byte) ([]byte, error) {
	records, err := d.zstd.DecodeAll(compressed, d.buffer[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errBatchTooLarge
	}
	if err != nil {
		return nil, err
	}
	d.buffer = records
	return records, nil
}
