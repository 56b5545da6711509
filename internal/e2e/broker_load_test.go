package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

func TestQueuedPlansShareOneDescriptionOfTheirGroups(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t, kfake.NumBrokers(1)))
	topic := w.Topic(1, 10)
	w.config.Interval = time.Hour
	w.start()
	var plans []*reset.Plan
	var members []*kgo.Client
	for range 3 {
		group := w.Group(topic, 5)
		members = append(members, w.Member(group, topic))
		plans = append(plans, w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Queued))
	}
	var shared, others atomic.Int32
	w.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.Fake.KeepControl()
		switch r := r.(type) {
		case *kmsg.DescribeGroupsRequest:
			if len(r.Groups) == len(plans) {
				shared.Add(1)
			} else {
				others.Add(1)
			}
		case *kmsg.ListGroupsRequest, *kmsg.OffsetFetchRequest:
			others.Add(1)
		}
		return nil, nil, false
	})
	Eventually(t, "the watch to have all groups", func() bool { return shared.Load() > 0 })
	others.Store(0)
	Eventually(t, "its next round", func() bool { return shared.Load() > 1 })
	Equal(t, "the other requests about groups", others.Load(), 0)

	members[0].Close()
	w.expectRows(w.await(plans[0], reset.Applied), "5>0 verified")
}

func TestReadOfAKnownGroupListsNoOthers(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 10)
	stopped, running := w.Group(topic, 5), w.Group(topic, 6)
	w.Member(running, topic)
	lists := countRequests(w.Fake, kmsg.ListGroups)
	for range 3 {
		Equal(t, "the lag of the stopped group", lags(w.group(stopped)), "5")
		Equal(t, "the members of the running one", len(w.group(running).Members), 1)
	}
	Equal(t, "the lists that were asked for", lists.Load(), 2)
}

func TestLoadOfTenQueuedPlansIsAtMostDouble(t *testing.T) {
	underLoad(t)
	c := Connect(t, OwnApache(t, Layout{Ports: make([]int, 3)}).Brokers)
	topic := c.Topic(50, 10)
	for range 2000 {
		c.Group(topic, make([]int64, 50)...)
	}
	running := make([]string, 10)
	for i := range running {
		running[i] = c.Group(topic, 5)
		c.Member(running[i], topic)
	}
	proxy := new(Proxy).Start(t, c.Brokers)
	p, m := serveOn(t, Database(t), "--brokers", proxy.Brokers[0])
	measure := func() (requests, bytes float64) {
		time.Sleep(20 * time.Second) // past what comes only once
		proxy.Requests.Store(0)
		proxy.Bytes.Store(0)
		time.Sleep(time.Minute)
		return float64(proxy.Requests.Load()), float64(proxy.Bytes.Load())
	}
	requestsAlone, bytesAlone := measure()
	for _, group := range running {
		m.run("reset", "--group", group, "--all-topics", "--to-earliest", "--execute", "--when-stopped", "--no-wait")
	}
	requests, bytes := measure()
	t.Logf("in a minute: %.0f requests, then %.0f; %.0f bytes, then %.0f", requestsAlone, requests, bytesAlone, bytes)
	if requests > 2*requestsAlone || bytes > 2*bytesAlone {
		t.Error("the load has more than doubled")
	}
	p.stayedUnderMemoryCap(t)
}

// commitWithMetadata has a group commit on the first partitions of a topic, each with nearly the most metadata that Kafka takes.
func commitWithMetadata(t *testing.T, c *Cluster, group, topic string, partitions int) {
	t.Helper()
	const perRequest = 200 // a coordinator takes about 1 MB at once
	for first := 0; first < partitions; first += perRequest {
		var commits kadm.Offsets
		for id := first; id < min(first+perRequest, partitions); id++ {
			metadata := strings.Repeat(fmt.Sprintf("%08d", id), 511)
			commits.Add(kadm.Offset{Topic: topic, Partition: int32(id), LeaderEpoch: -1, Metadata: metadata})
		}
		Check(t, c.Admin.CommitAllOffsets(t.Context(), group, commits))
	}
}

func TestLoadOfCommitsPastWhatOneAnswerHolds(t *testing.T) {
	underLoad(t)
	c := Connect(t, OwnApache(t, Layout{Ports: make([]int, 1), JavaFlags: []string{"-Xmx3g"}}).Brokers)
	const partitions, heavyGroups = 2000, 13
	topic := c.Topic(partitions, 0)
	neighbour := c.Group(topic, 0)
	for n := range heavyGroups {
		commitWithMetadata(t, c, fmt.Sprint("heavy-", n), topic, partitions)
	}
	p, m := serveOn(t, Database(t), "--brokers", c.Brokers[0])
	reads := func(n int) {
		for range n {
			seen := m.call("GET /groups", "", http.StatusOK)
			Eventually(t, "a read", func() bool { return m.call("GET /groups", "", http.StatusOK) != seen })
		}
	}
	reads(6)
	metrics := m.metrics()
	Equal(t, "the commits", strings.Count(metrics, "\nkafka_consumergroup_current_offset{"), heavyGroups*partitions+1)
	m.run("reset", "--group", neighbour, "--all-topics", "--to-earliest", "--execute")
	p.stayedUnderMemoryCap(t)
}
