package offsets

import (
	"strings"
	"time"
)

// Settings is what the brokers are set to keep. What they would not tell is absent.
type Settings struct {
	OffsetsRetention Maybe[time.Duration] // how long the commits of a stopped group are kept
	Topics           map[string]TopicSettings
}

// TopicSettings is what one topic is set to keep.
type TopicSettings struct {
	Cleanup        string               // "delete", "compact" or both; empty when unknown
	Retention      Maybe[time.Duration] // absent when there is no limit
	RetentionBytes Maybe[int64]         // for each partition; absent when there is no limit
	MinInSync      int
}

// Deletes reports whether retention applies to the topic.
func (s TopicSettings) Deletes() bool { return strings.Contains(s.Cleanup, "delete") }
