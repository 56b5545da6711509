package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store/embedded"
)

const (
	campaignGroups     = 12
	campaignPartitions = 4
	campaignRecords    = 100
)

// campaign applies random plans through two processes on three brokers, while one thing after another breaks.
type campaign struct {
	*Cluster
	t        *testing.T
	rand     *rand.Rand
	apache   *Apache
	postgres *embedded.Server
	dataDir  string
	programs [2]*program
	topics   []string
	counts   map[string]int
	quiet    []string // groups that nothing but plans has moved
}

// subject is one group in one round.
type subject struct {
	name  string
	start map[offsets.Partition]kadm.Offset
	plans []*api.Plan

	consumed map[offsets.Partition][]int64 // what a consumer tried to commit; nil if there was none
}

// TestFaultCampaign runs each fault once or, with TIDEMARK_CAMPAIGN set to a length of time, for that long.
// It has brokers of its own, and is not parallel, so that they get the machine.
func TestFaultCampaign(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("TIDEMARK_CAMPAIGN"), "0"))
	Check(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TIDEMARK_SEED"), "1"), 10, 64)
	Check(t, err)
	c := newCampaign(t, seed)
	defer func() {
		for _, name := range slices.Sorted(maps.Keys(c.counts)) {
			t.Logf("%6d %s", c.counts[name], name)
		}
	}()
	faults := c.faults()
	for round, end := 0, time.Now().Add(length); round < len(faults) || time.Now().Before(end); round++ {
		t.Logf("round %d: %s", round, faults[round%len(faults)].name)
		c.round(faults[round%len(faults)])
	}
	c.checkNoFalseEvents()
}

func newCampaign(t *testing.T, seed uint64) *campaign {
	t.Helper()
	c := &campaign{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)),
		apache: OwnApache(t, Layout{Ports: []int{0, 0, 0}}), dataDir: t.TempDir(), counts: map[string]int{},
	}
	c.Cluster = Connect(t, c.apache.Brokers)
	for range 2 {
		topic := Name("topic")
		c.CreateTopic(topic, campaignPartitions, 3, nil)
		c.Produce(topic, campaignPartitions, 0, campaignRecords)
		c.topics = append(c.topics, topic)
	}
	NeedPostgres(t)
	var err error
	c.postgres, err = embedded.Start(t.Context(), embedded.NewConfig(c.dataDir))
	Check(t, err)
	t.Cleanup(c.postgres.Stop)
	for i := range c.programs {
		c.programs[i], _ = serveOn(t, c.postgres.URL, "--brokers", c.Brokers[0]+","+c.Brokers[1]+","+c.Brokers[2], "--interval", "1s")
	}
	return c
}

func (c *campaign) client(i int) *api.Client {
	return &api.Client{URL: c.programs[i].base, Token: adminToken}
}

// insist makes a call until it is answered.
func insist[T any](c *campaign, call func() api.Call) (answer *T) {
	c.t.Helper()
	var err error
	defer func() {
		if err != nil {
			c.t.Log(err)
		}
	}()
	Eventually(c.t, call().Path, func() bool { answer, err = api.Fetch[T](c.t.Context(), c.client(0), call()); return err == nil })
	return answer
}

func (c *campaign) preview(request api.PlanRequest) *api.Plan {
	c.t.Helper()
	return insist[api.Plan](c, func() api.Call { return api.Post("/plans", nil, request) })
}

func (c *campaign) reload(plan *api.Plan) *api.Plan {
	c.t.Helper()
	return insist[api.Plan](c, func() api.Call { return api.Get("/plans/"+human.ID(plan.ID), nil) })
}

func (c *campaign) newSubject() *subject {
	s, commits := &subject{name: Name("group")}, kadm.Offsets{}
	for _, topic := range c.topics {
		for id := range int32(campaignPartitions) {
			if id == 0 || c.rand.IntN(6) > 0 {
				commits.Add(kadm.Offset{
					Topic: topic, Partition: id, At: 1 + c.rand.Int64N(campaignRecords-1), LeaderEpoch: 0, Metadata: Name("metadata"),
				})
			}
		}
	}
	Eventually(c.t, "the first commits", func() bool { return c.Admin.CommitAllOffsets(c.t.Context(), s.name, commits) == nil })
	s.start = c.held(s.name)
	return s
}

func (c *campaign) randomRequest(groups ...string) api.PlanRequest {
	strategies := []string{"earliest", "latest", "offset", "shift", "time", "delete"}
	n := c.rand.IntN(campaignRecords)
	r := api.PlanRequest{
		Strategy: strategies[c.rand.IntN(len(strategies))], Groups: groups, Offset: new(int64(n)), Time: c.TimeOf(n).Format(time.RFC3339),
	}
	if r.Strategy == "shift" {
		*r.Offset -= campaignRecords / 2
	}
	r.AllTopics = r.Strategy == "shift" || c.rand.IntN(2) == 0
	if !r.AllTopics {
		r.Topics = []reset.TopicChoice{{Topic: c.topics[c.rand.IntN(len(c.topics))]}}
	}
	return r
}

// round previews plans, submits them all at once while the fault strikes, and checks what came of each group.
func (c *campaign) round(f fault) {
	c.counts["rounds: "+f.name]++
	subjects := make([]*subject, campaignGroups)
	for i := range subjects {
		subjects[i] = c.newSubject()
	}
	var plans []*api.Plan
	for rest := subjects; len(rest) > 0; {
		sharing := rest[:min(len(rest), 1+c.rand.IntN(5)/4)]
		rest = rest[len(sharing):]
		for range f.plansEach {
			plans = append(plans, c.preview(c.randomRequest(slices.Compact([]string{sharing[0].name, sharing[len(sharing)-1].name})...)))
			for _, s := range sharing {
				s.plans = append(s.plans, plans[len(plans)-1])
			}
		}
	}
	var submitted sync.WaitGroup
	striking, struck := context.WithCancel(c.t.Context())
	for i, plan := range plans {
		client, delay, submission := c.client(i%2), c.upTo(f.spread), api.Submission{WhenStopped: c.rand.IntN(2) == 0}
		submitted.Go(func() {
			// As people do, it tries again for as long as the plan is refused, or there is no answer.
			for time.Sleep(delay); ; time.Sleep(delay + 500*time.Millisecond) {
				answer, err := api.Fetch[api.Plan](
					c.t.Context(), client, api.Post(fmt.Sprintf("/plans/%d/apply", plan.ID), nil, submission),
				)
				if err == nil && answer.State != reset.Previewed || striking.Err() != nil {
					return
				}
			}
		})
	}
	f.strike(subjects)
	struck()
	submitted.Wait()
	c.awaitRecovery()

	for _, s := range subjects {
		c.checkRecorded(s)
	}
	for _, s := range subjects {
		c.undoAll(s)
	}
	for _, plan := range plans {
		c.countPlan(c.reload(plan))
	}
}

func (c *campaign) upTo(d time.Duration) time.Duration { return time.Duration(c.rand.Int64N(int64(d))) }
