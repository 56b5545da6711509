package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
)

// fault strikes while a round's plans are being submitted. What it breaks is running again when it returns.
type fault struct {
	name      string
	plansEach int           // for each group
	spread    time.Duration // over which they are submitted
	strike    func([]*subject)
}

func (c *campaign) faults() []fault {
	const brief = 100 * time.Millisecond
	return []fault{
		{"Tidemark is killed", 1, brief, c.killTidemark},
		{"the coordinator is killed", 1, brief, func(s []*subject) { c.killBroker(c.coordinator(s[0])) }},
		{"a leader is killed", 1, brief, func([]*subject) { c.killBroker(c.leader()) }},
		{"a broker freezes", 1, brief, c.freezeBroker},
		{"PostgreSQL restarts", 1, brief, c.restartPostgres},
		{"consumers start", 1, brief, c.startConsumers},
		{"two plans meet", 2, time.Millisecond, func([]*subject) {}},
	}
}

// slowFaults strike only in a long campaign.
func (c *campaign) slowFaults() []fault {
	return []fault{
		{"the database is slow", 1, time.Second, c.slowDatabase},
		{"the process that follows __consumer_offsets restarts", 1, time.Second, c.restartLeader},
	}
}

// slowDatabase holds up every write to a plan or to the audit log, for less than a plan's lease or for more.
func (c *campaign) slowDatabase([]*subject) {
	table := []string{"plans", "plan_leases", "audit"}[c.rand.IntN(3)]
	c.awaitStep()
	Check(c.t, SQL(c.postgres.URL, fmt.Sprintf("LOCK %s IN SHARE MODE; SELECT pg_sleep(%f)", table, 1+c.upTo(11*time.Second).Seconds())))
}

func (c *campaign) restartLeader([]*subject) {
	i := 0
	if (&terminal{site: c.programs[1].site, token: adminToken}).leads() {
		i = 1
	}
	c.awaitStep()
	c.programs[i] = c.programs[i].restart(c.t, syscall.SIGTERM)
}

// awaitStep waits, for a moment at most, until some plan has got as far as being checked or being written.
func (c *campaign) awaitStep() {
	condition := "state = 'applying'"
	if c.rand.IntN(3) > 0 {
		condition += " AND written_at IS NOT NULL"
	}
	Check(c.t, SQL(
		c.postgres.URL,
		`DO $$ BEGIN FOR i IN 1..300 LOOP EXIT WHEN EXISTS (SELECT FROM plans WHERE `+condition+
			`); PERFORM pg_sleep(0.001); END LOOP; END $$`,
	))
	time.Sleep(c.upTo(10 * time.Millisecond))
}

func (c *campaign) killTidemark([]*subject) {
	victims := [][]int{{0}, {1}, {0, 1}}[c.rand.IntN(3)]
	c.awaitStep()
	for _, i := range victims {
		Check(c.t, c.programs[i].cmd.Process.Kill())
	}
	for _, i := range victims {
		c.programs[i] = c.programs[i].restart(c.t, syscall.SIGKILL)
	}
}

func (c *campaign) coordinator(s *subject) int32 {
	return max(c.Admin.FindGroupCoordinators(c.t.Context(), s.name)[s.name].NodeID, 1)
}

func (c *campaign) leader() int32 {
	topics, err := c.Admin.ListTopics(c.t.Context(), c.topics[0])
	Check(c.t, err)
	return max(topics[c.topics[0]].Partitions[c.rand.Int32N(campaignPartitions)].Leader, 1)
}

// killBroker keeps a broker down for less than it takes the cluster to notice, or for more.
func (c *campaign) killBroker(id int32) {
	c.awaitStep()
	c.apache.Kill(id)
	time.Sleep(c.upTo(8 * time.Second))
	Check(c.t, c.apache.Revive(c.t.Context(), id))
	c.spreadLeaders()
}

// freezeBroker freezes the coordinator for less than a request's time-out, or for more.
func (c *campaign) freezeBroker(subjects []*subject) {
	id := c.coordinator(subjects[0])
	c.awaitStep()
	Check(c.t, c.apache.Freeze(c.t.Context(), id, func() { time.Sleep(time.Second + c.upTo(15*time.Second)) }))
	c.spreadLeaders()
}

// spreadLeaders gives each broker its partitions back, so that the next fault finds work on it.
func (c *campaign) spreadLeaders() {
	Eventually(c.t, "the preferred leaders", func() bool {
		_, _ = c.Admin.ElectLeaders(c.t.Context(), kadm.ElectPreferredReplica, nil)
		topics, err := c.Admin.ListTopicsWithInternal(c.t.Context(), append([]string{"__consumer_offsets"}, c.topics...)...)
		settled := err == nil
		topics.EachPartition(func(p kadm.PartitionDetail) { settled = settled && len(p.ISR) == 3 && p.Leader == p.Replicas[0] })
		return settled
	})
	// An idle coordinator that has just loaded may never answer a fetch of stable offsets. So each gets a commit, as in a cluster in use.
	commitAtEachCoordinator(c.t, c.Cluster, c.topics[0])
}

// restartPostgres shuts the database down, in good order or as in a crash. Its supervisor starts it again.
func (c *campaign) restartPostgres([]*subject) {
	content, err := os.ReadFile(filepath.Join(c.dataDir, "postgres", "postmaster.pid"))
	Check(c.t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	Check(c.t, err)
	c.awaitStep()
	Check(c.t, syscall.Kill(pid, []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT}[c.rand.IntN(2)]))
	Eventually(c.t, "PostgreSQL to stop", func() bool { return syscall.Kill(pid, 0) != nil })
	Eventually(c.t, "PostgreSQL to start", func() bool { return holds(c.postgres.URL, "true") })
}

// startConsumers has a consumer join half the groups, read and commit a little, and leave.
func (c *campaign) startConsumers(subjects []*subject) {
	var consumers sync.WaitGroup
	defer consumers.Wait()
	for _, s := range subjects[:c.size.stopped/2] {
		s.consumed = map[offsets.Partition][]int64{}
		delay := c.upTo(100 * time.Millisecond)
		consumers.Go(func() {
			time.Sleep(delay)
			consumer, _ := kgo.NewClient(
				kgo.SeedBrokers(c.Brokers...), kgo.ConsumerGroup(s.name), kgo.ConsumeTopics(c.topics...),
				kgo.DisableAutoCommit(), kgo.FetchMaxWait(50*time.Millisecond),
			)
			defer consumer.Close()
			ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
			defer cancel()
			for range 3 {
				for record := range consumer.PollRecords(ctx, 1).RecordsAll() {
					p := offsets.Partition{Topic: record.Topic, ID: record.Partition}
					s.consumed[p] = append(s.consumed[p], record.Offset+1)
					_ = consumer.CommitRecords(c.t.Context(), record)
				}
			}
		})
	}
}
