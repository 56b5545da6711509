package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets/record"
)

// Where the fields of a record batch lie, in bytes from its start.
const (
	lengthAt  = 8
	lengthEnd = 12 // the length counts from here
	magicAt   = 16
	crcEnd    = 21 // the CRC covers all from here
)

// The bits of a record batch's attributes.
const (
	codecMask        = 0b111
	logAppendTimeBit = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

// maxHeaders bounds the memory of one record. An empty header takes 2 bytes in a batch, and 48 once it is read.
const maxHeaders = 1_000_000

var (
	errTooManyHeaders = errors.New("a record there has more than a million headers, which is the limit")
	errCorruptBatch   = errors.New("a batch there is corrupt")
	castagnoli        = crc32.MakeTable(crc32.Castagnoli)
)

// batch is a record batch whose records have yet to be checked and decompressed.
type batch struct {
	kmsg.RecordBatch
	checksummed []byte
}

// splitBatches reads the headers of a fetched partition's batches. It leaves out the last if the broker has cut that short.
func splitBatches(data []byte) ([]batch, error) {
	var batches []batch
	for len(data) > magicAt {
		if data[magicAt] != 2 {
			return nil, sarama.ErrUnsupportedForMessageFormat
		}
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break
		}
		var b batch
		if err := b.ReadFrom(data[:size]); err != nil {
			return nil, sarama.PacketDecodingError{Info: errCorruptBatch.Error()}
		}
		b.checksummed = data[crcEnd:size]
		batches, data = append(batches, b), data[size:]
	}
	return batches, nil
}

// lastOffset stays as it was written, also when compaction has removed that record, or all of them.
func (b *batch) lastOffset() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) }

func (b *batch) codec() sarama.CompressionCodec {
	return sarama.CompressionCodec(b.Attributes & codecMask)
}
func (b *batch) hasLogAppendTime() bool { return b.Attributes&logAppendTimeBit != 0 }
func (b *batch) isTransactional() bool  { return b.Attributes&transactionalBit != 0 }
func (b *batch) isControl() bool        { return b.Attributes&controlBit != 0 }

// recordReader checks and decompresses the batch.
func (b *batch) recordReader(d *decompressor) (kbin.Reader, error) {
	if crc32.Checksum(b.checksummed, castagnoli) != uint32(b.CRC) {
		return kbin.Reader{}, errCorruptBatch
	}
	records, err := d.decompress(b.codec(), b.Records)
	return kbin.Reader{Src: records}, err
}

// readRecord reads the batch's next record. It reuses the memory of the headers that r has.
func (b *batch) readRecord(records *kbin.Reader, r *record.Record) error {
	fields := kbin.Reader{Src: records.VarintBytes()}
	fields.Int8() // its attributes, of which Kafka defines none
	timestamp := b.FirstTimestamp + fields.Varlong()
	if b.hasLogAppendTime() {
		timestamp = b.MaxTimestamp
	}
	r.Time = timeOf(timestamp)
	r.Offset = b.FirstOffset + int64(fields.Varint())
	r.Key = fields.VarintBytes()
	r.Value = fields.VarintBytes()
	r.Headers = r.Headers[:0]
	headers := fields.Varint()
	if headers > maxHeaders {
		return errTooManyHeaders
	}
	for ; headers > 0 && fields.Ok(); headers-- {
		r.Headers = append(r.Headers, record.Header{Key: fields.VarintBytes(), Value: fields.VarintBytes()})
	}
	if !fields.Ok() {
		return errCorruptBatch
	}
	return nil
}

// timeOf converts a timestamp. A negative one stands for none.
func timeOf(timestamp int64) time.Time {
	if timestamp < 0 {
		return time.Time{}
	}
	return time.UnixMilli(timestamp)
}

func (b *batch) describe(txn record.TxnStatus) record.Batch {
	return record.Batch{
		First: b.FirstOffset, Last: b.lastOffset(), Count: int(b.NumRecords), Codec: b.codecName(),
		FirstTime: timeOf(b.FirstTimestamp), MaxTime: timeOf(b.MaxTimestamp), LogAppendTime: b.hasLogAppendTime(),
		ProducerID: b.ProducerID, ProducerEpoch: b.ProducerEpoch, FirstSequence: b.FirstSequence,
		LeaderEpoch: b.PartitionLeaderEpoch, Transactional: b.isTransactional(), Marker: b.marker(), Txn: txn,
	}
}

func (b *batch) codecName() string {
	if b.codec() > sarama.CompressionZSTD { // which sarama's String panics on
		return "unknown"
	}
	return b.codec().String()
}

// marker returns "commit" or "abort" if the batch ends a transaction. Brokers never compress a control batch.
func (b *batch) marker() string {
	var control record.Record
	var key kmsg.ControlRecordKey
	if !b.isControl() || b.readRecord(&kbin.Reader{Src: b.Records}, &control) != nil || key.ReadFrom(control.Key) != nil {
		return ""
	}
	switch key.Type {
	case kmsg.ControlRecordKeyTypeAbort:
		return "abort"
	case kmsg.ControlRecordKeyTypeCommit:
		return "commit"
	default:
		return ""
	}
}
