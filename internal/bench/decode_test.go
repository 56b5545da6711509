package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/serde/serdetest"
	. "tidemark/internal/testenv"
)

// BenchmarkDecodedSearch looks for a field through orders in each format. Only the last record of a topic has it.
// For Avro and Protobuf, a Java consumer does the same.
func BenchmarkDecodedSearch(b *testing.B) {
	c, samples := apache(b), serdetest.Load(b)
	registry := &serdetest.Registry{Versions: samples.Schemas}
	s := serve(b, c, Database(b), "--schema-registry", registry.Serve(b).String())
	java := StartDecoder(b, c.Brokers[0], schemaFiles(b, samples), allCompilers)
	for _, f := range []struct{ name, format, last, field, value string }{
		{"avro", "auto", "avro-bad-defaults", "count", "3"}, {"protobuf", "auto", "protobuf-any", "note", "after"},
		{"msgpack", "msgpack", "msgpack", "name", "Müller"}, {"gzip", "gzip", "gzip-avro", "count", "3"},
	} {
		for _, count := range []int{1000, 1_000_000} {
			topic := fmt.Sprint(f.name, "-", count)
			seedCopies(b, c, topic, count, samples.Records[f.name+"-order"].Value, samples.Records[f.last].Value)
			s.run(b, "formats set "+topic+" --value "+f.format)
			contenders := []contender{{"our", func(b *testing.B) {
				Equal(b, "the matches", strings.Count(s.run(b, "records "+topic+" --json --field "+f.field+"="+f.value), "\n"), 1)
			}}}
			if f.format == "auto" && count > 1000 {
				contenders = append(contenders, contender{"java", func(b *testing.B) {
					Equal(b, "the matches", java.Count(b, f.name, topic, f.field, f.value), 1)
				}})
			}
			race(b, topic, runs, contenders...)
		}
	}
	b.Run("memory", func(b *testing.B) { report(b, s.resident(b), "MiB") })
}

// seedCopies creates a topic in which every record has one value, except the last.
func seedCopies(b *testing.B, c *Cluster, topic string, count int, value, last []byte) {
	c.CreateTopic(topic, 6, 1, nil)
	producer := c.NewClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerLinger(50e6))
	done := kgo.AbortingFirstErrPromise(producer)
	for i := range count {
		if i == count-1 {
			value = last
		}
		producer.Produce(b.Context(), &kgo.Record{Topic: topic, Partition: int32(i % 6), Value: value}, done.Promise())
	}
	Check(b, producer.Flush(b.Context()))
	Check(b, done.Err())
}

// schemaFiles returns a folder with the samples' schemas, as the Java consumer takes them.
func schemaFiles(b *testing.B, samples serdetest.Samples) string {
	dir := b.TempDir()
	Check(b, os.WriteFile(filepath.Join(dir, "shop.pb"), samples.DescriptorSet, 0o600))
	for _, v := range samples.Schemas {
		if v.Type == "AVRO" {
			Check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(v.ID, ".avsc")), []byte(v.Schema), 0o600))
		}
	}
	return dir
}
