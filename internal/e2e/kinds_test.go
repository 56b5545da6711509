package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// setStartOffsets moves a share group from outside, or creates it, with an offset for each partition from 0 on.
func setStartOffsets(t *testing.T, c *Cluster, group, topic string, at ...int64) {
	t.Helper()
	c.DeleteGroupAfterTest(group)
	request := kmsg.AlterShareGroupOffsetsRequest{GroupID: group, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{Topic: topic}}}
	var want []string
	for p, offset := range at {
		request.Topics[0].Partitions = append(
			request.Topics[0].Partitions, kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: int32(p), StartOffset: offset},
		)
		want = append(want, fmt.Sprintf("%d:%d", p, offset))
	}
	// The first use of share groups creates their coordinator's topic.
	Eventually(t, "the start offsets of "+group, func() bool {
		response, err := request.RequestWith(t.Context(), c.Client)
		return err == nil && response.ErrorCode == 0 && c.StartOffsets(group, topic) == strings.Join(want, " ")
	})
}

// columnsOf picks some columns from the table that one of Kafka's scripts prints, and returns its rows in order.
func columnsOf(table string, names ...string) string {
	var header, picked []string
	for line := range strings.Lines(table) {
		cells := strings.Fields(line)
		if slices.Contains(cells, names[0]) {
			header = cells
		} else if header != nil && len(cells) == len(header) {
			var row []string
			for _, name := range names {
				row = append(row, cells[slices.Index(header, name)])
			}
			picked = append(picked, strings.Join(row, " "))
		}
	}
	slices.Sort(picked)
	return strings.Join(picked, "; ")
}

// expectAgreement waits until groups describe and one of Kafka's scripts give the same figures, and returns them.
// The script's columns are those of the topic, the partition, the commit and the lag.
func (m *terminal) expectAgreement(script, group string, columns ...string) (figures string) {
	m.t.Helper()
	Eventually(m.t, "the same figures as "+script, func() bool {
		printed := KafkaScript(m.t, script, "--describe", "--offsets", "--verbose", "--group", group)
		figures = columnsOf(m.described(group), "TOPIC", "PARTITION", "COMMITTED", "LAG")
		return figures != "" && figures == columnsOf(printed, columns...)
	})
	return figures
}

// described runs groups describe until that has fresh figures. It gives Kafka only two seconds, and fails with older ones after that.
func (m *terminal) described(args ...string) (out string) {
	m.t.Helper()
	Eventually(m.t, "a fresh read of "+args[0], func() bool {
		var err error
		out, err = m.try(append([]string{"groups", "describe"}, args...)...)
		if err != nil && !strings.Contains(err.Error(), "these figures were read at") {
			m.t.Fatal(err)
		}
		return err == nil
	})
	return out
}

func (m *terminal) describe(group string, more ...string) api.Group {
	m.t.Helper()
	return decode[api.Group](m.t, m.described(append([]string{group, "--json"}, more...)...))
}

func stoppedWithLag(lag int64) func(*overview.Group) bool {
	return func(g *overview.Group) bool { return !g.HasMembers() && g.Lag == offsets.Some(lag) }
}

func TestShareGroupIsWatchedLikeAnyOther(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic, group, m := w.Topic(1, 10), Name("share"), w.terminal()
	agreed := func() string {
		return m.expectAgreement("kafka-share-groups", group, "TOPIC", "PARTITION", "START-OFFSET", "LAG")
	}
	w.followsLog()
	setStartOffsets(t, w.Cluster, group, topic, 0)
	hook := m.hookNamed("hook")
	m.call("POST /alerts/rules", fmt.Sprintf(`{"kind":"lag","lag":5,"groups":[%q],"destination":1}`, group), 200)
	hook.expect("firing " + group)
	Equal(t, "the figures before any member", agreed(), topic+" 0 0 10")
	Equal(t, "the topic's readers", fmt.Sprint(decode[api.Topic](t, m.run("topics", "describe", topic, "--json")).Groups), "["+group+"]")

	// The first member leaves one record in flight, and so the start offset cannot pass that.
	first := w.ShareConsume(group, topic, Delivery{Offset: 2})
	first.Await(10)
	hook.expect("resolved " + group)
	second := w.ShareConsume(group, topic)
	w.viewed(group, func(g *overview.Group) bool { return len(g.SharedOwners()[offsets.Partition{Topic: topic}]) == 2 })
	Equal(t, "the partition's owners", len(m.describe(group).Partitions[0].Owners), 2)
	Equal(t, "the members", columnsOf(m.described(group, "--members"), "CLIENT", "PARTITIONS"),
		columnsOf(KafkaScript(t, "kafka-share-groups", "--describe", "--members", "--group", group), "CLIENT-ID", "#PARTITIONS"))
	agreed()
	b := signedIn(t, m.site)
	b.Open(m.base + groupURL(group))
	Contains(t, b.Text(), "Share group", "2 members")
	b.Shoot("share-group")

	// Once all are done the start offset still trails, and what retention takes of them is no loss.
	first.Stop()
	w.viewed(group, func(g *overview.Group) bool { return g.Status == health.CaughtUp })
	second.Stop()
	w.Trim(topic, 0, 10)
	w.Produce(topic, 1, 10, 13)
	g := w.viewed(group, stoppedWithLag(3))
	start := g.Positions[0].Commit.Value.Offset
	Equal(t, "the start offset trails", start < 10, true)
	Equal(t, "its status, loss and expiry", fmt.Sprint(g.Status, " ", g.Lost, g.Expires.IsZero()), "stopped 0 true")
	Equal(t, "the figures", agreed(), fmt.Sprint(topic, " 0 ", start, 3))
	Equal(t, "the lag in history", *m.describe(group, "--at", w.recorded(group).Format(time.RFC3339Nano)).Lag, 3)
	series := fmt.Sprintf(`kafka_consumergroup_lag{cluster="default",consumergroup=%q,topic=%q,partition="0"} 3`, group, topic)
	Eventually(t, series, func() bool { return strings.Contains(m.metrics(), series) })
	w.followsLog()
	Contains(t, m.run("groups", "history", group, "--json"), " on 127.0.0.1 joined", " left. 0 members now")
	Equal(t, "its events", w.events(group), "")
}

func TestOutsideMovesOfAShareGroupAreSeenWhileTheLogIsFollowed(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic, group := w.Topic(1, 100), Name("share")
	w.followsLog()
	for _, at := range []int64{50, 20, 30, 40, 60, 70} {
		setStartOffsets(t, w.Cluster, group, topic, at)
		w.viewed(group, stoppedWithLag(100-at))
		w.recorded(group)
	}
	w.deleteGroup(group)
	w.awaitEvents(group, "outside.rewind 50>20; outside.jump 20>30; outside.jump 30>40; outside.jump 40>60; outside.jump 60>70; "+
		"outside.deleted 70>none")
}

func TestDeletingAShareGroupsOffsetsTakesOnlyTheChosenPartitions(t *testing.T) {
	t.Parallel()
	SinceKafka(t, "4.2")
	c := ConnectShared(t)
	topic, group, client := c.Topic(2, 10), Name("share"), kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	setStartOffsets(t, c, group, topic, 3, 4)
	read := func() *offsets.ClusterState {
		state, err := client.Read(t.Context(), offsets.Query{Groups: []string{group}})
		Check(t, err)
		Check(t, state.Group(group).Err)
		return state
	}
	remove := func(partitions ...int32) string {
		var moves []reset.Move
		for _, p := range partitions {
			moves = append(moves, reset.Move{
				GroupPartition: row(group, topic, p), From: offsets.Some(offsets.At(1)), Delete: true, Chosen: true,
			})
		}
		reset.MarkInFlight(moves)
		client.Write(t.Context(), moves, read())
		Equal(t, "the answer", moves[0].Result, reset.Acknowledged)
		return fmt.Sprintf("%q, of %d listed", c.StartOffsets(group, topic), len(read().Group(group).Positions))
	}
	Equal(t, "without partition 0", remove(0), `"1:4", of 2 listed`)
	Equal(t, "without both", remove(0, 1), `"", of 0 listed`)
}

func TestStreamsApplicationIsShownWithItsInternalTopics(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "streams"} {
		t.Run(protocol, func(t *testing.T) {
			if protocol == "streams" {
				SinceKafka(t, "4.2")
			}
			w := apacheWorld(t)
			topic, group, m := w.Topic(2, 10), Name("app"), w.terminal()
			repartition, changelog := group+"-by-value-repartition", group+"-counts-changelog"
			app := StreamsCount(t, group, topic, protocol)
			w.viewed(group, func(g *overview.Group) bool {
				return g.State == offsets.Stable && len(g.Positions) == 4 && g.Complete() && g.Lag.Value <= 0 && app.Counted() == 20
			})
			if protocol == "streams" {
				m.expectAgreement("kafka-streams-groups", group, "TOPIC", "PARTITION", "CURRENT-OFFSET", "OFFSET-LAG")
				member := m.describe(group).Members[0]
				Equal(t, "its tasks and partitions", fmt.Sprint(member.Tasks.Active, member.Partitions), "[0_0 0_1 1_0 1_1] 4")
				Contains(t, KafkaScript(t, "kafka-streams-groups", "--describe", "--members", "--group", group),
					member.ID, member.Tasks.ProcessID, member.ClientID, "0:[0,1]", "1:[0,1]")
				Contains(t, m.described(group, "--members"), "ACTIVE", "0_0,0_1,1_0,1_1")
				b := signedIn(t, m.site)
				b.Open(m.base + groupURL(group))
				Contains(t, b.Text(), "0_0 0_1 1_0 1_1")
				b.Shoot("streams-group")
			}

			app.Stop()
			w.viewed(group, func(g *overview.Group) bool { return !g.HasMembers() })
			g := m.describe(group)
			Equal(t, "what runs it", fmt.Sprint(g.Application, " ", g.Stateful), "streams true")
			for _, p := range g.Partitions {
				Equal(t, p.Topic+" is internal", p.InternalTopic == "repartition", p.Topic == repartition)
			}
			Contains(t, m.get(groupURL(group)), "Kafka Streams, with state", "internal: repartition")
			use := decode[api.Topic](t, m.run("topics", "describe", changelog, "--json")).Streams
			Equal(t, "the changelog", *use, api.StreamsUse{Application: group, Kind: "changelog"})
			Contains(t, m.get("/topics?q="+changelog), "Streams changelog", "holds state of "+group)
			lacks(t, m.run("topics", "list", "--unread", "--search", changelog), changelog)
		})
	}
}

func TestConnectsWorkersAreNoConsumerAndASinkIsItsConnectors(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	hook := m.hookNamed("hook")
	w.MemberWith([]kgo.Opt{kgo.GroupProtocol("connect")}, "connect-cluster", topic)
	w.viewed("connect-cluster", func(g *overview.Group) bool { return len(g.Members) > 0 })
	m.call("POST /alerts/rules", `{"kind":"status","statuses":["unknown","stopped"],"destination":1}`, 200)
	w.Commit("connect-to-s3", topic, 4)
	hook.expect("firing connect-to-s3")

	workers, sink := m.describe("connect-cluster"), m.describe("connect-to-s3")
	Equal(t, "the workers", fmt.Sprint(workers.Status, " ", workers.Application, workers.Connector), "no-consumer connect-workers")
	Equal(t, "the sink", sink.Application+" "+sink.Connector, "connect-sink to-s3")
	Contains(t, m.get("/"), "of 1 group, 0 running", "Connect sink to-s3", "No consumer")
	lacks(t, m.get(groupURL("connect-cluster")), "Move offsets", "owns no partition")
}

// expectLagBesideADeniedTopic has a group of each newer protocol read two topics, of which a user may describe one.
// The terminal knows the cluster by that user's name.
func expectLagBesideADeniedTopic(t *testing.T, c *Cluster, m *terminal, user string) {
	SinceKafka(t, "4.2")
	open, secret := c.Topic(1, 10), c.Topic(1, 10)
	_, err := c.Admin.CreateACLs(t.Context(), kadm.NewACLs().Deny("User:"+user).DenyHosts("*").Topics(secret).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll))
	Check(t, err)
	consumer, streams, share := Name("consumer"), Name("streams"), Name("share")
	for _, topic := range []string{open, secret} {
		c.Commit(consumer, topic, 4)
		c.Commit(streams, topic, 4)
		setStartOffsets(t, c, share, topic, 4)
	}
	c.MemberWith([]kgo.Opt{kgo.ServerSideBalancer()}, consumer, open, secret)
	c.NewClient(kgo.ShareGroup(share), kgo.ConsumeTopics(open, secret))
	join := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	join.Group, join.MemberID, join.RebalanceTimeoutMillis, join.ProcessID = streams, "member", 60_000, new("process")
	join.ActiveTasks, join.StandbyTasks, join.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	join.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{open, secret}}},
	}
	joined, err := join.RequestWith(t.Context(), c.Client.SeedBrokers()[0]) // the only one; franz-go does not route this request
	Check(t, err)
	Check(t, kerr.ErrorForCode(joined.ErrorCode))

	for _, group := range []string{consumer, streams, share} {
		Eventually(t, "a hidden topic of "+group, func() bool {
			listed, _ := m.try("groups", "list", "--cluster", user, "--search", group, "--json")
			return strings.Contains(listed, "topics_hidden")
		})
		g := m.describe(group, "--cluster", user)
		Equal(t, "its type", strings.HasPrefix(group, g.Type), true)
		Equal(t, "its lag", fmt.Sprint(*g.Lag, g.Topics, g.Complete), "6 ["+open+"] false")
		Contains(t, m.get("/c/"+user+groupURL(group)), "≥ 6", "a topic that Tidemark may not describe")
		Contains(t, m.get("/c/"+user+"/lag.csv?group="+group), "also reads a topic")
		m.fails("snapshots take --cluster "+user+" --group "+group, "No snapshot was taken", "may not describe")
	}
}
