package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
)

const maxDecompressed = 128 << 20 // of one batch

var errBatchTooLarge = fmt.Errorf("a batch there unpacks to more than %d MiB, which is the limit", maxDecompressed>>20)

// sizeClass lends out a limited number of decompressors, whose buffers are of one size.
type sizeClass struct {
	bytes int
	slots chan struct{}
	idle  sync.Pool
}

// sizeClasses bound the memory of all the batches that the process has unpacked at once. A batch does not say how large it is,
// and 4 KB can unpack to the limit, so it is tried in one class after another. Only large batches wait for large batches.
var sizeClasses = [...]sizeClass{
	{bytes: 1 << 20, slots: make(chan struct{}, 32)},
	{bytes: 16 << 20, slots: make(chan struct{}, 4)},
	{bytes: maxDecompressed + maxLZ4Block, slots: make(chan struct{}, 1)}, // a codec notices the limit only after a block
}

// acquire waits for a decompressor, until cancelled is closed.
func (c *sizeClass) acquire(cancelled <-chan struct{}) (*decompressor, error) {
	select {
	case <-cancelled:
		return nil, context.Canceled
	default:
	}
	select {
	case c.slots <- struct{}{}:
	case <-cancelled:
		return nil, context.Canceled
	}
	if d, found := c.idle.Get().(*decompressor); found {
		return d, nil
	}
	// With these options, NewReader cannot fail and starts no goroutine.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxDecompressed),
		zstd.WithDecodeAllCapLimit(c.bytes < maxDecompressed))
	return &decompressor{buffer: make([]byte, c.bytes), zstd: decoder}, nil
}

func (c *sizeClass) release(d *decompressor) {
	c.idle.Put(d)
	<-c.slots
}

// unpacker unpacks the batches of one fetch, one after another. It must be released.
type unpacker struct {
	cancelled <-chan struct{}
	class     int // that the last batch needed, as the next is likely to
	held      *decompressor
}

// unpack returns a batch's records, which are valid until the next call.
func (u *unpacker) unpack(codec sarama.CompressionCodec, compressed []byte) (records []byte, err error) {
	switch {
	case codec == sarama.CompressionNone:
		return compressed, nil
	case codec > sarama.CompressionZSTD:
		return nil, fmt.Errorf("a batch there has the unknown compression type %d", codec)
	}
	for u.release(); ; u.class++ {
		if u.held, err = sizeClasses[u.class].acquire(u.cancelled); err != nil {
			return nil, err
		}
		if records, err = u.held.decompress(codec, compressed); len(records) > maxDecompressed {
			return nil, errBatchTooLarge
		}
		// Any error may be for lack of room, which lz4 does not tell from corruption.
		if err == nil || u.class == len(sizeClasses)-1 {
			return records, err
		}
		u.release()
	}
}

func (u *unpacker) release() {
	if u.held != nil {
		sizeClasses[u.class].release(u.held)
		u.held = nil
	}
}

// decompressor decompresses into a buffer that never grows.
type decompressor struct {
	buffer []byte
	source bytes.Reader
	gzip   gzip.Reader
	zstd   *zstd.Decoder
}

func (d *decompressor) decompress(codec sarama.CompressionCodec, compressed []byte) (records []byte, err error) {
	switch codec {
	case sarama.CompressionGZIP:
		records, err = d.decompressGzip(compressed)
	case sarama.CompressionSnappy:
		records, err = xerial.DecodeCapped(d.buffer[:0], compressed)
	case sarama.CompressionLZ4:
		records, err = decompressLZ4(d.buffer, compressed)
	default:
		records, err = d.zstd.DecodeAll(compressed, d.buffer[:0])
	}
	if errors.Is(err, xerial.ErrDstTooSmall) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errBatchTooLarge
	}
	return records, err
}

func (d *decompressor) decompressGzip(compressed []byte) ([]byte, error) {
	d.source.Reset(compressed)
	size, err := 0, d.gzip.Reset(&d.source)
	for n := 0; err == nil; size += n {
		if size == len(d.buffer) {
			return nil, errBatchTooLarge
		}
		n, err = d.gzip.Read(d.buffer[size:])
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return d.buffer[:size], nil
}
