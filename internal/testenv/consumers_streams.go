package testenv

import (
	"strconv"
	"testing"
)

// StreamsCounter is a Kafka Streams application on the shared brokers. It sends a topic's records through a repartition topic,
// APPLICATION-by-value-repartition, and counts them in a store, whose changelog is APPLICATION-counts-changelog.
type StreamsCounter struct {
	// Stop closes the application, which leaves its group.
	Stop func()

	t      testing.TB
	client string
}

// StreamsCount starts a StreamsCounter with no local state, under the "classic" or the "streams" group protocol.
func StreamsCount(t testing.TB, application, topic, protocol string) *StreamsCounter {
	t.Helper()
	counter := &StreamsCounter{t: t}
	counter.client, counter.Stop = startJavaClient(t, "count", application, topic, protocol)
	return counter
}

// Counted returns how many records the store has counted, once it can be asked.
func (s *StreamsCounter) Counted() (sum int64) {
	s.t.Helper()
	Eventually(s.t, "the store to open", func() bool {
		var err error
		sum, err = strconv.ParseInt(callJava(s.t, "counted", s.client), 10, 64)
		return err == nil
	})
	return sum
}
