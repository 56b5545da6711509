package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/records"
	. "tidemark/internal/testenv"
	"tidemark/offsets/record"
)

// worldUnderQuota returns a Tidemark with a client id of its own, which may fetch some bytes a second from each shared broker.
func worldUnderQuota(t *testing.T, rate float64) *world {
	t.Helper()
	w := idleWorld(t, ConnectShared(t))
	w.config.Kafka.ClientID = Name("tidemark")
	altered, err := w.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &w.config.Kafka.ClientID}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: rate}},
	}})
	Check(t, err)
	Check(t, altered[0].Err)
	w.renew()
	return w
}

// fill writes records that do not compress, one to a batch.
func (w *world) fill(topic string, count, size int) {
	w.t.Helper()
	for range count {
		value := make([]byte, size)
		_, _ = rand.Read(value)
		Check(w.t, w.Client.ProduceSync(w.t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
	}
}

func TestUnderAQuotaAReadingSaysThrottledAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := worldUnderQuota(t, 10_000)
	topic := w.Topic(1, 0)
	w.fill(topic, 1, 600_000) // a minute's worth, which the broker never sends
	w.Produce(topic, 1, 1, 10)
	group, m := w.Group(topic, 5), w.terminal()
	Eventually(t, "the quota to hold", func() bool {
		_, err := w.svc.Records().Page(t.Context(), records.Query{Topic: topic}, false, 1)
		return err != nil
	})
	for range 3 {
		refusal := m.do(http.MethodGet, "/log?show=first&topic="+topic, "", nil, http.StatusServiceUnavailable)
		Contains(t, refusal, "throttled", "try again in")
	}
	m.fails("records "+topic, "throttled")

	// Those connections stay muted for most of a minute.
	Contains(t, m.get("/log?topic="+topic+"&group="+group), Value(0, 5))
	Eventually(t, "the time of the group's next record", func() bool { return w.group(group).Partitions[0].Exact })
	Contains(t, m.run("records", topic, "--offset", "1", "--search", "record 7"), Value(0, 7))
}

func TestThrottleTimeIsWaitedOutAndTold(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic, m := w.Topic(1, 3), w.terminal()
	const throttle = 200 * time.Millisecond
	var throttledAt atomic.Pointer[time.Time]
	throttleNext := func() {
		throttledAt.Store(nil)
		w.Fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
			if at := throttledAt.Load(); at != nil {
				if size := r.(*kmsg.FetchRequest).MaxBytes; time.Since(*at) < throttle || size > 64<<10 {
					t.Errorf("%s after a throttle came a fetch of %d bytes", time.Since(*at), size)
				}
				w.Fake.DropControl()
				return nil, nil, false
			}
			w.Fake.KeepControl()
			throttledAt.Store(new(time.Now()))
			response := r.ResponseKind().(*kmsg.FetchResponse) // with no topic, as Apache Kafka answers
			response.ThrottleMillis = int32(throttle.Milliseconds())
			return response, nil, true
		})
	}
	lacks(t, m.get("/log?topic="+topic), record.ThrottledNote)
	for _, path := range []string{"/log?", "/log?q=record&", "/log?show=live&", "/log/batches?partition=0&"} {
		throttleNext()
		Contains(t, m.get(path+"topic="+topic), record.ThrottledNote)
	}
	for _, flags := range [][]string{nil, {"--search", "record"}} {
		throttleNext()
		Equal(t, "the records", strings.Count(m.run(append([]string{"records", topic}, flags...)...), "\n"), 3)
		Contains(t, m.said, record.ThrottledNote)
	}
}

func TestLoadThreeBrowseUnderAQuota(t *testing.T) {
	underLoad(t)
	w := worldUnderQuota(t, 100_000)
	topic := w.Topic(1, 0)
	w.fill(topic, 600, 5000)
	w.Produce(topic, 1, 600, 700)
	group, m := w.Group(topic, 600), w.terminal()
	w.start()
	var pages, refused atomic.Int64
	var done atomic.Bool
	var browsing sync.WaitGroup
	for range 3 {
		browsing.Go(func() {
			for !done.Load() {
				page, err := w.svc.Records().Page(t.Context(), records.Query{Topic: topic}, false, 50)
				switch {
				case err == nil && len(page.Entries) > 0:
					pages.Add(1)
				case strings.Contains(fmt.Sprint(err), "throttled"):
					refused.Add(1)
				default:
					t.Error(errors.Join(errors.New("a page has no records, and does not say throttled"), err))
					return
				}
			}
		})
	}
	var slowestGroup, slowestLog time.Duration
	for n, began := int64(0), time.Now(); time.Since(began) < 40*time.Second; n++ {
		w.Commit(group, topic, 600+n%100)
		asked := time.Now()
		lacks(t, m.get(groupURL(group)), "These figures were read")
		slowestGroup, asked = max(slowestGroup, time.Since(asked)), time.Now()
		Contains(t, m.get("/log?topic="+topic+"&group="+group), Value(0, 600+n%100))
		slowestLog = max(slowestLog, time.Since(asked))
		w.reads(3)
	}
	done.Store(true)
	browsing.Wait()
	t.Logf("they got %d pages and %d refusals; the group's page took up to %s, and its records %s",
		pages.Load(), refused.Load(), slowestGroup, slowestLog)
	Equal(t, "the matches of a search", strings.Count(m.run("records", topic, "--raw", "--search", "record 6"), "\n"), 100)
	Contains(t, m.said, record.ThrottledNote)
}
