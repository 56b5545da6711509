package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxDecompressed is the most that one answer may unpack to.
	maxDecompressed = 128 << 20
	// MaxFetchBytes is the most to ask for. With lz4 and snappy, which pack at most 255 to 1, it stays within mostUnpacked.
	MaxFetchBytes = maxDecompressed / 256
)

// tooDense is an answer that could unpack to too much, and how many of its bytes would not.
type tooDense struct{ fits int32 }

func (tooDense) Error() string { return "the batches unpack to too much" }

// vetter looks at the answer to a Fetch before sarama does. Sarama limits each batch, but unpacks all of them at once,
// and half a megabyte of zstd can hold thousands that are a megabyte each.
type vetter struct {
	net.Conn
	version atomic.Int32 // of the Fetch that is under way, or 0
	frame   []byte
	rest    bytes.Reader
}

func (v *vetter) Read(p []byte) (int, error) {
	if version := v.version.Swap(0); version != 0 {
		if err := v.vet(int16(version)); err != nil {
			return 0, err
		}
	}
	if v.rest.Len() == 0 {
		return v.Conn.Read(p)
	}
	n, err := v.rest.Read(p)
	if v.rest.Len() == 0 && cap(v.frame) > 2*MaxFetchBytes {
		v.frame = nil
		v.rest.Reset(nil)
	}
	return n, err
}

func (v *vetter) vet(version int16) error {
	var head [8]byte // the length, which counts from after itself, and the correlation id
	if _, err := io.ReadFull(v.Conn, head[:]); err != nil {
		return err
	}
	size := int32(binary.BigEndian.Uint32(head[:]))
	if size < 4 || size > sarama.MaxResponseSize {
		return sarama.PacketDecodingError{Info: fmt.Sprintf("an answer of %d bytes", size)}
	}
	if cap(v.frame) < int(size)+4 {
		v.frame = make([]byte, size+4)
	}
	v.frame = append(v.frame[:0], head[:]...)[:size+4]
	if _, err := io.ReadFull(v.Conn, v.frame[len(head):]); err != nil {
		return err
	}
	response := kmsg.FetchResponse{Version: version}
	if response.ReadFrom(v.frame[len(head):]) == nil && len(response.Topics) == 1 && len(response.Topics[0].Partitions) == 1 {
		if batches := response.Topics[0].Partitions[0].RecordBatches; fitting(batches) < len(batches) {
			return tooDense{int32(fitting(batches))}
		}
	}
	v.rest.Reset(v.frame)
	return nil
}

// fitting counts the bytes of the batches that together stay within mostUnpacked. The first always counts.
func fitting(batches []byte) (fits int) {
	for unpacked := int64(0); ; {
		var batch kmsg.RecordBatch
		if batch.ReadFrom(batches[fits:]) != nil || batch.Length <= 0 { // the last may be cut short, and is not unpacked
			return len(batches)
		}
		if unpacked += unpackedSize(sarama.CompressionCodec(batch.Attributes&7), batch.Records); unpacked > maxDecompressed && fits > 0 {
			return fits
		}
		if fits += 12 + int(batch.Length); fits >= len(batches) {
			return len(batches)
		}
	}
}

// unpackedSize tells from their headers how large gzip and zstd can turn out, at most.
func unpackedSize(codec sarama.CompressionCodec, packed []byte) (size int64) {
	if codec == sarama.CompressionGZIP && len(packed) > 4 {
		return int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
	}
	var frame zstd.Header
	if codec != sarama.CompressionZSTD || frame.Decode(packed) != nil {
		return 0
	}
	if frame.HasFCS {
		return int64(min(frame.FrameContentSize, 2*maxDecompressed))
	}
	const runLength, mostInBlock = 1, 128 << 10
	for rest, last := packed[frame.HeaderSize:], false; !last && len(rest) >= 3; size += mostInBlock {
		header := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		length := header >> 3
		if last = header&1 == 1; header>>1&3 == runLength {
			length = 1
		}
		rest = rest[min(3+length, len(rest)):]
	}
	return size
}
