package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// stoppedGroup makes a group whose member has committed on partitions 0, 1 and so on, and left.
func (w *world) stoppedGroup(topic string, at ...int64) string {
	w.t.Helper()
	group := Name("group")
	member := w.Member(group, topic)
	for p, offset := range at {
		w.Progress(member, topic, int32(p), offset)
	}
	member.Close()
	return group
}

func TestFirstStartMakesNoEventOfOldRecords(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Connect(t, SharedApache(t).Brokers))
	topic := w.Topic(1, 100)
	group := w.stoppedGroup(topic, 50)
	w.Commit(group, topic, 10)
	w.start()
	w.followsLog()
	w.Commit(group, topic, 20)
	w.awaitEvents(group, "outside.jump 10>20")
}

func TestEventSaysWhereItCameFromToThoseWhoMaySeeIt(t *testing.T) {
	w := apacheWorld(t)
	topic, group, m := w.Topic(1, 100), Name("group"), w.terminal()
	w.followsLog()
	member := w.Member(group, topic)
	for _, at := range []int64{50, 5, 60} {
		w.Progress(member, topic, 0, at)
	}
	w.awaitEvents(group, "outside.rewind 50>5")
	entry := decode[[]api.Entry](t, m.run("audit", "--group", group, "--events", "--json"))[0]
	Equal(t, "the entry", fmt.Sprint(entry.Basis, " ", entry.Origin), "consumer-offsets member")
	b := signedIn(t, m.site)
	b.Open(m.base + "/audit/" + human.ID(entry.ID))
	Contains(t, b.Text(), "by the broker's clock", "__consumer_offsets", "It came from the group's member, member on 127.0.0.1")
	b.Shoot("logged-event")

	other := m.invite("other", access.Grant{Role: access.Viewer, Groups: access.Patterns{"theirs"}})
	lacks(t, other.run("audit", "--json"), group)
	other.call("GET /group/history?name="+group, "", http.StatusForbidden)
	Eventually(t, "the view", func() bool { return w.svc.Groups().View().CommitLog.Followed() })
	Contains(t, other.get("/"), "are read from <code>__consumer_offsets</code>")
	Equal(t, "the basis", decode[[]api.Cluster](t, m.run("clusters", "--json"))[0].Events.Basis, audit.CommitLog)
}

func TestMoveWhileTidemarkWasDownMakesAWaitingPlanStale(t *testing.T) {
	w := apacheWorld(t)
	topic, group := w.Topic(1, 100), Name("group")
	member := w.Member(group, topic)
	w.Progress(member, topic, 0, 50)
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Queued)
	w.followsLog()
	w.stop()
	member.Close()
	w.Commit(group, topic, 70) // which two reads would take for progress
	w.start()
	Contains(t, w.await(plan, reset.Stale).Detail, "Something else moved")
	w.expectCommits(group, topic, "0:70")
	w.awaitEvents(group, "outside.jump 50>70")
}

func TestTransactionalCommitCountsAtItsMarkerThroughARestart(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(2, 100)
	w.followsLog()
	group := w.stoppedGroup(topic, 50, 50)
	txn := w.transactor(group)
	txn.send(topic, map[int32]int64{0: 10, 1: 10})
	w.commitAs(nil, group, topic, map[int32]int64{1: 70}, -1) // which beats the open one
	w.awaitEvents(group, "outside.jump 50>70")
	w.stop()
	w.start()
	w.followsLog()
	txn.end(true)
	w.expectCommits(group, topic, "0:10 1:70")
	w.awaitEvents(group, "outside.jump 50>70; outside.rewind 50>10")
}

func TestWhatTheLogTellsOfAGroup(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 100), w.terminal()
	w.followsLog()
	protocols := [][]kgo.Opt{nil}
	if !KafkaBefore("4.0") {
		protocols = append(protocols, []kgo.Opt{kgo.ServerSideBalancer()})
	}
	for _, protocol := range protocols {
		group := Name("group")
		member, began := w.MemberWith(protocol, group, topic), time.Now().Truncate(time.Millisecond)
		w.Progress(member, topic, 0, 50)
		committed := time.Now()
		w.reads(2)
		member.Close()
		left := time.Now()

		var g api.Group
		Eventually(t, "the exact expiry", func() bool {
			g = decode[api.Group](t, m.run("groups", "describe", group, "--json"))
			return g.ExpiresExactly && g.Partitions[0].CommittedAt != nil
		})
		within := func(at, from, to time.Time) bool { return !at.Before(from) && !at.After(to) }
		Equal(t, "the commit's time is right", within(*g.Partitions[0].CommittedAt, began, committed), true)
		clock := g.ExpiresAt.Add(-7 * 24 * time.Hour)
		Equal(t, "a classic group's clock starts when it empties", within(clock, committed, left), protocol == nil)
		Equal(t, "and another's at its commit", within(clock, began, committed), protocol != nil)

		var timeline []string
		for _, r := range decode[api.History](t, m.run("groups", "history", group, "--json")).Rebalances {
			if r.Joined+r.Left > 0 {
				timeline = append(timeline, r.Detail)
			}
		}
		Equal(t, "the timeline", strings.Join(timeline, " "),
			"member on 127.0.0.1 joined. 1 member now. member on 127.0.0.1 left. 0 members now.")
	}
}

func TestGroupThatKeepsRebalancingIsWarnedOf(t *testing.T) {
	w := apacheWorld(t)
	topic, group, s := w.Topic(2, 100), Name("group"), w.site()
	w.followsLog()
	w.Progress(w.Member(group, topic), topic, 0, 10)
	lacks(t, s.get(groupURL(group)), "keeps rebalancing")
	Eventually(t, "the warning", func() bool {
		w.Member(group, topic).Close()
		w.reads(2)
		return strings.Contains(s.get(groupURL(group)), "keeps rebalancing")
	})
	b := signedIn(t, s)
	b.Open(s.base + groupURL(group) + fmt.Sprintf("&from=%d", time.Now().Add(-20*time.Second).UnixMilli()))
	b.Await("rebalanced.")
	Contains(t, b.Eval(`document.querySelector("#chart .rebalance.bad").title`), "member on 127.0.0.1 left. 1 member now.")
	b.Shoot("rebalancing")

	link := decode[api.Share](t, s.terminal().run("share", "--group", group, "--json"))
	lacks(t, visit(t, link.URL).get("/chart?name="+group), "127.0.0.1")
}

func TestStreamsProtocolMembersAreKnownToTheLog(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic, group, m := w.Topic(1, 10), Name("streams"), w.terminal()
	w.followsLog()
	leave := JavaMember(t, group, topic, "streams-streams")
	Eventually(t, "its commit", func() bool { return w.Commits(group, topic) == "0:10" })
	leave()
	w.viewed(group, func(g *overview.Group) bool { return !g.HasMembers() })
	w.Commit(group, topic, 3)
	w.awaitEvents(group, "outside.rewind 10>3")
	w.recorded(group)
	Contains(t, m.run("groups", "history", group, "--json"), "-consumer on 127.0.0.1 joined", " left. 0 members now")
	Equal(t, "unknown records", w.svc.Groups().View().CommitLog.Unknown, 0)
}

func TestPlansFirstCommitIsTheVeryFirst(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 100)
	w.followsLog()
	group := w.stoppedGroup(topic, 80)
	plan := w.move(request(reset.ToOffset{Offset: 20}, group))
	member := w.Member(group, topic)
	for _, at := range []int64{21, 50, 90} {
		w.Progress(member, topic, 0, at)
	}
	member.Close()
	Equal(t, "the follow-up", w.awaitFollowUp(plan).Outcome(), reset.FollowUpDone)
	w.followsLog()
	first := w.followUp(plan).Groups[0].Partitions[0].First
	Equal(t, "the first commit", fmt.Sprint(first.Offset, first.Exact), "21 true")
	Equal(t, "events", w.events(group), "")
}

// It has a broker of its own, whose log it compacts, denies, and lets expire.
func TestLogThatIsCompactedOrDenied(t *testing.T) {
	t.Parallel()
	kafka := OwnApache(t, Layout{Ports: []int{0}, Settings: "offsets.topic.num.partitions=1\n" +
		"offsets.retention.minutes=1\noffsets.retention.check.interval.ms=500\n"})
	w := newWorld(t, Connect(t, kafka.Brokers))
	topic, m := w.Topic(1, 100), w.terminal()
	w.followsLog()
	expiring, rewound, consumed := w.stoppedGroup(topic, 5), w.stoppedGroup(topic, 50), w.stoppedGroup(topic, 50)
	w.recorded(consumed)
	w.followsLog()

	w.stop()
	w.Commit(rewound, topic, 30)
	w.Commit(rewound, topic, 20)
	member := w.Member(consumed, topic)
	w.Progress(member, topic, 0, 60)
	member.Close()
	w.compactLog(kafka, topic)
	w.start()
	w.awaitEvents(rewound, "outside.rewind 50>20")
	w.followsLog()
	Equal(t, "events of a group that only went on", w.events(consumed), "")
	Equal(t, "notices of compaction", strings.Count(m.run("audit", "--events"), "outside.compacted"), 1)

	allow := w.denyLog()
	w.awaitDenial()
	w.recorded(rewound)
	w.Commit(rewound, topic, 10)
	w.awaitEvents(rewound, "outside.rewind 50>20; outside.rewind 20>10")
	allow()
	w.followsLog()
	w.Commit(rewound, topic, 8)
	w.awaitEvents(rewound, "outside.rewind 50>20; outside.rewind 20>10; outside.rewind 10>8")
	var bases []audit.Basis
	for _, entry := range decode[[]api.Entry](t, m.run("audit", "--group", rewound, "--events", "--json")) {
		bases = append(bases, entry.Basis)
	}
	Equal(t, "their bases", fmt.Sprint(bases), "[consumer-offsets timed-reads consumer-offsets]")

	expires := w.viewed(expiring, func(g *overview.Group) bool { return g.ExpiresExactly }).Expires
	w.awaitEvents(expiring, "outside.expired 5>none")
	late := decode[[]api.Entry](t, m.run("audit", "--group", expiring, "--events", "--json"))[0].Time.Sub(expires)
	Equal(t, fmt.Sprint("Kafka deleted them at its next sweep, ", late, " after the time shown"), late >= 0 && late < 5*time.Second, true)
}

// compactLog has a broker compact all that __consumer_offsets holds.
func (w *world) compactLog(kafka *Apache, topic string) {
	w.t.Helper()
	first := kafka.Segments(1, commitlog.Topic, 0)[0]
	before, err := os.Stat(first)
	Check(w.t, err)
	_, err = w.Admin.AlterTopicConfigs(w.t.Context(), []kadm.AlterConfig{
		{Name: "segment.ms", Value: new("100")}, {Name: "min.cleanable.dirty.ratio", Value: new("0.001")},
	}, commitlog.Topic)
	Check(w.t, err)
	filler := Name("filler")
	Eventually(w.t, "compaction", func() bool {
		w.Commit(filler, topic, 1) // which rolls the segment
		now, err := os.Stat(first)
		return err == nil && !os.SameFile(before, now)
	})
	_, err = w.Admin.AlterTopicConfigs(w.t.Context(), []kadm.AlterConfig{{Op: kadm.DeleteConfig, Name: "segment.ms"}}, commitlog.Topic)
	Check(w.t, err)
}
