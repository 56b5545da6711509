package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

// encode writes a batch as a broker stores it. It compresses with franz-go, which shares none of our code.
func encode(t testing.TB, b kmsg.RecordBatch, codec kgo.CompressionCodec, records ...kmsg.Record) []byte {
	t.Helper()
	for i, r := range records {
		r.OffsetDelta = int32(i)
		fields := r.AppendTo(nil)[1:] // without its length, which is 0 so far
		b.Records = kbin.AppendVarintBytes(b.Records, fields)
	}
	compressor, err := kgo.DefaultCompressor(codec)
	if err != nil {
		t.Fatal(err)
	}
	if compressor != nil {
		compressed, used := compressor.Compress(new(bytes.Buffer), b.Records)
		b.Records, b.Attributes = compressed, b.Attributes|int16(used)
	}
	b.Magic, b.NumRecords, b.LastOffsetDelta = 2, int32(len(records)), max(b.LastOffsetDelta, int32(len(records)-1))
	return seal(b.AppendTo(nil))
}

// seal fills in a batch's length and CRC.
func seal(data []byte) []byte {
	binary.BigEndian.PutUint32(data[lengthAt:], uint32(len(data)-lengthEnd))
	binary.BigEndian.PutUint32(data[crcEnd-4:], crc32.Checksum(data[crcEnd:], castagnoli))
	return data
}

func chunkOf(t *testing.T, data ...[]byte) *Chunk {
	t.Helper()
	batches, err := splitBatches(slices.Concat(data...))
	if err != nil {
		t.Fatal(err)
	}
	return &Chunk{batches: batches, partition: offsets.Partition{Topic: "orders"}}
}

// listed writes a chunk's records like "0=a 1=b(aborted)", and then any error.
func listed(c *Chunk) string {
	var parts []string
	for r, err := range c.Records() {
		switch {
		case err != nil:
			parts = append(parts, err.Error())
		case r.Txn != record.TxnCommitted:
			parts = append(parts, fmt.Sprintf("%d=%s(%s)", r.Offset, r.Value, r.Txn))
		default:
			parts = append(parts, fmt.Sprintf("%d=%s", r.Offset, r.Value))
		}
	}
	return strings.Join(parts, " ")
}

func value(text string) kmsg.Record { return kmsg.Record{Value: []byte(text)} }

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func TestEachCodecGivesBackKeysValuesAndHeaders(t *testing.T) {
	large := strings.Repeat("larger than the first buffer ", 20_000)
	for name, codec := range codecs {
		chunk := chunkOf(t, encode(t, kmsg.RecordBatch{}, codec,
			kmsg.Record{Key: []byte{}, Headers: []kmsg.Header{{Key: "null"}, {Key: "trace", Value: []byte("1")}}},
			kmsg.Record{Value: []byte(large)},
		))
		var got []record.Record
		for r, err := range chunk.Records() {
			if err != nil {
				t.Fatal(name, err)
			}
			got = append(got, r.Clone())
		}
		headers := []record.Header{{Key: []byte("null")}, {Key: []byte("trace"), Value: []byte("1")}}
		want := []record.Record{
			{Time: time.UnixMilli(0), Key: []byte{}, Headers: headers},
			{Time: time.UnixMilli(0), Offset: 1, Value: []byte(large), Headers: []record.Header{}},
		}
		if !reflect.DeepEqual(got, want) || chunk.Batches()[0].Codec != name {
			t.Errorf("%s: got %.200v", name, got)
		}
	}
}

func TestEachCodecRefusesABatchThatIsTooLarge(t *testing.T) {
	huge := kmsg.Record{Value: make([]byte, maxDecompressed+1)}
	for name, codec := range codecs {
		if name == "none" {
			continue
		}
		chunk := chunkOf(t, encode(t, kmsg.RecordBatch{}, codec, value("a")), encode(t, kmsg.RecordBatch{FirstOffset: 1}, codec, huge))
		want := "0=a orders/0 cannot be read at offset 1: a batch there unpacks to more than 128 MiB, which is the limit."
		if got := listed(chunk); got != want {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}

func TestBatchesThatAreEmptyCutShortOrCorrupt(t *testing.T) {
	none := kgo.NoCompression()
	first := encode(t, kmsg.RecordBatch{}, none, value("a"), value("b"))
	emptied := encode(t, kmsg.RecordBatch{FirstOffset: 2, LastOffsetDelta: 7}, none)
	last := encode(t, kmsg.RecordBatch{FirstOffset: 10}, none, value("c"))
	corrupt := append(slices.Clone(last[:len(last)-1]), 9)
	for name, c := range map[string]struct {
		chunk      *Chunk
		want       string
		lastOffset int64
	}{
		"emptied by compaction": {chunkOf(t, first, emptied, last), "0=a 1=b 10=c", 10},
		"only an empty one":     {chunkOf(t, emptied), "", 9},
		"cut short":             {chunkOf(t, first, emptied, last[:len(last)-1]), "0=a 1=b", 9},
		"cut in its header":     {chunkOf(t, first, last[:5]), "0=a 1=b", 1},
		"corrupt": {
			chunkOf(t, first, corrupt), "0=a 1=b orders/0 cannot be read at offset 10: a batch there is corrupt.", 10,
		},
	} {
		if got, end := listed(c.chunk), c.chunk.batches[len(c.chunk.batches)-1].lastOffset(); got != c.want || end != c.lastOffset {
			t.Errorf("%s: got %q up to %d", name, got, end)
		}
	}
}

func TestAbortedTransactionEndsAtItsMarker(t *testing.T) {
	of := func(producer, offset int64, attributes int16, r kmsg.Record) []byte {
		b := kmsg.RecordBatch{FirstOffset: offset, ProducerID: producer, Attributes: transactionalBit | attributes}
		return encode(t, b, kgo.NoCompression(), r)
	}
	abort := kmsg.Record{Key: []byte{0, 0, 0, 0}}
	chunk := chunkOf(t, of(7, 0, 0, value("a")), of(8, 1, 0, value("b")), of(7, 2, controlBit, abort), of(7, 3, 0, value("c")))
	chunk.aborted = []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 7}}
	if got, marker := listed(chunk), chunk.Batches()[2].Marker; got != "0=a(aborted) 1=b 3=c" || marker != "abort" {
		t.Errorf("got %q, with the marker %q", got, marker)
	}
}

func TestRecordsOfOneBatchKeepTheirTimestampsWhateverTheirUnits(t *testing.T) {
	const none, milli, micro, nano = -1, 1_800_000_000_123, 1_800_000_000_123_456, 1_800_000_000_123_456_789
	for _, timestamps := range [][]int64{
		{milli, milli + 5, milli - 5}, {milli, micro, milli + 1}, {micro, milli, micro - 9},
		{none, milli, none}, {milli, none}, {none}, {0},
		{nano, nano + 7000, nano - 1}, {milli, nano, micro, nano - 1e9},
	} {
		var records []kmsg.Record
		for _, timestamp := range timestamps {
			records = append(records, kmsg.Record{TimestampDelta64: timestamp - timestamps[0]})
		}
		var got []int64
		for r, err := range chunkOf(
			t, encode(t, kmsg.RecordBatch{FirstTimestamp: timestamps[0]}, kgo.NoCompression(), records...),
		).Records() {
			if err != nil {
				t.Fatal(err)
			}
			if r.Time.IsZero() {
				got = append(got, none)
			} else {
				got = append(got, r.Time.UnixMilli())
			}
		}
		if !slices.Equal(got, timestamps) {
			t.Errorf("got %v, want %v", got, timestamps)
		}
	}
}

func TestLZ4FramesOfEveryKind(t *testing.T) {
	noise := make([]byte, 70_000) // which is stored as it is
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	plain := slices.Concat(bytes.Repeat([]byte("again and "), 20_000), noise, []byte("the end"))
	for _, option := range []lz4.Option{
		lz4.BlockChecksumOption(true), lz4.ChecksumOption(false), lz4.SizeOption(uint64(len(plain))), lz4.BlockSizeOption(lz4.Block4Mb),
	} {
		var frame bytes.Buffer
		w := lz4.NewWriter(&frame)
		testenv.Check(t, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), option))
		_, err := w.Write(plain)
		testenv.Check(t, errors.Join(err, w.Close()))
		got, err := decompressLZ4(make([]byte, 2*len(plain)), bytes.Repeat(frame.Bytes(), 2))
		if err != nil || !bytes.Equal(got, bytes.Repeat(plain, 2)) {
			t.Errorf("%s: got %d bytes: %v", option, len(got), err)
		}
		if _, err := decompressLZ4(make([]byte, len(plain)), frame.Bytes()[:frame.Len()-1]); err == nil {
			t.Errorf("%s: a frame that is cut short was taken", option)
		}
	}
	// Its second block copies four bytes from the first.
	linked := "\x04\x22\x4d\x18\x40\x40\xc0" + "\x04\x00\x00\x80abcd" + "\x09\x00\x00\x00\x00\x04\x00\x50efghi" + "\x00\x00\x00\x00"
	got, err := decompressLZ4(make([]byte, 100), []byte(linked))
	testenv.Check(t, err)
	testenv.Equal(t, "linked blocks", string(got), "abcdabcdefghi")
}

func TestHeadersPastTheLimitTakeNoMemory(t *testing.T) {
	many := kmsg.Record{Value: []byte("a"), Headers: make([]kmsg.Header, 10*record.MaxHeaders)}
	chunk := chunkOf(t, encode(t, kmsg.RecordBatch{}, kgo.ZstdCompression(), many, value("b")))
	var omitted []string
	for r, err := range chunk.Records() {
		testenv.Check(t, err)
		testenv.Equal(t, "the room for headers", cap(r.Headers), 0)
		omitted = append(omitted, r.Omitted)
	}
	testenv.Equal(t, "what is omitted", fmt.Sprint(omitted), fmt.Sprint([]string{record.TooManyHeaders, ""}))
	testenv.Equal(t, "the records", listed(chunk), "0=a 1=b")
}

func TestLargeBatchesTakeTurnsAndHoldUpNoSmallOne(t *testing.T) {
	large := encode(t, kmsg.RecordBatch{}, kgo.ZstdCompression(), kmsg.Record{Value: make([]byte, 2<<20)})
	class := &sizeClasses[1]
	for range cap(class.slots) {
		class.slots <- struct{}{}
		defer func() { <-class.slots }()
	}
	testenv.Equal(t, "a small batch", listed(chunkOf(t, encode(t, kmsg.RecordBatch{}, kgo.ZstdCompression(), value("a")))), "0=a")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	waiting := chunkOf(t, large)
	waiting.cancelled = ctx.Done()
	testenv.Contains(t, listed(waiting), "canceled")
}

func FuzzBatches(f *testing.F) {
	for _, codec := range codecs {
		f.Add(encode(f, kmsg.RecordBatch{}, codec, value("a"), kmsg.Record{Headers: []kmsg.Header{{Key: "k"}}}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > crcEnd {
			data = seal(slices.Clone(data)) // or else nearly every input would stop at the CRC
		}
		batches, _ := splitBatches(data)
		chunk, count, claimed := &Chunk{batches: batches}, 0, 0
		for _, b := range chunk.Batches() {
			claimed += max(b.Count, 0)
		}
		for _, err := range chunk.Records() {
			if err == nil {
				count++
			}
		}
		if count > claimed {
			t.Fatalf("%d records came of %d", count, claimed)
		}
	})
}
