package api

import (
	"strconv"
	"time"

	"tidemark/internal/parse"
	"tidemark/offsets/reset"
)

// Records is a page of a topic, oldest first.
type Records struct {
	Items     []Record `json:"items"`
	From      string   `json:"from" doc:"Pass as cursor, with backward, for the page before."`
	Next      string   `json:"next" doc:"Pass as cursor for the page after."`
	Earlier   bool     `json:"earlier"`
	Later     bool     `json:"later"`
	Problems  []string `json:"problems" doc:"Partitions that could not be read."`
	Throttled bool     `json:"throttled,omitempty" doc:"A quota in Kafka has slowed the reading."`
}

// Record is one record. A key or value that was decoded is JSON, in a string. Bytes that are not UTF-8 come in base64.
type Record struct {
	Topic     string       `json:"topic,omitempty" doc:"Only among the records of a plan."`
	Effect    reset.Effect `json:"effect,omitempty" enum:"skipped,replayed" doc:"Only among the records of a plan."`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Stamp
	Key         *string  `json:"key"`
	KeyFormat   string   `json:"key_format,omitempty" doc:"What it was decoded from, like avro or gzip+avro. It ends in base64 if the key is that."`
	KeyError    string   `json:"key_error,omitempty" doc:"Why it could not be decoded."`
	Value       *string  `json:"value"`
	ValueFormat string   `json:"value_format,omitempty"`
	ValueError  string   `json:"value_error,omitempty"`
	Headers     []Header `json:"headers"`
	Transaction string   `json:"transaction,omitempty" enum:"aborted,undecided"`
	Omitted     string   `json:"omitted,omitempty" doc:"What is left out of the record, because it is past a limit."`
}

// Stamp is a record's timestamp. A producer may give it none, or any number.
type Stamp struct {
	Timestamp *time.Time `json:"timestamp" doc:"Null if there is none, or it is past the year 9999."`
	Millis    *int64     `json:"timestamp_ms" doc:"As Kafka has it. Null if there is none."`
}

// StampOf converts a timestamp, which is the zero time if there is none.
func StampOf(t time.Time) Stamp {
	switch {
	case t.IsZero():
		return Stamp{}
	case t.UTC().Year() > parse.LastYear:
		return Stamp{Millis: new(t.UnixMilli())}
	}
	return Stamp{Timestamp: new(t.UTC()), Millis: new(t.UnixMilli())}
}

// Format prints the time, or else the number. It is empty if there is neither.
func (s Stamp) Format(layout string) string {
	switch {
	case s.Timestamp != nil:
		return s.Timestamp.Format(layout)
	case s.Millis != nil:
		return strconv.FormatInt(*s.Millis, 10)
	}
	return ""
}

// Header is a record's header.
type Header struct {
	Key    string  `json:"key"`
	Value  *string `json:"value"`
	Format string  `json:"format,omitempty" enum:"base64"`
}

// SearchLine is one line of a search's answer. It has one of its fields.
type SearchLine struct {
	Record   *Record   `json:"record,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	Error    *Error    `json:"error,omitempty"`
}

// Progress is how far a search has come, with the records before it.
type Progress struct {
	Scanned        int64  `json:"scanned"`
	Total          int64  `json:"total"`
	Matches        int    `json:"matches"`
	Undecoded      int    `json:"undecoded" doc:"Records that were searched raw, because they could not be decoded."`
	UndecodedCause string `json:"undecoded_cause,omitempty" doc:"Why one of them could not."`
	Deleted        int64  `json:"deleted" doc:"Offsets that retention took before they were searched."`
	Throttled      bool   `json:"throttled,omitempty" doc:"A quota in Kafka has slowed the search."`
	Cursor         string `json:"cursor" doc:"Pass as cursor to go on."`
	Ended          bool   `json:"ended" doc:"True on the last line of a search that was not cut off."`
	TryField       bool   `json:"try_field,omitempty" doc:"Nothing matched, and q reads as a field's comparison: try it with mode=field."`
}

// Batches is a page of one partition's batches. Offsets that no batch covers were removed by compaction.
type Batches struct {
	Items    []Batch `json:"items"`
	From     int64   `json:"from" doc:"Pass as offset, with backward, for the page before."`
	Next     int64   `json:"next" doc:"Pass as offset for the next page."`
	LogStart int64   `json:"log_start"`
	LogEnd   int64   `json:"log_end"`
}

// Batch is a batch of records as the log stores it.
type Batch struct {
	First         int64      `json:"base_offset"`
	Last          int64      `json:"last_offset"`
	Count         int        `json:"count"`
	Codec         string     `json:"codec"`
	FirstTime     *time.Time `json:"first_timestamp" doc:"Null if there is none, or it is past the year 9999."`
	FirstMillis   *int64     `json:"first_timestamp_ms"`
	MaxTime       *time.Time `json:"max_timestamp"`
	MaxMillis     *int64     `json:"max_timestamp_ms"`
	LogAppendTime bool       `json:"log_append_time"`
	ProducerID    int64      `json:"producer_id"`
	ProducerEpoch int16      `json:"producer_epoch"`
	FirstSequence int32      `json:"base_sequence"`
	LeaderEpoch   int32      `json:"leader_epoch"`
	Transactional bool       `json:"transactional"`
	Marker        string     `json:"marker,omitempty" enum:"commit,abort"`
	Transaction   string     `json:"transaction,omitempty" enum:"aborted,undecided"`
}

// NewRecord is a record to produce.
type NewRecord struct {
	Topic     string      `json:"topic"`
	Partition int32       `json:"partition,omitempty"`
	Key       *string     `json:"key,omitempty" doc:"Null, if left out."`
	Value     *string     `json:"value,omitempty" doc:"Null, if left out."`
	Headers   []NewHeader `json:"headers,omitempty"`
	Acks      string      `json:"acks,omitempty" enum:"0,1,all" default:"all"`
}

// NewHeader is one of its headers.
type NewHeader struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Produced tells where a record went.
type Produced struct {
	Partition int32  `json:"partition"`
	Offset    *int64 `json:"offset" doc:"Null with acks 0."`
}
