package bench

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

const needle = "NEEDLE-7f3a9c"

func seedScan(b *testing.B, c *Cluster) { seedOrders(b, c, "scan", kgo.Lz4Compression()) }

// seedOrders writes 2 million JSON records to 6 partitions, in batches of 16 KiB. Three hold the needle, one of them on partition 1.
func seedOrders(b *testing.B, c *Cluster, topic string, codec kgo.CompressionCodec) {
	const count = 2_000_000
	const layout = `{"id":%d,"trace":"%016x%016x","customer":"cust-%06d","status":%q,"amount":%d.%02d,"currency":"EUR",` +
		`"item":{"sku":"SKU-%05d","quantity":%d},"source":"checkout-service","agent":"Mozilla/5.0 (X11; Linux x86_64)","note":%q}`
	c.CreateTopic(topic, 6, 1, nil)
	producer := c.NewClient(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerLinger(50e6))
	statuses, random := []string{"created", "paid", "packed", "shipped", "delivered", "refunded"}, rand.New(rand.NewPCG(1, 2))
	done := kgo.AbortingFirstErrPromise(producer)
	for i := range count {
		note := "leave the parcel at the front desk"
		if i == count/10 || i == count/2 || i == count-1 {
			note = needle
		}
		value := fmt.Appendf(
			nil, layout, i, random.Uint64(), random.Uint64(), random.IntN(1e6), statuses[random.IntN(6)],
			random.IntN(1000), random.IntN(100), random.IntN(1e5), 1+random.IntN(9), note,
		)
		producer.Produce(b.Context(), &kgo.Record{
			Topic: topic, Partition: int32(i % 6), Key: fmt.Append(nil, "order-", i), Value: value,
		}, done.Promise())
	}
	Check(b, producer.Flush(b.Context()))
	Check(b, done.Err())
}

func BenchmarkSearchApache(b *testing.B) { measureSearch(b, apache(b)) }
func BenchmarkSearchKfake(b *testing.B)  { measureSearch(b, fake(b)) }

func measureSearch(b *testing.B, c *Cluster) {
	seedScan(b, c)
	s := serve(b, c, Database(b))
	search := func(name string, matches int, topic, text, more string) contender {
		path := api.Prefix + "/records/search?topic=" + topic + "&q=" + url.QueryEscape(text) + more
		return contender{name, func(b *testing.B) { Equal(b, "the matches", strings.Count(string(s.read(b, path)), needle), matches) }}
	}
	text := search("our", 3, "scan", needle, "")
	race(b, "text", 3*runs, text, kcatAndGrep(c, 3, "scan"))
	race(b, "one partition", 3*runs, search("our", 1, "scan", needle, "&partition=1"), kcatAndGrep(c, 1, "scan", "-p", "1"))
	race(b, "kinds", 3*runs, text, // each ratio is how many times longer that kind takes than text
		search("any-case", 3, "scan", strings.ToLower(needle), "&ignore_case=true"),
		search("regex", 3, "scan", "NEEDLE-[0-9a-f]+", "&mode=regex"),
		search("field", 3, "scan", "note="+needle, "&mode=field"),
		search("common-letters", 0, "scan", "customer-service", ""),
		search("number", 1, "scan", "id=1999999", "&mode=field"),
	)
	each(b, "command", func(b *testing.B) {
		Equal(b, "the matches", strings.Count(s.run(b, "records scan --json --search "+needle), needle), 3)
	})
	for _, codec := range []struct {
		name string
		kgo.CompressionCodec
	}{{"zstd", kgo.ZstdCompression()}, {"snappy", kgo.SnappyCompression()}, {"gzip", kgo.GzipCompression()}} {
		b.Run(codec.name, func(b *testing.B) {
			seedOrders(b, c, codec.name, codec.CompressionCodec)
			race(b, "text", runs, search("our", 3, codec.name, needle, ""), kcatAndGrep(c, 3, codec.name))
			c.DeleteTopic(codec.name)
		})
	}
	b.Run("memory", func(b *testing.B) { report(b, s.resident(b), "MiB") })
}

// kcatAndGrep looks for the needle with a kcat that is tuned never to pause.
func kcatAndGrep(c *Cluster, matches int, topic string, flags ...string) contender {
	flags = append(flags, "-X", "fetch.wait.max.ms=10", "-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151")
	return contender{"kcat", func(b *testing.B) {
		pipeline := append([]string{"-c", `"$@" | grep -F ` + needle, "sh"}, c.Kcat(topic, flags...).Args...)
		found, err := exec.CommandContext(b.Context(), "sh", pipeline...).Output()
		Check(b, err)
		Equal(b, "the matches", strings.Count(string(found), needle), matches)
	}}
}
