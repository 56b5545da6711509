package kafka

import (
	"bytes"
	"testing"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/zstd"
)

func FuzzUnpackedSizeIsNeverTooLow(f *testing.F) {
	f.Add([]byte("ab"), uint16(60000))
	f.Add([]byte{0}, uint16(1))
	f.Fuzz(func(t *testing.T, piece []byte, times uint16) {
		if fits := fitting(piece); fits > len(piece) {
			t.Fatalf("%d of %d bytes fit", fits, len(piece))
		}
		var packed bytes.Buffer
		data := bytes.Repeat(piece[:min(len(piece), 16)], 4*int(times))
		stream, _ := zstd.NewWriter(&packed)
		_, _ = stream.Write(data)
		_ = stream.Close()
		if size := unpackedSize(sarama.CompressionZSTD, packed.Bytes()); size < int64(len(data)) {
			t.Fatalf("%d bytes were taken for %d", len(data), size)
		}
	})
}
