package kafka

import (
	"time"

	"github.com/IBM/sarama"
)

// recordTime returns a record's timestamp, or the zero time if it has none.
//
// Sarama multiplies the record's distance from its batch's first timestamp by a million, to make a time.Duration. That overflows
// where one batch mixes timestamps in milliseconds with some in microseconds, so the multiplication is undone here.
// A million is 15625 << 6, which leaves the low 58 bits of the distance: enough for any timestamp that is not in nanoseconds.
func recordTime(batch *sarama.RecordBatch, record *sarama.Record) time.Time {
	if batch.LogAppendTime {
		return batch.MaxTimestamp
	}
	const inverseOf15625 = 0x790fb65668c26139 // modulo 1<<64
	first, newest := millis(batch.FirstTimestamp), millis(batch.MaxTimestamp)
	distance := int64(uint64(record.TimestampDelta) >> 6 * inverseOf15625)
	timestamp := (first + distance) << 6 >> 6
	// One in nanoseconds lies within days of the batch's newest, which supplies its high bits.
	if behind := (newest - timestamp) << 6 >> 6; newest >= 1<<57 && behind >= 0 && behind < 1<<50 {
		timestamp = newest - behind
	}
	if timestamp < 0 {
		return time.Time{}
	}
	return time.UnixMilli(timestamp)
}

// millis undoes sarama's decoding of a timestamp.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return t.UnixMilli()
}
