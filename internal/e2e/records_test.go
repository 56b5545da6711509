package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/records"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// read returns a page of partition 0, like "0=a 2=b(aborted)".
func (w *world) read(topic string, q records.Query) string {
	w.t.Helper()
	q.Topic, q.Partition = topic, offsets.Some[int32](0)
	page, err := w.svc.Records().Page(w.t.Context(), q, !q.Placed(), 3)
	Check(w.t, err)
	var parts []string
	for _, r := range page.Entries {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf(
			"%d=%s(%s)", r.Offset, strings.TrimSuffix(strings.TrimPrefix(string(r.Value), "record "), " of partition 0"), r.Txn,
		), "()"))
	}
	return strings.Join(parts, " ")
}

func from(offset int64) records.Query { return records.Query{Offset: offsets.Some(offset)} }

func TestLogIsReadFromAnOffsetOrATime(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 20)
		w.Trim(topic, 0, 5)
		Equal(t, "the last records", w.read(topic, records.Query{}), "17=17 18=18 19=19")
		Equal(t, "from within a batch", w.read(topic, from(9)), "9=9 10=10 11=11")
		Equal(t, "from before the start", w.read(topic, from(0)), "5=5 6=6 7=7")
		Equal(t, "from past the end", w.read(topic, from(99)), "")
		Equal(t, "from a time", w.read(topic, records.Query{Time: w.TimeOf(12)}), "12=12 13=13 14=14")
		Equal(t, "from tomorrow", w.read(topic, records.Query{Time: time.Now().Add(24 * time.Hour)}), "")
		Equal(t, "an empty log", w.read(w.Topic(1, 0), from(0)), "")
	})
}

func TestTransactionalLog(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 0)
		producer := w.NewClient(kgo.TransactionalID(Name("txn")))
		send := func(value string) {
			Check(t, producer.BeginTransaction())
			Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
		}
		for i, value := range []string{"a", "b", "c"} {
			send(value)
			Check(t, producer.EndTransaction(t.Context(), i < 2))
		}
		send("d")
		Equal(t, "records", w.read(topic, from(0)), "0=a 2=b 6=d(undecided)")
		Equal(t, "with aborted ones", w.read(topic, records.Query{
			Offset: offsets.Some[int64](3), WithAborted: true,
		}), "4=c(aborted) 6=d(undecided)")
	})
}

func TestLargeRecordIsShortenedOnThePageAndWholeInTheDownload(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, value := Name("topic"), strings.Repeat("<b>é</b>", 5<<20/9)
		w.CreateTopic(topic, 1, 1, map[string]*string{"max.message.bytes": new("8388608")})
		record := &kgo.Record{
			Topic: topic, Key: []byte{0, 255}, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte{}}},
		}
		Check(t, w.Client.ProduceSync(t.Context(), record, &kgo.Record{Topic: topic}).FirstErr())
		site := w.site()
		page := site.get("/log?topic=" + topic)
		Contains(t, page, "&lt;b&gt;é", "00 ff", "trace", ">empty<", ">null<")
		whole := site.get("/log/record?partition=0&offset=0&topic=" + topic)
		Contains(t, whole, "Shortened.", "shown in hex")
		Equal(t, "the pages are small", len(page)+len(whole) < 300_000, true)
		Equal(t, "the download is whole", site.get("/log/download?partition=0&offset=0&part=value&topic="+topic) == value, true)
	})
}

func TestPagingBothWaysMissesAndRepeatsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, random := w.Topic(3, 0), rand.New(rand.NewPCG(1, 1))
		var want []string
		var produced []*kgo.Record
		for i := range 200 { // roughly in the order of time, with ties
			want = append(want, fmt.Sprint(i))
			produced = append(produced, &kgo.Record{
				Topic: topic, Partition: random.Int32N(3), Timestamp: w.TimeOf(i/2 + random.IntN(3)), Value: []byte(want[i]),
			})
		}
		Check(t, w.Client.ProduceSync(t.Context(), produced...).FirstErr())
		for _, backward := range []bool{false, true} {
			var got []string
			for q, more := (records.Query{Topic: topic}), true; more; {
				page, err := w.svc.Records().Page(t.Context(), q, backward, 7)
				Check(t, err)
				for i, e := range page.Entries {
					got = append(got, string(e.Value))
					Equal(t, "merged by time", i == 0 || e.Time.Sub(page.Entries[i-1].Time) >= -2*time.Second, true)
				}
				q.Cursor, more = page.Next, page.Later
				if backward {
					q.Cursor, more = page.From, page.Earlier
				}
			}
			Equal(t, "the records", fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(want))))
		}
		Equal(t, "groups made by reading", len(w.svc.Groups().View().Describe(&offsets.Topic{Name: topic}).Readers), 0)
	})
}

func TestGroupsAreDrawnBetweenTheRows(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(2, 5)
	behind, done := w.Group(topic, 2, 5), w.Group(topic, 5, 5)
	w.viewed(done, (*overview.Group).Complete)
	page, err := w.svc.Records().Page(t.Context(), records.Query{Topic: topic}, true, 50)
	Check(t, err)
	Equal(t, "the marks", fmt.Sprint(page.Marks), fmt.Sprintf("[{4 {0 true} 2 [%s]} {10 {0 false} 0 [%s]}]", behind, done))
	Contains(t, w.site().get("/log?topic="+topic), "goes on from here on partition 0", "has read up to here")
}

func TestThrottledAnswerSkipsNoRecord(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 3), w.terminal()
	w.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{
			Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 3, LastStableOffset: 3, RecordBatches: []byte{}}},
		}}
		return response, nil, true
	})
	Equal(t, "the matches", strings.Count(m.run("records", topic, "--search", "record"), "\n"), 3)
}

// A probe would otherwise take the record for a committed one, and the group that never reads it for stalled.
func TestATransactionThatEndsDuringAFetchStillCountsAsOpen(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	topic, producer := c.Topic(1, 2), c.NewClient(kgo.TransactionalID(Name("producer")))
	Check(t, producer.BeginTransaction())
	Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
	c.Fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if fetch, ok := r.(*kmsg.FetchRequest); ok && fetch.IsolationLevel == 0 { // read_uncommitted, after read_committed found nothing
			c.Fake.SleepControl(func() { _ = producer.EndTransaction(t.Context(), kgo.TryAbort) })
		}
		return nil, nil, false
	})
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	chunk, err := client.Fetch(t.Context(), offsets.Partition{Topic: topic}, 2, 1<<20)
	Check(t, err)
	Equal(t, "the log end, with the marker", chunk.Watermarks.End, 4)
	Equal(t, "the last stable offset", chunk.LastStableOffset, 2)
}
