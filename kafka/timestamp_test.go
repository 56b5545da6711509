package kafka

import (
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

func TestRecordsOfOneBatchKeepTheirTimestampsWhateverTheirUnits(t *testing.T) {
	const none, milli, micro, nano = -1, 1_800_000_000_123, 1_800_000_000_123_456, 1_800_000_000_123_456_789
	decoded := func(timestamp int64) time.Time {
		if timestamp < 0 {
			return time.Time{}
		}
		return time.UnixMilli(timestamp)
	}
	for _, timestamps := range [][]int64{
		{milli, milli + 5, milli - 5}, {milli, micro, milli + 1}, {micro, milli, micro - 9}, {none, milli, none}, {milli, none}, {none}, {0},
		{nano, nano + 7000, nano - 1}, {milli, nano, micro, nano - 1e9},
	} {
		batch := &sarama.RecordBatch{FirstTimestamp: decoded(timestamps[0]), MaxTimestamp: decoded(slices.Max(timestamps))}
		for _, want := range timestamps {
			record := &sarama.Record{TimestampDelta: time.Duration(want-timestamps[0]) * time.Millisecond}
			if got := millis(recordTime(batch, record)); got != want {
				t.Errorf("among %v: got %d, want %d", timestamps, got, want)
			}
		}
	}
}
