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
	witness  *witness
	size     roundSize
	recent   [][]*subject // of the last rounds, which may yet get a false event
}

// roundSize is how many groups of each sort a round has.
type roundSize struct{ stopped, share, live, movedFromOutside int }

// subject is one group in one round.
type subject struct {
	name  string
	start map[offsets.Partition]kadm.Offset
	plans []*api.Plan
	share bool

	events   int                           // that it rightly has
	consumed map[offsets.Partition][]int64 // what a consumer tried to commit; nil if there was none
}

// TestFaultCampaign runs each fault once or, with TIDEMARK_CAMPAIGN set to a number of plans, until it has made that many.
// It has brokers of its own, and is not parallel, so that they get the machine.
func TestFaultCampaign(t *testing.T) {
	plans, err := strconv.Atoi(cmp.Or(os.Getenv("TIDEMARK_CAMPAIGN"), "0"))
	Check(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TIDEMARK_SEED"), "1"), 10, 64)
	Check(t, err)
	c := newCampaign(t, seed)
	faults := c.faults()
	c.size = roundSize{stopped: 12}
	if plans > 0 {
		c.size, faults = roundSize{stopped: 160, share: 3, live: 3, movedFromOutside: 4}, append(faults, c.slowFaults()...)
	}
	if KafkaBefore("4.2") {
		c.size.share = 0
	}
	defer func() {
		for _, name := range slices.Sorted(maps.Keys(c.counts)) {
			t.Logf("%6d %s", c.counts[name], name)
		}
	}()
	for round := 0; round < len(faults) || c.counts["plans"] < plans; round++ {
		t.Logf("round %d: %s", round, faults[round%len(faults)].name)
		c.round(faults[round%len(faults)])
	}
	c.retire(slices.Concat(c.recent...))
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
	c.startWitness()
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
	c.witness.watch(s.name)
	Eventually(c.t, "the first commits", func() bool { return c.Admin.CommitAllOffsets(c.t.Context(), s.name, commits) == nil })
	s.start = c.held(s)
	return s
}

func (c *campaign) newShareSubject() *subject {
	s := &subject{name: Name("share"), share: true}
	at := make([]int64, campaignPartitions)
	for i := range at {
		at[i] = 1 + c.rand.Int64N(campaignRecords-1)
	}
	setStartOffsets(c.t, c.Cluster, s.name, c.topics[0], at...)
	s.start = c.held(s)
	return s
}

func several[T any](n int, one func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one()
	}
	return all
}

func (c *campaign) randomRequest(subjects []*subject) api.PlanRequest {
	groups, topics := []string{}, c.topics
	for _, s := range subjects {
		groups = append(groups, s.name)
		if s.share {
			topics = topics[:1] // the only one that it reads
		}
	}
	strategies := []string{"earliest", "latest", "offset", "shift", "time", "delete", "delete-groups"}
	n := c.rand.IntN(campaignRecords)
	r := api.PlanRequest{
		Strategy: strategies[c.rand.IntN(len(strategies))], Groups: groups, Offset: new(int64(n)), Time: c.TimeOf(n).Format(time.RFC3339),
	}
	if r.Strategy == "delete-groups" {
		return api.PlanRequest{Strategy: r.Strategy, Groups: groups}
	}
	if r.Strategy == "shift" {
		*r.Offset -= campaignRecords / 2
	}
	r.AllTopics = r.Strategy == "shift" || c.rand.IntN(2) == 0
	if !r.AllTopics {
		r.Topics = []reset.TopicChoice{{Topic: topics[c.rand.IntN(len(topics))]}}
	}
	return r
}

// round previews plans, submits them all at once while the fault strikes, and checks what came of each group.
func (c *campaign) round(f fault) {
	c.counts["rounds: "+f.name]++
	subjects := slices.Concat(several(c.size.stopped, c.newSubject), several(c.size.share, c.newShareSubject))
	outside, live := several(c.size.movedFromOutside, c.newSubject), several(c.size.live, c.newLiveSubject)
	plans := c.previewAll(subjects, f.plansEach)

	var underWay sync.WaitGroup
	striking, struck := context.WithCancel(c.t.Context())
	submit := func(i int, plan *api.Plan, submission api.Submission) {
		client, delay := c.client(i%2), c.upTo(f.spread)
		underWay.Go(func() { c.submitWhile(striking, client, plan, submission, delay) })
	}
	for i, plan := range plans {
		submit(i, plan, api.Submission{WhenStopped: c.rand.IntN(2) == 0 && !reset.DeletesGroups(plan.Strategy)})
	}
	for i, s := range live {
		submit(i, s.plan, api.Submission{Live: true})
		plans = append(plans, s.plan)
	}
	for _, s := range outside {
		delay := c.upTo(time.Second)
		underWay.Go(func() { time.Sleep(delay); c.moveFromOutside(s) })
	}
	f.strike(subjects)
	struck()
	underWay.Wait()
	c.awaitRecovery()

	for _, s := range subjects {
		c.checkRecorded(s)
	}
	for _, s := range subjects {
		c.undoAll(s)
	}
	for _, s := range outside {
		c.checkOutsideMove(s)
	}
	for _, s := range live {
		c.checkLive(s)
		subjects = append(subjects, &subject{name: s.name})
	}
	for _, plan := range plans {
		c.countPlan(c.reload(plan))
	}
	const roundsKept = 3
	c.recent = append(c.recent, slices.Concat(subjects, outside))
	if len(c.recent) > roundsKept {
		c.retire(c.recent[0])
		c.recent = c.recent[1:]
	}
}

// previewAll previews some plans for each group. One in five takes two groups.
func (c *campaign) previewAll(subjects []*subject, plansEach int) (plans []*api.Plan) {
	for rest := subjects; len(rest) > 0; {
		sharing := rest[:min(len(rest), 1+c.rand.IntN(5)/4)]
		rest = rest[len(sharing):]
		for range plansEach {
			plans = append(plans, c.preview(c.randomRequest(sharing)))
			for _, s := range sharing {
				s.plans = append(s.plans, plans[len(plans)-1])
			}
		}
	}
	return plans
}

// submitWhile submits a plan after a delay. As people do, it tries again while the plan is refused or there is no answer, until ctx ends.
func (c *campaign) submitWhile(ctx context.Context, client *api.Client, plan *api.Plan, submission api.Submission, delay time.Duration) {
	for time.Sleep(delay); ; time.Sleep(delay + 500*time.Millisecond) {
		answer, err := api.Fetch[api.Plan](c.t.Context(), client, api.Post(fmt.Sprintf("/plans/%d/apply", plan.ID), nil, submission))
		if err == nil && answer.State != reset.Previewed || ctx.Err() != nil {
			return
		}
	}
}

func (c *campaign) upTo(d time.Duration) time.Duration { return time.Duration(c.rand.Int64N(int64(d))) }
