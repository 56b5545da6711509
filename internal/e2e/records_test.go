package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/ops"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
)

// read returns a page of partition 0, like "0=a 2=b(aborted)".
func (w *world) read(topic string, q ops.LogQuery) string {
	w.t.Helper()
	q.Partition, q.Limit = offsets.Partition{Topic: topic}, max(q.Limit, 3)
	page, err := w.ops.ReadLog(w.t.Context(), q)
	Check(w.t, err)
	var parts []string
	for _, r := range page.Records {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%d=%s(%s)", r.Offset, strings.TrimSuffix(strings.TrimPrefix(string(r.Value), "record "), " of partition 0"), r.Fate), "()"))
	}
	return strings.Join(parts, " ")
}

func from(offset int64) ops.LogQuery { return ops.LogQuery{Offset: offsets.Some(offset)} }

func TestLogIsReadFromAnOffsetOrATime(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 20)
		w.Trim(topic, 0, 5)
		Equal(t, "the last records", w.read(topic, ops.LogQuery{}), "17=17 18=18 19=19")
		Equal(t, "from within a batch", w.read(topic, from(9)), "9=9 10=10 11=11")
		Equal(t, "from before the start", w.read(topic, from(0)), "5=5 6=6 7=7")
		Equal(t, "from past the end", w.read(topic, from(99)), "")
		Equal(t, "from a time", w.read(topic, ops.LogQuery{Time: w.TimeOf(12)}), "12=12 13=13 14=14")
		Equal(t, "from tomorrow", w.read(topic, ops.LogQuery{Time: time.Now().Add(24 * time.Hour)}), "")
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
		Equal(t, "with aborted ones", w.read(topic, ops.LogQuery{Offset: offsets.Some[int64](3), WithAborted: true}), "4=c(aborted) 6=d(undecided)")
	})
}

func TestLargeRecordIsShortenedOnThePageAndWholeInTheDownload(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, value := Name("topic"), strings.Repeat("<b>é</b>", 5<<20/9)
		w.CreateTopic(topic, 1, 1, map[string]*string{"max.message.bytes": new("8388608")})
		record := &kgo.Record{Topic: topic, Key: []byte{0, 255}, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte{}}}}
		Check(t, w.Client.ProduceSync(t.Context(), record, &kgo.Record{Topic: topic}).FirstErr())
		site := w.site()
		page := site.get("/log?topic=" + topic)
		Contains(t, page, "&lt;b&gt;é", "Shortened.", "00 ff", "trace", ">empty<", ">null<")
		Equal(t, "the page is small", len(page) < 100_000, true)
		Equal(t, "the download is whole", site.get("/log/download?offset=0&part=value&topic="+topic) == value, true)
	})
}
