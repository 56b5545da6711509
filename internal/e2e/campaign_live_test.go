package e2e

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// liveSubject is a running group that has read all of a topic, and that a plan rewinds without stopping it.
// So any record that its consumers get is owed to the plan.
type liveSubject struct {
	name, topic string
	plan        *api.Plan
	stop        func()

	mu        sync.Mutex
	delivered map[int32][]int64
}

func (c *campaign) newLiveSubject() *liveSubject {
	s := &liveSubject{name: Name("live"), topic: c.topics[0], delivered: map[int32][]int64{}}
	var ends kadm.Offsets
	for id := range int32(campaignPartitions) {
		ends.AddOffset(s.topic, id, campaignRecords, 0)
	}
	Eventually(c.t, "the first commits", func() bool { return c.Admin.CommitAllOffsets(c.t.Context(), s.name, ends) == nil })
	ctx, cancel := context.WithCancel(c.t.Context())
	var consumers sync.WaitGroup
	s.stop = func() { cancel(); consumers.Wait() }
	const members = 2
	for range members {
		consumers.Go(func() { s.consume(ctx, c.Brokers) })
	}
	Eventually(c.t, "the members of "+s.name, func() bool {
		described, err := c.Admin.DescribeGroups(c.t.Context(), s.name)
		return err == nil && described[s.name].State == offsets.Stable && len(described[s.name].Members) == members
	})
	s.plan = c.preview(api.PlanRequest{
		Strategy: "offset", Groups: []string{s.name}, AllTopics: true, Offset: new(c.rand.Int64N(campaignRecords - 1)),
	})
	return s
}

// consume reads at about 20 records a second, and commits after each poll.
func (s *liveSubject) consume(ctx context.Context, brokers []string) {
	consumer, _ := kgo.NewClient(
		kgo.SeedBrokers(brokers...), kgo.ConsumerGroup(s.name), kgo.ConsumeTopics(s.topic), kgo.Balancers(kgo.RangeBalancer()),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(time.Second), kgo.FetchMaxWait(500*time.Millisecond),
	)
	defer consumer.Close()
	for ctx.Err() == nil {
		records := consumer.PollRecords(ctx, 20).Records()
		s.mu.Lock()
		for _, record := range records {
			s.delivered[record.Partition] = append(s.delivered[record.Partition], record.Offset)
		}
		s.mu.Unlock()
		time.Sleep(200 * time.Millisecond)
		_ = consumer.CommitRecords(ctx, records...) // a removed member's fails, and it then reads the records again
	}
}

// deliveredOn returns the distinct offsets that the consumers have got on a partition, in order.
func (s *liveSubject) deliveredOn(partition int32) []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(s.delivered[partition])))
}

// checkLive holds a live plan against what its consumers got: all records from the target on if it says so, and none if it says not.
func (c *campaign) checkLive(s *liveSubject) {
	defer s.stop()
	plan := c.reload(s.plan)
	c.counts["live moves: "+string(plan.State)]++
	entries := insist[api.List[api.Entry]](c, func() api.Call { return api.Get("/audit", url.Values{"group": {s.name}}) })
	audited := slices.ContainsFunc(entries.Items, func(e api.Entry) bool { return e.Action == "plan."+string(plan.State) })
	for _, m := range plan.Moves {
		if m.Result.Written() {
			Eventually(c.t, fmt.Sprintf("%s to replay %s", s.name, m.Partition), func() bool {
				return int64(len(s.deliveredOn(m.ID))) >= campaignRecords-*m.To
			})
		}
		got := s.deliveredOn(m.ID)
		var mismatch string
		switch {
		case len(got) > 0 && !m.Result.MayHaveWritten():
			mismatch = "records were read again"
		case len(got) > 0 && (got[0] != *m.To || got[len(got)-1] != got[0]+int64(len(got))-1):
			mismatch = "the replay skipped records, or began elsewhere"
		case m.Result.MayHaveWritten() && (shown(m.From) != fmt.Sprint(campaignRecords) || !audited):
			mismatch = "the old offset was not stored and audited"
		case m.Result == reset.Overwritten:
			mismatch = "these consumers never commit from outside the group"
		default:
			continue
		}
		c.t.Fatalf("%s on %s: %s. The consumers got %v.\n%s", s.name, m.Partition, mismatch, got, asJSON(c.t, plan))
	}
}
