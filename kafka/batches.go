package kafka

import (
	"encoding/binary"
	"time"
)

// Batch describes a batch of records as the log stores it.
type Batch struct {
	First, Last   int64 // offsets; compaction may have removed the records that had them
	Count         int
	Codec         string
	FirstTime     time.Time
	MaxTime       time.Time
	LogAppendTime bool
	ProducerID    int64 // -1 if the producer is not idempotent
	ProducerEpoch int16
	FirstSequence int32
	LeaderEpoch   int32
	Transactional bool
	Marker        string // "commit" or "abort", if the batch ends a transaction
	Fate          Fate
}

// Batches describes the chunk's batches, except those that compaction has emptied.
func (c *Chunk) Batches() []Batch {
	var batches []Batch
	for b, fate := range c.fates() {
		batch := Batch{
			First: b.FirstOffset, Last: b.LastOffset(), Count: len(b.Records), Codec: b.Codec.String(),
			FirstTime: b.FirstTimestamp, MaxTime: b.MaxTimestamp, LogAppendTime: b.LogAppendTime,
			ProducerID: b.ProducerID, ProducerEpoch: b.ProducerEpoch, FirstSequence: b.FirstSequence,
			LeaderEpoch: b.PartitionLeaderEpoch, Transactional: b.IsTransactional, Fate: fate,
		}
		if key := b.Records[0].Key; b.Control && len(key) >= 4 { // a version, then a type
			batch.Marker = map[uint16]string{0: "abort", 1: "commit"}[binary.BigEndian.Uint16(key[2:])]
		}
		batches = append(batches, batch)
	}
	return batches
}
