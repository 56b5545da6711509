package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// firstValues is what the preview says that the group will read first.
func (w *world) firstValues(plan *reset.Plan) string {
	w.t.Helper()
	var values []string
	for _, first := range w.svc.Records().FirstRecords(w.t.Context(), w.moves(plan)) {
		values = append(values, first.Value.Text)
	}
	return strings.Join(values, "; ")
}

// placeTopic creates a topic with each partition on the given brokers.
func (w *world) placeTopic(replicas ...[]int32) string {
	w.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: Name("topic"), NumPartitions: -1, ReplicationFactor: -1}
	for p, brokers := range replicas {
		topic.ReplicaAssignment = append(
			topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(p), Replicas: brokers},
		)
	}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = append(create.Topics, topic)
	_, err := create.RequestWith(w.t.Context(), w.Client)
	Check(w.t, err)
	w.AwaitTopic(topic.Topic, true)
	return topic.Topic
}

// handOver makes a broker the only replica, and so the leader, of a topic's partitions.
func (w *world) handOver(topic string, partitions, broker int32) {
	w.t.Helper()
	var assignment kadm.AlterPartitionAssignmentsReq
	for p := range partitions {
		assignment.Assign(topic, p, []int32{broker})
	}
	_, err := w.Admin.AlterPartitionAssignments(w.t.Context(), assignment)
	Check(w.t, err)
	Eventually(w.t, "the new leader", func() bool {
		topics, err := w.Admin.ListTopics(w.t.Context(), topic)
		for _, p := range topics[topic].Partitions {
			if p.Leader != broker {
				return false
			}
		}
		return err == nil
	})
}

func TestJavaConsumersResumeAtThePreviewedRecord(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		for _, commit := range []string{"auto", "sync", "async"} {
			t.Run(protocol+" "+commit, func(t *testing.T) {
				if protocol == "consumer" {
					SinceKafka(t, "4.0")
				}
				w := apacheWorld(t)
				topic := w.placeTopic([]int32{1}, []int32{1})
				w.Produce(topic, 2, 0, 100)
				group := w.Group(topic, 60, 60)
				resume := func(plan *reset.Plan, at int64) {
					t.Helper()
					want := Value(0, at) + "; " + Value(1, at)
					Equal(t, "the previewed records", w.firstValues(plan), want)
					w.submit(plan, reset.Applied)
					Equal(t, "the first records read", JavaConsume(t, group, topic, protocol, commit, int(plan.Summary.LagAfter)), want)
					Equal(t, "lags", lags(w.group(group)), "0 0")
				}
				resume(w.preview(request(reset.ToEarliest{}, group)), 0)

				// The group's commits now carry the first leader's epoch, which ends at offset 100.
				snapshot := w.snapshot(group)
				w.handOver(topic, 2, 2)
				w.Produce(topic, 2, 100, 150)
				resume(w.preview(request(reset.ToOffset{Offset: 130}, group)), 130)
				byTime := request(reset.ToTime{Time: w.TimeOf(42)}, group)
				resume(w.preview(byTime), 42)
				resume(w.preview(restore(snapshot)), 100)
			})
		}
	}
}

func TestEachTypeOfGroup(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]struct {
		groupType offsets.GroupType
		members   int
	}{
		"classic": {offsets.Classic, 3}, "consumer": {offsets.Consumer, 3},
		"streams-classic": {offsets.Classic, 1}, "streams-streams": {offsets.Streams, 1},
	} {
		t.Run(kind, func(t *testing.T) {
			if want.groupType != offsets.Classic {
				SinceKafka(t, "4.2")
			}
			w := apacheWorld(t)
			topic, group := w.Topic(3, 20), Name("group")
			var leaves []func()
			for range want.members {
				leaves = append(leaves, JavaMember(t, group, topic, kind))
			}
			g := w.viewed(group, func(g *overview.Group) bool {
				owners := map[*offsets.Member]bool{nil: true}
				for _, p := range g.Positions {
					owners[p.Owner] = true
				}
				return g.State == offsets.Stable && lags(g) == "0 0 0" && len(owners)-1 == want.members
			})
			Equal(t, "type", g.Type, want.groupType)
			Equal(t, "members", len(w.group(group).Members), want.members)

			plan := w.submit(w.preview(request(reset.ToOffset{Offset: 5}, group)), reset.Previewed)
			Contains(t, plan.Detail, "the group is running")
			Equal(t, "a note on state stores", strings.Contains(fmt.Sprint(plan.Notes), "state stores"), strings.HasPrefix(kind, "streams"))
			w.submit(plan, reset.Queued)
			for _, leave := range leaves {
				leave()
			}
			w.await(plan, reset.Applied)
			w.expectCommits(group, topic, "0:5 1:5 2:5")
		})
	}
}

// groupOn returns a new name for a group that a certain broker coordinates.
func groupOn(t *testing.T, c *Cluster, broker int32) (group string) {
	t.Helper()
	Eventually(t, "a name that the broker coordinates", func() bool {
		group = Name("group")
		return c.Admin.FindGroupCoordinators(t.Context(), group)[group].NodeID == broker
	})
	return group
}

func TestThawedCoordinatorIsNotBelieved(t *testing.T) {
	apache := OwnApache(t, Layout{Ports: []int{0, 0, 0}})
	c := Connect(t, apache.Brokers)
	topic, group := c.Topic(1, 0), groupOn(t, c, 2)
	c.Commit(group, topic, 1)
	query := offsets.Query{Groups: []string{group}, SkipWatermarks: true}
	clients := make([]*kafka.Client, 3) // one that started from each broker
	for i := range clients {
		clients[i] = kafka.NewClient(kafka.Config{Brokers: c.Brokers[i : i+1], Timeout: time.Minute})
		defer clients[i].Close()
		_, err := clients[i].Read(t.Context(), query)
		Check(t, err)
	}
	var reads sync.WaitGroup
	defer reads.Wait()
	Check(t, apache.Freeze(t.Context(), 2, func() {
		others := Connect(t, c.Brokers[:1])
		Eventually(t, "a new coordinator", func() bool {
			request := kmsg.FindCoordinatorRequest{CoordinatorKey: group, CoordinatorKeys: []string{group}}
			response, err := request.RequestWith(t.Context(), others.Client.SeedBrokers()[0])
			if err == nil && len(response.Coordinators) > 0 { // since Kafka 3.0
				response.NodeID = response.Coordinators[0].NodeID
			}
			return err == nil && response.NodeID > 0 && response.NodeID != 2
		})
		others.Commit(group, topic, 2)
		for i, client := range clients {
			reads.Go(func() {
				state, err := client.Read(t.Context(), query)
				if err != nil {
					t.Error(err)
				} else if g := state.Group(group); g.Err == nil && g.CommitOn(offsets.Partition{Topic: topic}).Value.Offset != 2 {
					t.Errorf("client %d took the old coordinator's commit for the latest", i)
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
	}))
}

// Not parallel: it kills a shared broker.
func TestBrokerDown(t *testing.T) {
	apache := SharedApache(t)
	w := newWorld(t, Connect(t, apache.Brokers))
	topic, replicated := w.placeTopic([]int32{1}, []int32{2}, []int32{3}), w.placeTopic([]int32{3, 1})
	w.Produce(topic, 3, 0, 10)
	w.Produce(replicated, 1, 0, 10)
	group := groupOn(t, w.Cluster, 3)
	w.Commit(group, topic, 4, 5, 6)
	w.Commit(group, replicated, 9)
	early := w.preview(request(reset.ToEarliest{}, group, topic))

	apache.Kill(3)
	defer func() { Check(t, apache.Revive(t.Context(), 3)) }()
	// For a moment, the new coordinator may answer without the last commit.
	w.viewed(group, func(g *overview.Group) bool {
		return g.Missed == nil && g.Unknown == 1 && g.Lag.Value == 6+5+1 &&
			strings.Contains(human.Error(w.svc.Groups().View().Topics[topic].Logs[2].Err), "no leader")
	})
	Contains(t, w.site().get(groupURL(group)), "≥ 12", "incomplete: lacks 1 partition", "the partition has no leader")

	Contains(t, w.submit(early, reset.Previewed).Detail, topic+"/2: the partition has no leader")
	w.expectCommits(group, topic, "0:4 1:5 2:6")
	w.submit(w.revise(early, reset.Options{SkipUnmovable: true}), reset.Applied)
	w.expectCommits(group, topic, "0:0 1:0 2:6")

	w.move(request(reset.ToOffset{Offset: 3}, group, replicated))
	Equal(t, "the first record from the new leader", JavaConsume(t, group, replicated, "classic", "sync", 1), Value(0, 3))
}
