package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/cluster"
	"tidemark/internal/records"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// offloaded returns a topic whose first 40 records are in remote storage, in four segments.
func offloaded(c *Tiered) string {
	topic := c.TieredTopic()
	for n := 0; n < 40; n += 10 {
		c.Produce(topic, 1, n, n+10)
	}
	c.Offload(topic)
	return topic
}

func TestTieredStorage(t *testing.T) {
	broker := OwnTiered(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *Tiered, *world)
	}{
		{"other clients can still read", otherClientsCanStillRead},
		{"a slow read is no empty topic", slowReadIsNoEmptyTopic},
		{"a slow lookup is no broker down", slowLookupIsNoBrokerDown},
		{"what is read unasked is read once", unaskedReadsAreMadeOnce},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := broker.For(t)
			test.run(t, c, idleWorld(t, c.Cluster))
			c.DeleteUsedGroups()
		})
	}
}

func otherClientsCanStillRead(t *testing.T, c *Tiered, w *world) {
	topic, producer := c.TieredTopic(), w.NewClient(kgo.TransactionalID(Name("txn")))
	for n := range 6 { // every other transaction is aborted, so that segments have an index of those
		Check(t, producer.BeginTransaction())
		Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: fmt.Append(nil, "txn ", n)}).FirstErr())
		Check(t, producer.EndTransaction(t.Context(), n%2 == 0))
	}
	Eventually(t, "the last marker", func() bool {
		ends, err := w.Admin.ListEndOffsets(t.Context(), topic)
		return err == nil && ends[topic][0].Offset == 12
	})
	c.Offload(topic)
	read := func() string {
		out, err := w.Kcat(topic, "-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=3000").CombinedOutput()
		return fmt.Sprint(strings.Fields(string(out)), err)
	}
	const committed = "[txn 0 txn 2 txn 4 local] <nil>"
	Equal(t, "what kcat reads at first", read(), committed)

	c.Delay(topic, 100*time.Millisecond)
	var ours []int
	for range 4 {
		page, err := w.svc.Records().Page(t.Context(), records.Query{Topic: topic}, false, 50)
		Check(t, err)
		ours = append(ours, len(page.Entries))
	}
	Equal(t, "what kcat reads after us", read(), committed)
	Equal(t, "the records of our pages", fmt.Sprint(ours), "[4 4 4 4]")
}

func slowReadIsNoEmptyTopic(t *testing.T, c *Tiered, w *world) {
	topic, m := offloaded(c), w.terminal()
	c.DelayFirst(topic, 800*time.Millisecond)
	Contains(t, m.get("/log?show=first&topic="+topic), Value(0, 0))
	Equal(t, "the matches", strings.Count(m.run("records", topic, "--search", "record"), "\n"), 40)

	c.Delay(topic, 800*time.Millisecond)
	if KafkaBefore("3.8") {
		Contains(t, m.get("/log?show=first&topic="+topic), Value(0, 0))
		c.Delay(topic, 12*time.Second)
		Contains(t, m.get("/log/record?partition=0&offset=3&topic="+topic), Value(0, 3))
		return
	}
	// No client can read these.
	for _, path := range []string{"/log?show=first", "/log/batches?offset=0&partition=0", "/log/record?partition=0&offset=3"} {
		Contains(t, m.do(http.MethodGet, path+"&topic="+topic, "", nil, http.StatusServiceUnavailable), "remote.fetch.max.wait.ms")
	}
}

func slowLookupIsNoBrokerDown(t *testing.T, c *Tiered, w *world) {
	topic, other := offloaded(c), w.Topic(1, 10)
	group, bystander := w.Group(topic, 41), w.Group(other, 3)
	c.Delay(topic, 12*time.Second)
	done := make(chan struct{})
	var watching sync.WaitGroup
	defer watching.Wait()
	defer close(done)
	watching.Go(func() {
		for ended := false; !ended; {
			select {
			case <-done:
				ended = true
			case <-time.After(100 * time.Millisecond):
			}
			if g, err := w.svc.Groups().Get(t.Context(), bystander); err != nil || g.Positions[0].Lag() != offsets.Some[int64](7) {
				t.Errorf("another group on the broker could not be read: %v", err)
				return
			}
		}
	})
	w.expectRows(w.preview(request(reset.ToTime{Time: w.TimeOf(15)}, group, topic)), "41>15")
}

func unaskedReadsAreMadeOnce(t *testing.T, c *Tiered, w *world) {
	stuck, moving, failing := offloaded(c), offloaded(c), offloaded(c)
	c.Delay(failing, 1500*time.Millisecond) // which newer brokers give up on, and a group's page does not wait for
	groups := []string{w.Group(stuck, 35), w.Group(moving, 1), w.Group(failing, 35)}
	reads := func() [3]int { return [3]int{c.RemoteReads(stuck), c.RemoteReads(moving), c.RemoteReads(failing)} }
	settle := func() (settled [3]int) {
		Eventually(t, "the remote reads to end", func() bool { settled = reads(); w.reads(15); return reads() == settled })
		return settled
	}
	w.start()
	for _, group := range groups {
		w.viewed(group, func(g *overview.Group) bool { return g.Partitions[0].Oldest != 0 })
	}
	w.viewed(groups[0], func(g *overview.Group) bool { return g.Partitions[0].Exact })
	settled := settle()
	t.Log("remote reads at the start:", settled)
	for n := range int64(20) {
		w.Commit(groups[1], moving, 2+n)
		for _, group := range groups {
			w.group(group)
		}
		w.reads(2) // in all, more than lie between two renewals of the time index
	}
	Equal(t, "the remote reads after the groups' pages", reads(), settled)
	Equal(t, "the time of the record", w.group(groups[0]).Partitions[0].Oldest, health.MillisOf(w.TimeOf(35)))

	w.DeleteUsedGroups()
	w.restart(func(*cluster.Config) {})
	Equal(t, "the remote reads after a restart with no lagging group", settle(), settled)
}

// On Kafka 3.6 and 3.7, a short wait breaks other clients' reads of tiered storage.
func TestNoFetchHasAShortWait(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 10)
	group := w.Group(topic, 3)
	Check(t, w.Fake.CreateTopic("__consumer_offsets", 1, nil))
	var fetched sync.Map
	w.Fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fetch := r.(*kmsg.FetchRequest)
		if fetch.MaxWaitMillis < 60_000 || fetch.MinBytes != 0 {
			t.Errorf("a fetch waits %d ms for %d bytes", fetch.MaxWaitMillis, fetch.MinBytes)
		}
		fetched.Store(fetch.Topics[0].Topic, true)
		return nil, nil, false
	})
	w.start()
	Eventually(t, "the follower and a probe", func() bool {
		_, followed := fetched.Load("__consumer_offsets")
		return followed && w.group(group).Partitions[0].Exact
	})
	m := w.terminal()
	Contains(t, m.get("/log?topic="+topic), Value(0, 9))
	Contains(t, m.run("records", topic, "--search", "record 7"), Value(0, 7))
}

func TestAnEmptyAnswerBelowTheLogEndIsNoEmptyLog(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic, s := w.Topic(1, 3), w.site()
	w.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		w.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{
			Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 3, LastStableOffset: 3, RecordBatches: []byte{}}},
		}}
		return response, nil, true
	})
	for _, path := range []string{"/log?", "/log/batches?partition=0&", "/log/record?partition=0&offset=1&"} {
		Contains(t, s.do(http.MethodGet, path+"topic="+topic, "", nil, http.StatusServiceUnavailable), "although the log goes on")
	}
}
