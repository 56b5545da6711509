package bench

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "tidemark/internal/testenv"
)

const needle = "NEEDLE-7f3a9c"

// seedScan writes 2 million JSON records to 6 partitions, in lz4 batches of 16 KiB. Three of them hold the needle.
func seedScan(b *testing.B, c *Cluster) {
	const count = 2_000_000
	const layout = `{"id":%d,"trace":"%016x%016x","customer":"cust-%06d","status":%q,"amount":%d.%02d,"currency":"EUR",` +
		`"item":{"sku":"SKU-%05d","quantity":%d},"source":"checkout-service","agent":"Mozilla/5.0 (X11; Linux x86_64)","note":%q}`
	c.CreateTopic("scan", 6, 1, nil)
	producer := c.NewClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerLinger(50e6))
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
			Topic: "scan", Partition: int32(i % 6), Key: fmt.Append(nil, "order-", i), Value: value,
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
	search := func(flags string) func(*testing.B) {
		return func(b *testing.B) {
			Equal(b, "the matches", strings.Count(s.run(b, "records scan --json "+flags), needle), 3)
		}
	}
	race(b, "text", 3*runs, contender{"our", search("--search " + needle)}, contender{"kcat", func(b *testing.B) {
		kcat := c.Kcat(
			"scan", "-X", "fetch.wait.max.ms=10", "-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151",
		)
		found, err := exec.CommandContext(
			b.Context(), "sh", append([]string{"-c", `"$@" | grep -F ` + needle, "sh"}, kcat.Args...)...,
		).Output()
		Check(b, err)
		Equal(b, "the matches", strings.Count(string(found), needle), 3)
	}})
	each(b, "any case", search("--ignore-case --search "+strings.ToLower(needle)))
	each(b, "regex", search(`--regex NEEDLE-[0-9a-f]+`))
	each(b, "field", search("--field note="+needle))
	b.Run("memory", func(b *testing.B) { report(b, s.resident(b), "MiB") })
}
