package record

import "time"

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
	Txn           TxnStatus
}
