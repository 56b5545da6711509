package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/records"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

func lines[T any](t *testing.T, text string) (items []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		items = append(items, decode[T](t, line))
	}
	return items
}

// agreesWithKcat compares all that the command prints of a topic, by pages and by search, with what kcat reads.
func (w *world) agreesWithKcat(m *terminal, topic string, aborted bool) (count int) {
	w.t.Helper()
	isolation, flags := "read_committed", []string{"records", topic, "--json"}
	if aborted {
		isolation, flags = "read_uncommitted", append(flags, "--aborted")
	}
	out, err := w.Kcat(topic, "-Z", "-X", "isolation.level="+isolation, "-f", "%p %o %T %k %s %h\n").Output()
	Check(w.t, err)
	theirs := slices.Sorted(strings.Lines(string(out)))
	for _, more := range [][]string{nil, {"--regex", "^"}, {"--last", "100000"}} {
		var ours []string
		for _, r := range lines[api.Record](w.t, m.run(append(flags, more...)...)) {
			key, value, headers := *cmp.Or(r.Key, new("NULL")), *cmp.Or(r.Value, new("NULL")), ""
			for _, h := range r.Headers {
				headers = h.Key + "=" + *h.Value
			}
			ours = append(ours, fmt.Sprintf("%d %d %d %s %s %s\n", r.Partition, r.Offset, r.Timestamp.UnixMilli(), key, value, headers))
		}
		slices.Sort(ours)
		Equal(w.t, fmt.Sprintf("%d records with %v equal kcat's %d", len(ours), more, len(theirs)), slices.Equal(ours, theirs), true)
	}
	return len(theirs)
}

var dumpedBatch = regexp.MustCompile(
	`baseOffset: (\d+) lastOffset: (\d+) count: (\d+) baseSequence: (-?\d+) .*?producerId: (-?\d+) producerEpoch: (-?\d+) ` +
		`partitionLeaderEpoch: (\d+) isTransactional: (\w+) isControl: (\w+) .*?Time: (\d+) .*?compresscodec: (\w+)`,
)

// agreesWithDump compares the batches of partition 0 with what Kafka's DumpLogSegments finds on its leader's disk.
func (w *world) agreesWithDump(m *terminal, topic string) (empty int) {
	w.t.Helper()
	leader := *decode[api.Topic](w.t, m.run("topics", "describe", topic, "--json")).Partitions[0].Leader
	dump, err := Java(
		w.t.Context(), "org.apache.kafka.tools.DumpLogSegments", "--files", strings.Join(SharedApache(w.t).Segments(leader, topic, 0), ","),
	).Output()
	Check(w.t, err)
	var theirs, ours []string
	for _, batch := range dumpedBatch.FindAllStringSubmatch(string(dump), -1) {
		if batch[3] == "0" {
			empty++
		} else {
			theirs = append(theirs, strings.Join(batch[1:], " "))
		}
	}
	for _, b := range decode[[]api.Batch](w.t, m.run("topics", "batches", topic, "--partition", "0", "--limit", "1000", "--json")) {
		ours = append(ours, fmt.Sprintln(
			b.First, b.Last, b.Count, b.FirstSequence, b.ProducerID, b.ProducerEpoch, b.LeaderEpoch,
			b.Transactional, b.Marker != "", b.MaxTime.UnixMilli(), b.Codec,
		))
	}
	Equal(w.t, "the batches", strings.Join(ours, ""), strings.Join(theirs, "\n")+"\n")
	return empty
}

func TestEachCodecReadsAsKcatReadsIt(t *testing.T) {
	w := apacheWorld(t)
	topic, m := Name("topic"), w.terminal()
	w.CreateTopic(topic, 2, 3, nil)
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for n, codec := range codecs {
		var batch []*kgo.Record
		for i := range 500 {
			r := &kgo.Record{
				Topic: topic, Partition: int32(i % 2), Value: []byte(strings.Repeat(fmt.Sprint("é", n, i), 20)), Timestamp: w.TimeOf(i),
			}
			if i%3 == 0 {
				r.Key, r.Headers = fmt.Append(nil, "k", i), []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}
			} else if i%50 == 1 {
				r.Value = nil
			}
			batch = append(batch, r)
		}
		Check(t, w.NewClient(
			kgo.ProducerBatchCompression(codec), kgo.ProducerLinger(50*time.Millisecond),
		).ProduceSync(t.Context(), batch...).FirstErr())
	}
	Equal(t, "the records", w.agreesWithKcat(m, topic, false), 2500)
	w.agreesWithDump(m, topic)
	Contains(t, m.get("/log/batches?partition=0&topic="+topic), "gzip", "snappy", "lz4", "zstd")
}

func TestTransactionsReadAsKcatReadsThem(t *testing.T) {
	w := apacheWorld(t)
	topic, m, random := w.Topic(2, 3), w.terminal(), rand.New(rand.NewPCG(2, 2))
	producers := []*kgo.Client{w.NewClient(kgo.TransactionalID(Name("txn"))), w.NewClient(kgo.TransactionalID(Name("txn")))}
	for update := range 10 { // the two producers' transactions overlap
		for _, producer := range producers {
			Check(t, producer.BeginTransaction())
		}
		for i := range 6 {
			Check(t, producers[i%2].ProduceSync(t.Context(), &kgo.Record{
				Topic: topic, Partition: random.Int32N(2), Value: fmt.Append(nil, update, i),
			}).FirstErr())
		}
		for _, producer := range producers {
			Check(t, producer.EndTransaction(t.Context(), random.IntN(2) == 0))
		}
	}
	Eventually(t, "the last markers", func() bool { return !strings.Contains(m.run("records", topic), "undecided") })
	Equal(t, "all records", w.agreesWithKcat(m, topic, true), 66)
	Equal(t, "some are aborted", w.agreesWithKcat(m, topic, false) < 66, true)
	w.agreesWithDump(m, topic)
	Contains(t, m.get("/log/batches?partition=0&topic="+topic), "commit marker", "abort marker")
}

func TestCompactedLogReadsAsKcatReadsIt(t *testing.T) {
	w := apacheWorld(t)
	topic, m := Name("topic"), w.terminal()
	w.CreateTopic(topic, 1, 1, map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0"),
	})
	// Compaction keeps each producer's last batch, even when it has emptied it.
	for update := range 4 {
		var batch []*kgo.Record
		for i := range 5000 {
			batch = append(batch, &kgo.Record{
				Topic: topic, Key: fmt.Append(nil, i%40), Value: fmt.Append(nil, update), Timestamp: w.TimeOf(update),
			})
		}
		Check(t, w.NewClient(kgo.ProducerLinger(100*time.Millisecond)).ProduceSync(t.Context(), batch...).FirstErr())
	}
	Check(t, w.Client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte("roll"), Value: []byte("roll")}).FirstErr())
	Eventually(t, "compaction", func() bool { return strings.Count(m.run("records", topic, "--search", "0", "--in", "key"), "\n") == 4 })
	Equal(t, "the records", w.agreesWithKcat(m, topic, false), 41)
	Equal(t, "it has empty batches", w.agreesWithDump(m, topic) >= 3, true)
	Contains(t, m.get("/log/batches?partition=0&topic="+topic), "0 to 14,999", "a gap left by compaction")
	Equal(t, "the first page", w.read(topic, from(0)), "19960=3 19961=3 19962=3")
}

func TestRecordsAroundOneReachAcrossCompactionsGaps(t *testing.T) {
	w := apacheWorld(t)
	topic, m := Name("topic"), w.terminal()
	w.CreateTopic(topic, 1, 1, map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("100"), "min.cleanable.dirty.ratio": new("0"),
	})
	var batch []*kgo.Record
	for i := range 1000 { // every hundredth has a key of its own
		key := "0"
		if i%100 == 0 {
			key = fmt.Sprint(i)
		}
		batch = append(batch, &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte("v"), Timestamp: w.TimeOf(0)})
	}
	Check(t, w.Client.ProduceSync(t.Context(), batch...).FirstErr())
	Check(t, w.Client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte("roll"), Value: []byte("roll")}).FirstErr())
	Eventually(t, "compaction", func() bool { return strings.Count(m.run("records", topic), "\n") == 11 })
	page := m.get(linkOf(m.get("/log/record?partition=0&offset=800&topic="+topic), "Records around it"))
	Equal(t, "the rows", fmt.Sprint(rowsOf(page)), "[0-300 0-400 0-500 0-600 0-700 0-800 0-900 0-999 0-1000]")
	Contains(t, page, `id="at-0-800" aria-current`)
}

func TestSearchSurvivesItsLeader(t *testing.T) {
	apache := SharedApache(t)
	w := newWorld(t, Connect(t, apache.Brokers))
	topic, random := w.placeTopic([]int32{3, 1, 2}, []int32{3, 2, 1}), rand.NewChaCha8([32]byte{})
	var batch []*kgo.Record
	for i := range 4000 {
		value := make([]byte, 4000) // which does not compress, so that it takes many requests
		_, _ = random.Read(value)
		batch = append(batch, &kgo.Record{Topic: topic, Partition: int32(i % 2), Key: fmt.Append(nil, i%5 == 0), Value: value})
	}
	Check(t, w.NewClient(kgo.ProducerBatchMaxBytes(100_000)).ProduceSync(t.Context(), batch...).FirstErr())

	search, err := w.svc.Records().Search(t.Context(), records.SearchQuery{
		Topic: topic, Text: "true", In: "key",
	})
	Check(t, err)
	found, killed := map[offsets.Partition][]int64{}, false
	Check(t, search.Run(t.Context(), func(matches []record.Entry, p *record.Progress) error {
		for _, e := range matches {
			found[offsets.Partition{ID: e.Partition}] = append(found[offsets.Partition{ID: e.Partition}], e.Offset)
		}
		if !killed {
			Equal(t, "it is under way", p.Scanned < p.Total/2, true)
			apache.Kill(3)
			killed = true
		}
		return nil
	}))
	defer func() { Check(t, apache.Revive(t.Context(), 3)) }()
	want := map[offsets.Partition][]int64{}
	for _, r := range batch {
		if string(r.Key) == "true" {
			want[offsets.Partition{ID: r.Partition}] = append(want[offsets.Partition{ID: r.Partition}], r.Offset)
		}
	}
	Equal(t, "the matches", fmt.Sprint(found), fmt.Sprint(want))

	s := w.site()
	Eventually(t, "the list", func() bool { return strings.Contains(s.get("/topics?q="+topic), "2 under-replicated") })
	b := signedIn(t, s)
	b.Open(s.base + "/topic?name=" + topic)
	Contains(t, b.Text(), "2 under-replicated", "broker 3 offline", "2 of 3")
	b.Shoot("shrunk")
}

func TestCommitsAreDecodedInTheOffsetsTopic(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	group := w.Group(topic, 7)
	found := lines[api.Record](t, m.run("records", "__consumer_offsets", "--field", "topic="+topic, "--json"))
	Equal(t, "the key", *found[0].Key, fmt.Sprintf(`{"group":%q,"topic":%q,"partition":0}`, group, topic))
	Contains(t, *found[0].Value, `{"offset":7,"metadata":"`, `"committed_at":"20`)
}
