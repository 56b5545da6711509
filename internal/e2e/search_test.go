package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/api"
	"tidemark/internal/records"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

func TestSearchWithinARangeAndContinued(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(3, 100), w.terminal()
		count := func(args ...string) int {
			return strings.Count(m.run(append([]string{"records", topic}, args...)...), "\n")
		}
		Equal(t, "by text", count("--search", "record 7"), 33)
		Equal(t, "by offsets", count("--search", "record", "--partition", "1", "--offset", "10", "--end-offset", "15"), 5)
		Equal(t, "by time", count(
			"--regex", `\d of`, "--since", w.TimeOf(10).Format(time.RFC3339), "--until", w.TimeOf(19).Format(time.RFC3339),
		), 30)
		Equal(t, "from a group", count("--group", w.Group(topic, 99, 100, 97)), 4)
		Equal(t, "the last", count("--last", "7"), 7)
		Equal(t, "an empty topic", m.run("records", w.Topic(2, 0)), "")
		m.fails("records "+topic+" --regex (", "not a regular expression")
		m.fails("records nothing-like-it", "no topic named")

		seen := m.run("records", topic, "--search", "record 7", "--limit", "13")
		cursor := regexp.MustCompile(`--cursor (\S+)`).FindStringSubmatch(m.said)[1]
		for line := range strings.Lines(m.run("records", topic, "--search", "record 7", "--cursor", cursor)) {
			Equal(t, "a repeat of "+line, strings.Contains(seen, line), false)
			seen += line
		}
		Equal(t, "both parts together", strings.Count(seen, "\n"), 33)
		Equal(t, "the download", len(lines[api.Record](t, m.get("/log.jsonl?q=record+7&topic="+topic))), 33)
	})
}

func TestARangeOfTimeHasRecordsThatComeAfterLaterOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const records, misdated, lagging = 3000, 5, 2100
		topic, m := w.Topic(1, 0), w.terminal()
		producer := w.NewClient(kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerBatchCompression(kgo.NoCompression()))
		all := make([]*kgo.Record, records)
		for n := range all {
			all[n] = &kgo.Record{Topic: topic, Timestamp: w.TimeOf(n - records), Value: fmt.Appendf(nil, "%300d.", n)}
		}
		all[misdated].Timestamp, all[lagging].Timestamp = w.TimeOf(0), w.TimeOf(-1500)
		Check(t, producer.ProduceSync(t.Context(), all...).FirstErr())
		found := func(until, n int) int {
			stamp := w.TimeOf(until - records).Format(time.RFC3339)
			return strings.Count(m.run("records", topic, "--until", stamp, "--search", fmt.Sprint(" ", n, ".")), "\n")
		}
		Equal(t, "the last of the range, far past a misdated record", found(1000, 1000), 1)
		Equal(t, "the one after it", found(1000, 1001), 0)
		Equal(t, "a lagging producer's record", found(2050, lagging), 1)
		Equal(t, "the one after that", found(2050, lagging+1), 0)
	})
}

func TestFollowPrintsNewRecords(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(2, 3), w.terminal()
		var wg sync.WaitGroup
		var out string
		wg.Go(func() { out, _ = m.try("records", topic, "--follow", "--offset", "2", "--limit", "6") })
		w.nextRead()
		w.Produce(topic, 2, 3, 5)
		wg.Wait()
		Contains(t, out, Value(0, 2), Value(1, 2), Value(0, 4), Value(1, 4))
	})
}

func TestSearchesAreBoundedAndHoldNothingUp(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	q := records.SearchQuery{Topic: topic}
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for range 4 {
		search, err := w.svc.Records().Search(ctx, q)
		Check(t, err)
		wg.Go(func() {
			_ = search.Run(ctx, func([]record.Entry, *record.Progress) error { <-ctx.Done(); return ctx.Err() })
		})
	}
	_, err := w.svc.Records().Search(ctx, q)
	expectError(t, err, usererr.Busy, "4 of these are running")
	w.move(request(reset.ToEarliest{}, w.Group(topic, 5)))
	w.nextRead()
	cancel()
	wg.Wait()
	Equal(t, "the next search", strings.Count(w.terminal().run("records", topic, "--search", "record"), "\n"), 10)
}

func TestSearchInABrowserStreamsStopsAndContinues(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.Topic(2, 30), w.site()
	var holding atomic.Bool
	var held atomic.Int64
	holding.Store(true)
	w.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fetch := request.(*kmsg.FetchRequest)
		w.Fake.KeepControl()
		if !holding.Load() || fetch.Topics[0].Partitions[0].Partition == 0 {
			return nil, nil, false
		}
		held.Add(1)
		response := fetch.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{{
			Partition: 1, HighWatermark: 30, LastStableOffset: 30, RecordBatches: []byte{},
		}}}}
		return response, nil, true
	})
	b := signedIn(t, s)
	b.Eval(fmt.Sprintf("location = %q", s.base+"/log?q=record+2&topic="+topic))
	b.Await("11 matches in 30 of 60 offsets")
	b.Await("Stop")
	b.Eval(`[...document.querySelectorAll(".stop")].at(-1).click()`)
	b.Await("Continue")
	Eventually(t, "the search to end", func() bool { before := held.Load(); w.reads(3); return held.Load() == before })
	b.Shoot("search")
	holding.Store(false)
	b.Press("Continue")
	Contains(t, b.Text(), "11 matches in all 30 offsets that were left", Value(1, 29))

	b.Open(s.base + "/log?topic=" + topic)
	b.Press("Follow live")
	w.Produce(topic, 1, 30, 31)
	b.Await(Value(0, 30))
	w.Produce(topic, 1, 31, 131)
	b.Await(Value(0, 130))
	w.Produce(topic, 1, 131, 132)
	b.Await(Value(0, 131))
	b.Shoot("following")
	const shown = `[...document.querySelectorAll(".records tbody tr")].map(row => row.id)`
	before := b.Eval(shown)
	b.Press("Stop following")
	w.Produce(topic, 1, 132, 133)
	b.Open(b.Eval("location.href"))
	Equal(t, "the rows once stopped", b.Eval(shown), before)
}

func TestSkippingTheSeventhRecordInABrowser(t *testing.T) {
	w := apacheWorld(t)
	topic, s := w.Topic(1, 0), w.site()
	for i := range 30 {
		value := fmt.Sprintf(`{"n":%d}`, i)
		if i == 16 {
			value = `{"n":`
		}
		Check(t, w.Client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
	group := w.Group(topic, 10)
	// consume commits a batch only if it could read all of it, and tells where it failed.
	consume := func() (failedAt offsets.Maybe[int64]) {
		member := w.Member(group, topic)
		defer member.Close()
		for record := (*kgo.Record)(nil); record == nil || record.Offset < 29; {
			for _, record = range member.PollFetches(t.Context()).Records() {
				if !json.Valid(record.Value) {
					return offsets.Some(record.Offset)
				}
			}
		}
		Check(t, member.CommitUncommittedOffsets(t.Context()))
		return failedAt
	}
	Equal(t, "where the consumer fails", consume(), offsets.Some[int64](16))

	b := signedIn(t, s)
	b.Open(s.base + groupURL(group))
	b.Press("Next record")
	Equal(t, "the row that is flagged", b.Eval(`document.querySelector(".records .bad").closest("tr").id`), "at-0-16")
	b.Shoot("stuck")
	b.Follow(`#at-0-16 [value=skip]`)
	Contains(t, b.Text(), "Skip record 16 of "+topic+"/0", "This also skips 6 other records")
	b.Shoot("skip")
	skipped := lines[api.Record](t, s.get(b.Eval(`document.querySelector("a[href*=jsonl]").getAttribute("href").slice(1)`)))
	Equal(t, "the download", fmt.Sprint(len(skipped), skipped[0].Offset, skipped[6].Offset), "7 10 16")
	b.Press("Apply now")
	w.expectCommits(group, topic, "0:17")
	Equal(t, "where it fails now", consume(), offsets.Maybe[int64]{})
	w.expectCommits(group, topic, "0:30")

	b.Open(s.base + "/log/record?partition=0&offset=3&topic=" + topic)
	b.Type("group", group)
	b.Shoot("record")
	b.Press("Skip this record")
	Contains(t, b.Text(), "past that record already")
	b.Open(s.base + "/log/record?partition=0&offset=3&topic=" + topic + "&group=" + group)
	b.Press("Move it here")
	b.Press("Apply now")
	w.expectCommits(group, topic, "0:3")
}

func TestSandbox(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := Name("scratch")
		_, err := w.svc.Topics().Produce(t.Context(), offsets.Partition{Topic: w.Topic(1, 0)}, record.Record{}, "1")
		expectError(t, err, usererr.Forbidden, "not a sandbox")
		w.stop()
		w.config.Sandbox = true
		w.start()
		m := w.terminal()
		m.run("topics", "create", topic, "--partitions", "2", "--replicas", "1")
		w.AwaitTopic(topic, true)
		m.fails("topics create "+topic, "already")
		m.fails("topics create "+Name("wide")+" --replicas 9", "Kafka refused")
		Contains(t, m.run("topics", "produce", topic, "--partition", "1", "--value=", "--header", "a=b", "--json"), `"offset":0`)
		Contains(t, m.post(
			"/topic/produce?name="+topic, http.StatusOK, "partition", "1", "key", "k", "value", "<i>", "acks", "1",
		), "Record 1 of", "&lt;i&gt;")
		Contains(t, m.run("topics", "produce", topic, "--partition", "1", "--acks", "0", "--json"), `"offset":null`)
		m.fails("topics produce __consumer_offsets --value x", "internal")
		reader := w.NewClient(kgo.ConsumeTopics(topic))
		var got []string
		for len(got) < 3 {
			for _, r := range reader.PollFetches(t.Context()).Records() {
				got = append(got, fmt.Sprintf("%s/%s/%t/%d", r.Key, r.Value, r.Value == nil, len(r.Headers)))
			}
		}
		reader.Close()
		Equal(t, "what another client reads", strings.Join(got, " "), "//false/1 k/<i>/false/0 //true/0")

		group := w.Group(topic, 0, 2)
		w.viewed(group, (*overview.Group).Complete)
		w.recorded(group)
		m.fails("topics delete "+topic+" --confirm other", "exact name")
		m.post("/topic/delete?name="+topic, http.StatusOK, "confirm", topic)
		w.AwaitTopic(topic, false)
		entry, commits := w.lastEntry()
		Equal(t, "the entry", entry.Action+" "+commits, "topic.deleted 0>none, 2>none")
		w.recorded(w.Group(w.Topic(1, 1), 1))
		Equal(t, "events", w.events(group), "")
	})
}
