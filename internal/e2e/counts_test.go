package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/handlers"
	"tidemark/internal/monitor"
	"tidemark/internal/sources"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/web"
)

type noDemo struct{}

func (noDemo) Groups() []web.DemoGroup       { return nil }
func (noDemo) SetRunning(string, bool) error { return nil }

// patientClient takes deadlines, as a connection does.
type patientClient struct{ *httptest.ResponseRecorder }

func (patientClient) SetWriteDeadline(time.Time) error { return nil }

// Not parallel, since it counts the whole process's allocations. For a read, those include kfake's.
func TestAllocationsAndRequestsStayWithinBounds(t *testing.T) {
	const groups, commits = 400, 400 * 25
	w := idleWorld(t, Fake(t))
	topic := w.Topic(25, 0)
	for n := range groups {
		w.Commit(fmt.Sprint("group-", n), topic, make([]int64, 25)...)
	}
	var requests, settingsRequests atomic.Int64
	w.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.Fake.KeepControl()
		if r.Key() != int16(kmsg.Metadata) { // which the test's own client asks for
			requests.Add(1)
		}
		if r.Key() == int16(kmsg.DescribeConfigs) {
			settingsRequests.Add(1)
		}
		return nil, nil, false
	})
	w.config.Interval = time.Hour
	w.start()
	// A request that the stop cut off could still arrive later, and be counted.
	Eventually(t, "the start's last requests", func() bool {
		_, err := w.svc.Groups().At(t.Context(), "group-0", time.Now())
		return err == nil && settingsRequests.Load() > 0
	})
	w.stop()
	requests.Store(0)
	within := func(what string, limit float64, work func()) {
		if got := testing.AllocsPerRun(5, work); got > limit {
			t.Errorf("%s took %.0f allocations, and may take %.0f", what, got, limit)
		} else {
			t.Logf("%s took %.0f allocations", what, got)
		}
	}
	handler := handlers.New(handlers.Config{Clusters: w.clusters, Demo: noDemo{}})
	get := func(path string) func() {
		return func() {
			answer := patientClient{httptest.NewRecorder()}
			handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost"+path, nil))
			Equal(t, path, answer.Code, http.StatusOK)
		}
	}
	within("the list", 1200, get("/?q=group&sort=lag"))
	within("the metrics", 100*groups, get("/metrics"))
	Equal(t, "the requests that they sent to Kafka", requests.Load(), 0)

	client := kafka.NewClient(kafka.Config{Brokers: w.Brokers})
	defer client.Close()
	m := monitor.New(sources.Reader{Kafka: client}, &monitor.Archive{Store: w.store, Interval: time.Hour})
	within("a read", 5*commits, func() { m.Read(t.Context()) })
	Equal(t, "its groups", len(m.View().Groups), groups)
}
