package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/serde/serdetest"
	. "tidemark/internal/testenv"
)

// BenchmarkDecodedSearchKfake looks for a field through orders in each format. Only the last record of a topic has it.
func BenchmarkDecodedSearchKfake(b *testing.B) {
	c, samples := fake(b), serdetest.Load(b)
	registry := &serdetest.Registry{Versions: samples.Schemas}
	s := serve(b, c, Database(b), "--schema-registry", registry.Serve(b).String())
	producer := c.NewClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerLinger(50e6))
	for _, f := range []struct{ name, format, last, field string }{
		{"avro", "auto", "avro-bad-defaults", "count=3"}, {"protobuf", "auto", "protobuf-any", "note=after"},
		{"msgpack", "msgpack", "msgpack", "name=Müller"}, {"gzip", "gzip", "gzip-avro", "count=3"},
	} {
		for _, count := range []int{1000, 1_000_000} {
			topic, done := fmt.Sprint(f.name, "-", count), kgo.AbortingFirstErrPromise(producer)
			c.CreateTopic(topic, 6, 1, nil)
			for i := range count {
				sample := f.name + "-order"
				if i == count-1 {
					sample = f.last
				}
				r := &kgo.Record{Topic: topic, Partition: int32(i % 6), Value: samples.Records[sample].Value}
				producer.Produce(b.Context(), r, done.Promise())
			}
			Check(b, producer.Flush(b.Context()))
			Check(b, done.Err())
			s.run(b, "formats set "+topic+" --value "+f.format)
			each(b, topic, func(b *testing.B) {
				Equal(b, "the matches", strings.Count(s.run(b, "records "+topic+" --json --field "+f.field), "\n"), 1)
			})
		}
	}
	b.Run("memory", func(b *testing.B) { report(b, s.resident(b), "MiB") })
}
