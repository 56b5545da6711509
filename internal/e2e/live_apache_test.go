package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/pace"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// defaultWorld is a Tidemark in front of a broker with Kafka's default timings for groups.
func defaultWorld(t *testing.T) *world {
	t.Helper()
	return newWorld(t, Connect(t, DefaultApache(t).Brokers))
}

// in returns the same world for a subtest.
func (w *world) in(t *testing.T) *world {
	t.Helper()
	sub := *w
	sub.t, sub.Cluster = t, Connect(t, w.Brokers)
	return &sub
}

// keepProducing writes a record to each partition every so often, until the function that it returns is called.
func (w *world) keepProducing(topic string, partitions int32, every time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var producing sync.WaitGroup
	producing.Go(func() {
		for pace.Sleep(ctx, every) {
			for p := range partitions {
				w.Client.Produce(context.WithoutCancel(ctx), &kgo.Record{Topic: topic, Partition: p, Value: []byte("more")}, nil)
			}
		}
	})
	stop = func() { cancel(); producing.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// awaitCommits waits until a group is stable with some members, and has committed at least an offset on some partitions.
func (w *world) awaitCommits(group string, members, partitions int, atLeast int64) {
	w.t.Helper()
	Eventually(w.t, "the commits of "+group, func() bool {
		commits := w.Fetched(group).Sorted()
		for _, commit := range commits {
			if commit.At < atLeast {
				return false
			}
		}
		g := w.svc.Groups().View().Group(group)
		return len(commits) == partitions && g != nil && g.State == "Stable" && len(g.Members) == members
	})
}

// expectReadFrom waits for the consumers to read a plan's row again, and checks that they do so from its target, with no gap.
func expectReadFrom(t *testing.T, consumers *Consumers, plan *reset.Plan, m *reset.Move, alreadyRead int) {
	t.Helper()
	target, old := m.To.Value.Offset, m.From.Value.Offset
	var before, replay []int64
	Eventually(t, fmt.Sprint("the replay of partition ", m.ID), func() bool {
		since := consumers.Offsets(m.ID)[alreadyRead:]
		if i := slices.Index(since, target); i >= 0 {
			before, replay = since[:i], since[i:]
		}
		return slices.Contains(replay, old-1) || consumers.Err() != nil
	})
	Check(t, consumers.Err())
	Equal(t, "the lowest offset read since", slices.Min(slices.Concat(before, replay)), target)
	for offset := target; offset < old; offset++ {
		Equal(t, fmt.Sprint("offset ", offset, " is read again"), slices.Contains(replay, offset), true)
	}
	// After an attempt that a member won, the consumers rightly go back to their last commits first.
	if strings.Contains(plan.Detail, " attempts") {
		t.Log(plan.Detail)
		return
	}
	Equal(t, fmt.Sprint("they went back nowhere else, in ", before), slices.IsSorted(before), true)
}

func TestLiveMoveOfEachClient(t *testing.T) {
	t.Parallel()
	clients, shared := Clients(), defaultWorld(t)
	if os.Getenv("TIDEMARK_MORE_CLIENTS") != "" {
		clients = append(clients, MoreClients()...)
	}
	// They mostly wait, so they take one of the test run's slots between them.
	var all sync.WaitGroup
	for _, client := range clients {
		all.Go(func() { t.Run(client, func(t *testing.T) { rewindAndUndoLive(t, shared.in(t), client) }) })
	}
	all.Wait()
}

func rewindAndUndoLive(t *testing.T, w *world, client string) {
	topic, group := w.Topic(2, 100), Name("connect-"+client)
	consumers := w.Consume(client, group, topic, ConsumerOptions{Members: 2})
	w.keepProducing(topic, 2, 200*time.Millisecond)
	w.awaitCommits(group, 2, 2, 100)

	read := []int{len(consumers.Offsets(0)), len(consumers.Offsets(1))}
	plan := w.moveLive(w.preview(request(reset.ToOffset{Offset: 40}, group, topic)), reset.Applied)
	Check(t, consumers.Err())
	Contains(t, plan.Detail, "removed 2 members, and the group has 2 again")
	for p, count := range read {
		expectReadFrom(t, consumers, plan, &w.moves(plan)[p], count)
	}
	Equal(t, "the follow-up", w.awaitFollowUp(plan).Outcome(), reset.FollowUpDone)

	// The group is past its old offsets again, so the undo is a rewind too.
	old := w.moves(plan)
	w.awaitCommits(group, 2, 2, max(old[0].From.Value.Offset, old[1].From.Value.Offset)+5)
	read = []int{len(consumers.Offsets(0)), len(consumers.Offsets(1))}
	undo := w.moveLive(w.revise(w.undo(plan), reset.Options{IncludeMoved: true}), reset.Applied)
	for p, count := range read {
		m := &w.moves(undo)[p]
		Equal(t, "the undo's target", m.To, old[p].From)
		expectReadFrom(t, consumers, undo, m, count)
	}
	Check(t, consumers.Err())
}

// commitsBefore reads __consumer_offsets, and returns the commit that a group had on each partition when it was moved to a target.
func (w *world) commitsBefore(group string, target int64, partitions int) map[int32]int64 {
	w.t.Helper()
	latest, before := map[int32]int64{}, map[int32]int64{}
	for commit := range w.CommitLog().Of(group) {
		if _, found := before[commit.Partition]; !found && commit.Offset == target && latest[commit.Partition] > target {
			before[commit.Partition] = latest[commit.Partition]
		}
		if latest[commit.Partition] = commit.Offset; len(before) == partitions {
			break
		}
	}
	return before
}

// It is not parallel, since its consumers take all of a small machine.
func TestLiveMoveOfAGroupThatCommitsAfterEveryPoll(t *testing.T) {
	kip848 := 10
	if os.Getenv("TIDEMARK_MORE_CLIENTS") != "" {
		kip848 = 200 // which take a minute
	}
	for _, c := range []struct {
		client  string
		members int
		every   time.Duration
	}{
		{"java-sync", 1, time.Millisecond},
		{"java-sync", 200, 200 * time.Millisecond},
		{"java-kip848-sync", kip848, 200 * time.Millisecond},
	} {
		if !slices.Contains(Clients(), c.client) {
			continue
		}
		t.Run(fmt.Sprint(c.members, " of ", c.client), func(t *testing.T) {
			w := defaultWorld(t)
			topic, group := w.Topic(int32(c.members), 20), Name("busy")
			consumers := w.Consume(c.client, group, topic, ConsumerOptions{Members: c.members})
			w.awaitCommits(group, c.members, c.members, 20)
			stop := w.keepProducing(topic, int32(c.members), c.every)
			w.awaitCommits(group, c.members, c.members, 25)

			read := make([]int, c.members)
			for p := range read {
				read[p] = len(consumers.Offsets(int32(p)))
			}
			plan := w.preview(request(reset.ToOffset{Offset: 7}, group, topic))
			warned := strings.Contains(fmt.Sprint(plan.Disruption.Effects(&plan.Summary)), "no rebalance listener")
			Equal(t, "the preview warns of KIP-848's race", warned, c.client == "java-kip848-sync")
			if c.client == "java-kip848-sync" { // they take a while to settle again, and a second removal must wait for that
				resume := w.pauseBeforeCommit(plan)
				Eventually(t, "a member to be back first", func() bool {
					described, err := w.Admin.DescribeConsumerGroups(t.Context(), group)
					return err == nil && len(described[group].Members) > 0
				})
				resume()
			} else {
				w.submitLive(plan)
			}
			everySecond(t, "the plan to end", func() bool { return w.reload(plan).State.Final() })
			plan = w.await(plan, reset.Applied)
			t.Log(plan.Detail)
			stop()
			last := w.commitsBefore(group, 7, c.members)
			for _, m := range w.moves(plan) {
				Equal(t, "the old offset stored for "+m.String(), m.From.Value.Offset, last[m.ID])
				Eventually(t, "the replay", func() bool { return slices.Contains(consumers.Offsets(m.ID)[read[m.ID]:], 7) })
				Equal(t, "the lowest offset read since", slices.Min(consumers.Offsets(m.ID)[read[m.ID]:]), 7)
			}
			Check(t, consumers.Err())
		})
	}
}

func TestLiveMovePastABadRecord(t *testing.T) {
	t.Parallel()
	shared := defaultWorld(t)
	var all sync.WaitGroup
	for _, client := range []string{"java-sync", "java-hung"} {
		all.Go(func() { t.Run(client, func(t *testing.T) { skipLive(t, shared.in(t), client) }) })
	}
	all.Wait()
}

func skipLive(t *testing.T, w *world, client string) {
	topic, group := w.Topic(1, 100), Name("blocked")
	consumers := w.Consume(client, group, topic, ConsumerOptions{BlockAt: map[int32]int64{0: 60}})
	w.awaitCommits(group, 1, 1, 60)
	skip := request(reset.SkipRecord{Offset: 60}, group)
	skip.Committed, skip.Topics = false, []reset.TopicChoice{{Topic: topic, Partitions: []int32{0}}}
	plan := w.moveLive(w.preview(skip), reset.Applied)
	w.expectRows(plan, "60>61 verified")

	if client == "java-hung" { // no move brings back a thread that never polls, and the plan must not say that it has
		Contains(t, plan.Detail, "0 came back within 15 s")
		w.expectMembers(group)
		Equal(t, "the follow-up", w.followUp(plan).Outcome(), reset.Following)
		consumers.Unblock()
	}
	Equal(t, "the follow-up", w.awaitFollowUp(plan).Outcome(), reset.FollowUpDone)
	Eventually(t, "the rest", func() bool { return w.Commits(group, topic) == "0:100" })
	Equal(t, "the offsets around the bad record", fmt.Sprint(consumers.Offsets(0)[59:63]), "[59 60 61 62]")
	Check(t, consumers.Err())
}

// It is not parallel, since it kills a shared broker.
func TestLiveMoveWhoseCoordinatorDiesBeforeTheCommit(t *testing.T) {
	kafka := SharedApache(t)
	w := newWorld(t, Connect(t, kafka.Brokers))
	topic := Name("topic")
	w.CreateTopic(topic, 2, 3, nil)
	w.Produce(topic, 2, 0, 100)
	var group string
	var coordinator int32
	for coordinator < 2 { // the first is the controller too
		group = Name("group")
		coordinator = w.Admin.FindGroupCoordinators(t.Context(), group)[group].NodeID
	}
	// These brokers do not delay a rebalance, so the replay could be over before the read-back, which would then prove nothing.
	w.Commit(group, topic, 100, 100)
	consumers := w.Consume("java-sync", group, topic, ConsumerOptions{Members: 2, BlockAt: map[int32]int64{0: 40, 1: 40}})
	w.awaitCommits(group, 2, 2, 100)

	plan := w.preview(request(reset.ToOffset{Offset: 40}, group, topic))
	resume := w.pauseBeforeCommit(plan)
	kafka.Kill(coordinator)
	defer func() { Check(t, kafka.Revive(t.Context(), coordinator)) }()
	resume()

	plan = w.await(plan, reset.Applied)
	w.expectRows(plan, "100>40 verified, 100>40 verified")
	consumers.Unblock()
	for _, m := range w.moves(plan) {
		expectReadFrom(t, consumers, plan, &m, 0)
	}
}

func TestLiveMoveIsRefusedWhereKafkaRemovesNoMember(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic := w.Topic(1, 10)
	for kind, cause := range map[string]string{"streams-streams": "remove the members of a streams group", "share": "a share group"} {
		group := Name("group")
		JavaMember(t, group, topic, kind)
		member := w.awaitHiddenMember(group, kind)

		leave := kmsg.NewPtrLeaveGroupRequest()
		leave.Group, leave.Members = group, []kmsg.LeaveGroupRequestMember{{MemberID: member}}
		answer, err := leave.RequestWith(t.Context(), w.Client)
		Check(t, err)
		Equal(t, "Kafka refuses a LeaveGroup", answer.ErrorCode != 0 || answer.Members[0].ErrorCode != 0, true)

		_, err = w.terminal().try("reset", "--group", group, "--topic", topic, "--to-earliest", "--execute", "--live")
		Contains(t, fmt.Sprint(err), cause)
		Equal(t, "the member", w.awaitHiddenMember(group, kind), member)
		w = newWorld(t, w.Cluster)
	}
}

// awaitHiddenMember returns the id of the one member of a streams or share group.
func (w *world) awaitHiddenMember(group, kind string) (id string) {
	w.t.Helper()
	Eventually(w.t, "a member of "+group, func() bool {
		if strings.HasPrefix(kind, "streams") {
			request := kmsg.StreamsGroupDescribeRequest{Groups: []string{group}}
			if answer, err := request.RequestWith(w.t.Context(), w.Client); err == nil && len(answer.Groups[0].Members) > 0 {
				id = answer.Groups[0].Members[0].MemberID
			}
		} else {
			request := kmsg.ShareGroupDescribeRequest{GroupIDs: []string{group}}
			if answer, err := request.RequestWith(w.t.Context(), w.Client); err == nil && len(answer.Groups[0].Members) > 0 {
				id = answer.Groups[0].Members[0].MemberID
			}
		}
		return id != ""
	})
	return id
}

// Until its listener has run, a fenced consumer commits with no epoch, which an empty group accepts. About one move in four meets that.
func TestLiveMoveOutlastsTheLastCommitOfAFencedConsumer(t *testing.T) {
	t.Parallel()
	if KafkaBefore("4.0") {
		t.Skip("KIP-848 came with Kafka 4.0")
	}
	shared := defaultWorld(t)
	var all sync.WaitGroup
	for i := range 6 {
		all.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				w := shared.in(t)
				topic, group := w.Topic(2, 100), Name("fenced")
				consumers := w.Consume("java-kip848-sync", group, topic, ConsumerOptions{Members: 2})
				w.awaitCommits(group, 2, 2, 100)
				read := []int{len(consumers.Offsets(0)), len(consumers.Offsets(1))}
				plan := w.moveLive(w.preview(request(reset.ToOffset{Offset: 7}, group, topic)), reset.Applied)
				for p, count := range read {
					expectReadFrom(t, consumers, plan, &w.moves(plan)[p], count)
				}
			})
		})
	}
	all.Wait()
}
