package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/health"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// produceDense writes some batches of copies of a record to each partition of a new topic, with zstd.
func produceDense(t *testing.T, c *Cluster, partitions int32, batches, perBatch int, r kgo.Record) string {
	t.Helper()
	r.Topic, r.Timestamp = Name("dense"), c.TimeOf(0)
	c.CreateTopic(r.Topic, partitions, 1, map[string]*string{"max.message.bytes": new("8388608")})
	producer := c.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(200<<20),
		kgo.BrokerMaxWriteBytes(1<<30), kgo.ManualFlushing(), kgo.MaxBufferedRecords(perBatch+1))
	done := kgo.AbortingFirstErrPromise(producer)
	for r.Partition = range partitions {
		for range batches {
			for range perBatch {
				producer.Produce(t.Context(), new(r), done.Promise())
			}
			Check(t, producer.Flush(t.Context()))
		}
	}
	Check(t, done.Err())
	return r.Topic
}

func TestRecordsPastALimitAreShownInPartAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	poison := kgo.Record{Value: []byte("poison"), Headers: make([]kgo.RecordHeader, record.MaxHeaders+1)}
	headers := produceDense(t, w.Cluster, 1, 2, 1, poison)
	large := produceDense(t, w.Cluster, 1, 1, 1, kgo.Record{Value: make([]byte, 16<<20+1)})
	group, m := w.Group(headers, 0), w.terminal()
	Eventually(t, "the record's time", func() bool { return w.group(group).Partitions[0].Oldest == health.MillisOf(w.TimeOf(0)) })
	Contains(t, m.get("/log?topic="+headers), "poison", record.TooManyHeaders)
	Contains(t, m.run("records", headers, "--search", "poison"), record.TooManyHeaders)
	Contains(t, m.said, "2 records", "too many headers")
	w.expectRows(w.preview(skip(group, headers, 0)), "0>1")

	Contains(t, m.get("/log/record?partition=0&offset=0&topic="+large), "too large to show", "16,777,217 bytes", "Download")
	sent := decode[api.Record](t, m.run("records", large, "--json"))
	Equal(t, "why the value is null", sent.ValueError, "too large to show")
	Contains(t, sent.Omitted, "16,777,217 bytes")
	Equal(t, "the download", len(m.get("/log/download?partition=0&offset=0&topic="+large)), 16<<20+1)
}

func skip(group, topic string, offset int64) *reset.Request {
	r := request(reset.SkipRecord{Offset: offset}, group, topic)
	r.Topics[0].Partitions = []int32{0}
	return r
}

func TestLoadBatchesThatUnpackToMuch(t *testing.T) {
	underLoad(t)
	asInACappedContainer(t)
	for _, load := range []struct {
		name              string
		partitions        int32
		batches, perBatch int
		record            kgo.Record
	}{
		{"3 million empty headers", 16, 3, 1, kgo.Record{Headers: make([]kgo.RecordHeader, 3_000_000)}},
		{"as many headers as are read", 16, 2, 60, kgo.Record{Headers: make([]kgo.RecordHeader, record.MaxHeaders)}},
		{"values of 120 MiB", 8, 2, 1, kgo.Record{Value: make([]byte, 120<<20)}},
		{"values as large as are shown", 8, 2, 2, kgo.Record{Value: make([]byte, 16<<20)}},
		{"a million empty records", 8, 1, 1_000_000, kgo.Record{Key: []byte{0}}},
	} {
		t.Run(load.name, func(t *testing.T) {
			c := ConnectShared(t) // kfake would answer nothing else while it unpacks a batch to look up a time
			topic := produceDense(t, c, load.partitions, load.batches, load.perBatch, load.record)
			group := c.Group(topic, make([]int64, load.partitions)...)
			cmd := Tidemark(t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t), "--interval", "500ms")
			cmd.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
			p := launch(t, cmd)
			p.setUp(p.setupPath())
			m := &terminal{site: p.site, token: adminToken}
			Eventually(t, "the probes", func() bool { return !strings.Contains(m.run("groups", "describe", group), "~") })
			p.stayedUnderMemoryCap(t)

			var visitors sync.WaitGroup
			for _, path := range []string{
				"/log?", "/log?show=first&", "/log?show=live&", "/log?q=needle&", "/log/batches?partition=0&",
				"/log/record?partition=0&offset=0&", "/log/download?partition=0&offset=0&",
				api.Prefix + "/records?limit=1000&", api.Prefix + "/records/search?limit=10&",
				api.Prefix + "/records/search?limit=3&follow=true&offset=0&",
			} {
				for range 2 {
					visitors.Go(func() { drain(t.Context(), t, p.site, path+"topic="+topic) })
				}
			}
			visitors.Wait()
			p.stayedUnderMemoryCap(t)
		})
	}
}

// drain reads an answer to its end. It may be the refusal of a server that is at a limit.
func drain(ctx context.Context, t *testing.T, s *site, path string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base+path, nil)
	Check(t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := s.client.Do(request)
	if err != nil {
		t.Error(path, err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	size, err := io.Copy(io.Discard, response.Body)
	if outcome := fmt.Sprint(path, ": ", response.Status, ", ", size, " bytes"); err != nil || response.StatusCode >= 500 {
		t.Error(outcome, err)
	} else if response.StatusCode != http.StatusOK {
		Equal(t, outcome, response.StatusCode, http.StatusTooManyRequests)
		t.Log(outcome)
	}
}
