package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// countRequests counts the requests of a kind that kfake gets from now on.
func countRequests(fake *kfake.Cluster, key kmsg.Key) *atomic.Int32 {
	var count atomic.Int32
	fake.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
		count.Add(1)
		return nil, nil, false
	})
	return &count
}

func TestLiveMoveOnTheCommandLine(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(3, 100), w.terminal()
		group := w.Group(topic, 50, 60)
		member := w.Member(group, topic)
		skip := []string{"reset", "--group", group, "--topic", topic + ":0", "--to-offset", "55"}
		m.fails(strings.Join(skip, " ")+" --execute", "the group is running", "add --live")
		m.fails(strings.Join(skip, " ")+" --execute --live --when-stopped", "can't be used together")

		m.run(append(skip, "--live")...)
		Contains(t, m.said, "removes 1 member", "On the 2 partitions that the plan does not move", "no commit on 1 of those",
			"a skipped record may still be processed", "does not catch a failed commit")
		w.Progress(member, topic, 0, 52) // after the preview
		Contains(t, squeezed(m.run(m.suggested()...)), topic+" 0 52 55 3 verified")
		Contains(t, m.said, "removed 1 member, and the group has 1 again", "plans watch")
		w.expectCommits(group, topic, "0:55 1:60")
		w.expectMembers(group, "member")
		undo := m.suggested()
		Contains(t, m.run("audit", "--group", group, "--json"), "plan.removing-members", "From "+group+": member on 127.0.0.1")

		w.Progress(member, topic, 0, 58)
		m.run(undo...)
		w.expectCommits(group, topic, "0:52 1:60")
	})
}

func TestLiveMoveOfSeveralGroupsAndItsUndo(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(2, 100)
		stopped, running, uncommitted, passed := w.Group(topic, 10, 10), w.Group(topic, 20, 20), w.Group(topic, 30), w.Group(topic, 35, 35)
		w.Member(running, topic)
		w.Member(uncommitted, topic)
		overtaker := w.Member(passed, topic)
		r := request(reset.ToOffset{Offset: 40}, stopped, topic)
		r.Groups = []string{stopped, running, uncommitted, passed}
		plan := w.preview(r)
		w.Progress(overtaker, topic, 0, 45)
		w.Progress(overtaker, topic, 1, 45)
		plan = w.moveLive(plan, reset.Partial)
		Equal(t, "the members that were removed", fmt.Sprint(plan.Removed), fmt.Sprint(map[string]int{running: 1, uncommitted: 1}))
		for _, group := range []string{stopped, running, uncommitted} {
			w.expectCommits(group, topic, "0:40 1:40")
		}
		w.expectCommits(passed, topic, "0:45 1:45")
		w.moveLive(w.undo(plan), reset.Applied)
		for group, want := range map[string]string{stopped: "0:10 1:10", running: "0:20 1:20", uncommitted: "0:30"} {
			w.expectCommits(group, topic, want)
		}
		w.nextRead()
		Equal(t, "events", w.events(running)+w.events(uncommitted), "")
	})
}

func TestLiveMoveGivesUpIfAMemberIsAlwaysBackFirst(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 100)
	group := w.Group(topic, 50)
	w.Member(group, topic)
	w.Fake.Fault(commitFault(kfake.Fault{Err: kerr.UnknownMemberID, Count: -1}))
	plan := w.moveLive(w.preview(request(reset.ToEarliest{}, group)), reset.Failed)
	Contains(t, plan.Detail, "Nothing was written to "+group, "a member was back before the commit", "8 attempts")
	w.expectRows(plan, "50>0 refused")
	w.expectCommits(group, topic, "0:50")

	leaves := countRequests(w.Fake, kmsg.LeaveGroup)
	Eventually(t, "the member alone", func() bool { return fmt.Sprint(w.members(group)) == "[member]" })
	w.reads(3)
	Equal(t, "removals since", leaves.Load(), 0)
}

// slowMember joins a group, and takes longer than a live move to notice that it was removed.
func (w *world) slowMember(group, topic string) *kgo.Client {
	w.t.Helper()
	member := w.NewClient(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.RangeBalancer()), kgo.HeartbeatInterval(40*time.Second))
	w.viewed(group, func(g *overview.Group) bool { return g.State == "Stable" })
	return member
}

// A client like aiokafka commits its old position, as if from outside the group, once it finds that it was removed.
func TestRemovedClientCannotCommitOverTheTarget(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 100)
	group := w.Group(topic, 80)
	slow := w.slowMember(group, topic)
	plan := w.submitLive(w.preview(request(reset.ToOffset{Offset: 20}, group)))
	Eventually(t, "the placeholder", func() bool {
		return w.Commits(group, topic) == "0:20" && fmt.Sprint(w.members(group)) == "[tidemark]"
	})
	err := w.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsList{{Topic: topic, At: 80, LeaderEpoch: -1}}.Offsets())
	Contains(t, fmt.Sprint(err), "UNKNOWN_MEMBER_ID")
	Equal(t, "the state while no member is back", w.reload(plan).State, reset.Applying)

	slow.Close()
	w.Member(group, topic)
	w.await(plan, reset.Applied)
	w.expectCommits(group, topic, "0:20")
	w.expectMembers(group, "member")
}

// So may a Java KIP-848 consumer, and the old offsets that are being stored would then not be the last.
func TestRemovedClientCannotCommitWhileTheOldOffsetsAreStored(t *testing.T) {
	SinceKafka(t, "4.0")
	w := apacheWorld(t)
	topic, kip848 := w.Topic(1, 100), []kgo.Opt{kgo.ServerSideBalancer()}
	group := w.Group(topic, 80)
	member := w.MemberWith(kip848, group, topic)
	plan := w.preview(request(reset.ToOffset{Offset: 20}, group))
	resume := w.pauseBeforeCommit(plan)
	member.Close()
	err := w.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsList{{Topic: topic, At: 81, LeaderEpoch: -1}}.Offsets())
	Contains(t, fmt.Sprint(err), "UNKNOWN_MEMBER_ID")

	resume()
	Eventually(t, "the commit", func() bool { return w.Commits(group, topic) == "0:20" })
	w.MemberWith(kip848, group, topic)
	w.expectRows(w.await(plan, reset.Applied), "80>20 verified")
}

func TestCommitOverTheTargetBeforeThePlaceholderJoinsIsSeen(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(2, 100)
	group := w.Group(topic, 80, 80)
	w.slowMember(group, topic)
	commits := countRequests(w.Fake, kmsg.OffsetCommit)
	w.Fake.ControlKey(int16(kmsg.JoinGroup), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.(*kmsg.JoinGroupRequest).InstanceID != nil && commits.Load() > 0 {
			w.Fake.DropControl()
			w.Fake.SleepControl(func() {
				_ = w.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsList{{Topic: topic, At: 85, LeaderEpoch: -1}}.Offsets())
			})
		}
		return nil, nil, false
	})
	plan := w.submitLive(w.preview(request(reset.ToOffset{Offset: 20}, group)))
	Eventually(t, "the read-back", func() bool { return w.moves(plan)[1].Result == reset.Verified })
	w.Member(group, topic)
	w.expectRows(w.await(plan, reset.Partial), "80>20 overwritten, 80>20 verified")
	Contains(t, w.moves(plan)[0].Cause, "a client committed 85 over the target")
}

func TestCrashInALiveMoveLeavesNoMemberBehind(t *testing.T) {
	t.Parallel()
	for name, afterCommit := range map[string]bool{"before the commit": false, "after it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := idleWorld(t, ConnectShared(t))
			topic := w.Topic(1, 100)
			group := w.Group(topic, 80)
			consumers := w.Consume("java-hung", group, topic, ConsumerOptions{BlockAt: map[int32]int64{0: 80}})
			Eventually(t, "the bad record", func() bool { return len(consumers.Offsets(0)) > 0 })
			plan := w.preview(request(reset.ToOffset{Offset: 90}, group))
			serve := Tidemark(t, "serve", "--brokers", w.Brokers[0], "--database-url", w.database)
			serve.Env = append(serve.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
			p := launch(t, serve)
			arrive, resume := w.blockOldOffsets()
			(&terminal{site: p.site, token: adminToken}).call("POST /plans/"+human.ID(plan.ID)+"/apply", `{"live":true}`, http.StatusOK)
			arrive()
			want, state := "[80 80 81]", reset.Failed
			if afterCommit {
				want, state = "[80 90 91]", reset.Applied
				resume()
				Eventually(t, "the placeholder", func() bool { return slices.Contains(w.members(group), "tidemark") })
			}
			_ = p.end(syscall.SIGKILL)
			resume()

			// No Tidemark runs while the consumer goes on.
			consumers.Unblock()
			Eventually(t, "the consumer to finish", func() bool { return w.Commits(group, topic) == "0:100" })
			Equal(t, "what it read", fmt.Sprint(consumers.Offsets(0)[:3]), want)
			Equal(t, "the members", len(w.members(group)), 1)
			Check(t, consumers.Err())

			w.start()
			Eventually(t, "the plan to end", func() bool { plan = w.reload(plan); return plan.State.Final() })
			if plan.State != reset.Unconfirmed { // which it is if the crash came before the answer was stored
				Equal(t, "the state after "+plan.Detail, plan.State, state)
			}
			Contains(t, plan.Detail, "interrupted")
			Contains(t, w.terminal().run("audit", "--group", group, "--json"), "From "+group+": consumer-"+group)
		})
	}
}

func TestLiveMoveIsRefusedBeforeAnythingIsTouched(t *testing.T) {
	t.Parallel()
	refused := func(t *testing.T, w *world, m *terminal, group, topic, cause string) {
		t.Helper()
		leaves, joins, before := countRequests(w.Fake, kmsg.LeaveGroup), countRequests(w.Fake, kmsg.JoinGroup), w.members(group)
		m.fails("reset --group "+group+" --topic "+topic+" --to-earliest --execute --live", cause)
		Equal(t, "requests to join and leave", leaves.Load()+joins.Load(), 0)
		w.expectMembers(group, before...)
	}
	running := func(w *world) (group, topic string) {
		topic = w.Topic(1, 100)
		group = w.Group(topic, 50)
		w.Member(group, topic)
		return group, topic
	}
	t.Run("an old broker", func(t *testing.T) {
		t.Parallel()
		versions := kversion.V2_4_0()
		versions.SetMaxKeyVersion(int16(kmsg.LeaveGroup), 2)
		w := newWorld(t, Fake(t, kfake.MaxVersions(versions)))
		group, topic := running(w)
		refused(t, w, w.terminal(), group, topic, "older than Kafka 2.4")
	})
	t.Run("no members", func(t *testing.T) {
		w := fakeWorld(t)
		topic := w.Topic(1, 1000)
		group, at := w.Group(topic, 1), int64(1)
		Eventually(t, "the commits to be noticed", func() bool {
			at++
			w.Commit(group, topic, at)
			w.nextRead()
			return w.group(group).Committing
		})
		refused(t, w, w.terminal(), group, topic, "no members to remove")
	})
	t.Run("a cluster that forbids it", func(t *testing.T) {
		w := fakeWorld(t)
		w.restart(func(c *cluster.Config) { c.NoLiveMoves = true })
		group, topic := running(w)
		m := w.terminal()
		refused(t, w, m, group, topic, "forbids live moves")
		lacks(t, m.get("/plans/1"), `value="live"`)
	})
	t.Run("another team's topic", func(t *testing.T) {
		w := fakeWorld(t)
		group, topic := running(w)
		other := w.Topic(1, 10)
		shared := w.Group(topic, 50)
		w.Commit(shared, other, 5)
		w.Member(shared, topic, other)
		m := w.terminal().invite("team", access.Grant{Role: access.Operator, Topics: access.Patterns{topic}})
		refused(t, w, m, shared, topic, "also read topics on which you lack the operator role")
		m.run("reset", "--group", group, "--topic", topic, "--to-earliest", "--execute", "--live")
	})
}

func TestLiveMoveNeedsItsOwnApproval(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	topic, admin := w.Topic(1, 100), w.terminal()
	group := w.Group(topic, 50)
	w.Member(group, topic)
	first, second := admin.invite("first", access.Grant{Role: access.Operator}), admin.invite("second", access.Grant{Role: access.Operator})
	asked := first.run("reset", "--group", group, "--all-topics", "--to-earliest", "--execute", "--when-stopped", "--no-wait", "--json")
	id := human.ID(decode[api.Plan](t, asked).ID)
	second.run("plans", "approve", id, "--no-wait")

	Equal(t, "the state", decode[api.Plan](t, first.run("plans", "apply", id, "--live", "--no-wait", "--json")).State, reset.Awaiting)
	w.expectCommits(group, topic, "0:50")
	Contains(t, second.get("/plans/"+id), "It is a live move", "removes 1 member", "without stopping")
	second.run("plans", "approve", id)
	w.expectCommits(group, topic, "0:0")
}

func TestQueuedPlanOffersToRemoveMembersThatLookDead(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 100)
	group := w.Group(topic, 100)
	static := w.NewClient(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.Balancers(kgo.RangeBalancer()), kgo.InstanceID("pod-0"), kgo.SessionTimeout(10*time.Minute))
	w.viewed(group, func(g *overview.Group) bool { return g.State == "Stable" })
	static.Close()
	plan := w.submit(w.preview(request(reset.ToOffset{Offset: 40}, group)), reset.Queued)
	s := w.site()
	lacks(t, s.get("/plans/"+human.ID(plan.ID)), "look dead")

	b := signedIn(t, s)
	b.Open(s.base + "/plans/" + human.ID(plan.ID))
	b.Await("These members look dead")
	Contains(t, b.Text(), "(instance pod-0)")
	b.Shoot("dead-members")
	b.Press("Remove them and apply")
	b.Await("gives them 15 s to come back")
	b.Shoot("applying-live")
	w.Member(group, topic)
	b.Await("1 partition: 1 verified")
	w.expectCommits(group, topic, "0:40")
}
