package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/IBM/sarama"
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

var (
	errCorruptBatch = errors.New("a batch there is corrupt")
	castagnoli      = crc32.MakeTable(crc32.Castagnoli)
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
		if batches == nil {
			batches = make([]batch, 0, min(int64(len(data))/size+1, 1024))
		}
		batches = append(batches, batch{})
		b := &batches[len(batches)-1]
		if err := b.ReadFrom(data[:size]); err != nil {
			return nil, sarama.PacketDecodingError{Info: errCorruptBatch.Error()}
		}
		b.checksummed, data = data[crcEnd:size], data[size:]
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

// unpack checks and decompresses the batch.
func (b *batch) unpack(u *unpacker) (recordReader, error) {
	if crc32.Checksum(b.checksummed, castagnoli) != uint32(b.CRC) {
		return recordReader{}, errCorruptBatch
	}
	records, err := u.unpack(b.codec(), b.Records)
	return recordReader{data: records}, err
}

// readRecord reads the batch's next record. It reuses the memory of the headers that r has.
func (b *batch) readRecord(in *recordReader, r *record.Record) error {
	length := in.varint()
	end := int64(in.at) + length
	in.at++ // its attributes, of which Kafka defines none
	timestamp := b.FirstTimestamp + in.varint()
	if b.hasLogAppendTime() {
		timestamp = b.MaxTimestamp
	}
	r.Time = timeOf(timestamp)
	r.Offset = b.FirstOffset + int64(int32(in.varint()))
	r.Key = in.bytes()
	r.Value = in.bytes()
	r.Headers, r.Omitted = r.Headers[:0], ""
	headers := in.varint()
	if headers > record.MaxHeaders {
		headers, r.Omitted = 0, record.TooManyHeaders
	}
	for ; headers > 0; headers-- {
		r.Headers = append(r.Headers, record.Header{Key: in.bytes(), Value: in.bytes()})
	}
	if in.broken || int64(in.at) > end || end > int64(len(in.data)) {
		return errCorruptBatch
	}
	in.at = int(end)
	return nil
}

// recordReader reads the fields of unpacked records. A search spends much of its time here, and kbin.Reader takes twice as long.
type recordReader struct {
	data   []byte
	at     int
	broken bool
}

func (in *recordReader) varint() int64 {
	var zigzag uint64
	for shift := uint(0); in.at < len(in.data) && shift < 64; shift += 7 {
		b := in.data[in.at]
		in.at++
		if zigzag |= uint64(b&0x7f) << shift; b < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	in.broken = true
	return -1
}

// bytes reads a length, and as many bytes. A negative length stands for null.
func (in *recordReader) bytes() []byte {
	length := in.varint()
	if length < 0 {
		return nil
	}
	if length > int64(len(in.data)-in.at) {
		in.broken = true
		return nil
	}
	in.at += int(length)
	return in.data[in.at-int(length) : in.at : in.at]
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
	if !b.isControl() || b.readRecord(&recordReader{data: b.Records}, &control) != nil || key.ReadFrom(control.Key) != nil {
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
