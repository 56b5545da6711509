package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// recorded waits until history has a read of the group that began after now, and returns that read's time.
func (w *world) recorded(group string) (at time.Time) {
	w.t.Helper()
	w.nextRead()
	read := w.svc.Groups().View().ReadAt
	Eventually(w.t, "the history of "+group, func() bool {
		g, err := w.svc.Groups().At(w.t.Context(), group, time.Now())
		if err == nil {
			at = g.ReadAt
		}
		return !at.Before(read)
	})
	return at
}

// events writes a group's events, oldest first, like "outside.rewind 60>0; outside.deleted 0>none".
// It leaves out first commits, by which most tests set a group up. The seeded test of __consumer_offsets checks those.
func (w *world) events(group string) string {
	w.t.Helper()
	entries, err := w.svc.AuditLog().List(w.t.Context(), store.AuditFilter{
		Group: group, Only: store.Events, Limit: 50,
	})
	Check(w.t, err)
	entries = slices.DeleteFunc(entries, func(e *audit.Entry) bool { return e.Action == "outside.first-commit" })
	texts := make([]string, len(entries))
	for i, entry := range entries {
		moves, _, err := w.svc.AuditLog().Moves(w.t.Context(), entry, store.RowFilter{})
		Check(w.t, err)
		texts[len(entries)-1-i] = entry.Action + " " + rows(moves)
	}
	return strings.Join(texts, "; ")
}

func (w *world) awaitEvents(group, want string) {
	w.t.Helper()
	Eventually(w.t, want, func() bool { return strings.Count(w.events(group), "outside.") >= strings.Count(want, "outside.") })
	Equal(w.t, "the events", w.events(group), want)
}

func (w *world) deleteGroup(group string) {
	w.t.Helper()
	deleted, err := w.Admin.DeleteGroup(w.t.Context(), group)
	Check(w.t, err)
	Check(w.t, deleted.Err)
}

// signedIn signs a browser in to a site.
func signedIn(t *testing.T, s *site) *Browser {
	t.Helper()
	b := NewBrowser(t, "UTC")
	b.Open(s.base + "/signin")
	b.Type("name", s.name)
	b.Type("password", password)
	b.Enter()
	return b
}

func TestOutsideRewindAndDeletedGroupAreRestoredInABrowser(t *testing.T) {
	w := apacheWorld(t)
	topic, s := w.Topic(2, 1200), w.site()
	group, b := w.Group(topic, 1000, 900), signedIn(t, s)
	before := w.recorded(group)
	KafkaTool(t, "--reset-offsets", "--group", group, "--all-topics", "--to-earliest", "--execute")
	after := time.Now()
	w.awaitEvents(group, "outside.rewind 1,000>0, 900>0")
	entries, err := w.svc.AuditLog().List(t.Context(), store.AuditFilter{Group: group, Limit: 1})
	Check(t, err)
	Equal(t, "its window overlaps the tool's run", entries[0].Since.Before(after) && entries[0].Time.After(before), true)

	b.Open(s.base + groupURL(group))
	Eventually(t, "the mark on the chart", func() bool {
		return b.Eval(`document.querySelector("#chart .mark a")?.title`) == "Rewound by 1,900 offsets"
	})
	b.Open(s.base + "/audit/" + human.ID(entries[0].ID))
	Contains(t, b.Text(), "by the broker's clock", "1,000", "−900")
	b.Shoot("event")
	b.Press("Put it back")
	b.Press("Apply now")
	w.expectCommits(group, topic, "0:1000 1:900")

	w.Commit(group, topic, 1000, 950)
	w.recorded(group)
	w.deleteGroup(group)
	w.awaitEvents(group, "outside.rewind 1,000>0, 900>0; outside.jump 900>950; outside.deleted 1,000>none, 950>none")
	Eventually(t, "history to have it too", func() bool { _, err := w.svc.Groups().Gone(t.Context(), group); return err == nil })
	b.Open(s.base + "/?q=" + group)
	b.Press(group)
	b.Await("Vanished")
	b.Shoot("vanished")
	b.Press("Restore")
	b.Press("Apply now")
	w.expectCommits(group, topic, "0:1000 1:950")

	// Zoom in by dragging, then click the chart's first point.
	w.recorded(group)
	b.Open(s.base + groupURL(group) + fmt.Sprintf("&from=%d", before.UnixMilli()-200))
	b.Drag("#chart .u-over", 0.001, 0.6)
	Contains(t, b.Eval("location.search"), "&to=")
	b.Drag("#chart .u-over", 0.002, 0.002)
	Contains(t, b.Text(), "Sample taken", "900", "+50")
	b.Shoot("moment")
	b.Press("Go back to these offsets")
	b.Press("Apply now")
	w.expectCommits(group, topic, "0:1000 1:900")
}

func TestAnyMomentByCommand(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(2, 100), w.terminal()
		group := w.Group(topic, 0, 20)
		var commits kadm.Offsets
		commits.Add(kadm.Offset{Topic: topic, At: 10, LeaderEpoch: 0, Metadata: "kept"})
		Check(t, w.Admin.CommitAllOffsets(t.Context(), group, commits))
		sampled := w.recorded(group)
		then := sampled.UTC().Format(time.RFC3339Nano)
		w.move(request(reset.ToLatest{}, group))
		w.recorded(group)

		g := decode[api.Group](t, m.run("groups", "describe", group, "--at", then, "--json"))
		Equal(t, "the group then", fmt.Sprint(
			*g.Partitions[0].Committed, *g.Partitions[1].LogEnd, *g.Lag, g.ReadAt.Equal(sampled),
		), "10 100 170 true")
		m.fails("groups describe "+group+" --at 2020-01-01", "History begins at")
		m.fails("groups describe "+group+" --at 2999-01-01", "in the future")
		m.fails("groups describe "+group+" --at=", "--at is empty")
		m.fails("reset --group biling --as-of "+then, "no offsets of a group named biling")
		snapshot := decode[api.Snapshot](t, m.run("snapshots", "take", "--group", group, "--at", then, "--json"))
		Contains(t, m.run("snapshots", "export", human.ID(snapshot.ID), "--format", "csv"), ",0,10\n", ",1,20\n")

		m.run("reset", "--group", group, "--topic", topic+":0", "--as-of", then, "--execute")
		Contains(t, m.said, "from the sample of")
		w.expectCommits(group, topic, "0:10 1:100")
		Equal(t, "the metadata", w.Fetched(group)[topic][0].Metadata, "kept")

		w.recorded(group)
		history := decode[api.History](t, m.run("groups", "history", group, "--since", then, "--json"))
		Equal(t, "the last lag and the marks", fmt.Sprint(*history.Points[len(history.Points)-1].Lag, len(history.Marks) >= 2), "90 true")
		m.fails("groups history biling", "no group named")

		w.deleteGroup(group)
		Eventually(t, "the group to be gone", func() bool { return strings.Contains(m.run("groups", "gone", "--search", group), group) })
		// The event may come from __consumer_offsets, which is followed apart from the timed read that has found the group gone.
		Eventually(t, "its event", func() bool { return len(m.entries("--group", group, "--events")) > 0 })
		m.run("plans", "put-back", human.ID(m.entries("--group", group, "--events")[0].ID), "--execute")
		w.expectCommits(group, topic, "0:10 1:100")
		ours, _ := w.lastEntry()
		m.fails("plans put-back "+human.ID(ours.ID), "cannot be put back")
	})
}

func TestProgressOurMovesAndRestartsAreNoEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 100)
		group := w.Group(topic, 10)
		member := w.Member(group, topic)
		w.recorded(group)
		w.Progress(member, topic, 0, 30)
		member.Close()
		w.viewed(group, func(g *overview.Group) bool { return !g.HasMembers() })
		plan := w.preview(request(reset.ToEarliest{}, group))
		Contains(t, strings.Join(plan.Notes, " "), "a move does not restart that clock")
		w.submit(w.undo(w.submit(plan, reset.Applied)), reset.Applied)
		w.move(request(reset.ShiftBy{Offsets: -5}, group))
		w.recorded(group)
		expires := w.viewed(group, func(g *overview.Group) bool { return !g.Expires.IsZero() }).Expires
		Equal(t, "the days until it expires", time.Until(expires).Round(time.Hour), 7*24*time.Hour)

		w.stop()
		w.Commit(group, topic, 60)
		w.start()
		w.recorded(group)
		whileDown := "" // to timed reads it is progress
		if w.Fake == nil {
			w.followsLog()
			whileDown = "outside.overwritten 25>60; "
		}
		Equal(t, "the events", w.events(group), strings.TrimSuffix(whileDown, "; "))
		remembered := w.viewed(group, func(g *overview.Group) bool { return !g.Expires.IsZero() }).Expires
		Equal(t, "the expiry after a restart", remembered.Sub(expires).Abs() < 2*time.Second, true)

		w.stop()
		w.Commit(group, topic, 3)
		w.start()
		w.awaitEvents(group, whileDown+"outside.rewind 60>3")
	})
}

func TestEventsOfLogsAndOverwrittenMoves(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 100)
		group := w.Group(topic, 80)
		w.recorded(group)
		w.move(request(reset.ToOffset{Offset: 10}, group))
		w.Commit(group, topic, 81)
		want := "outside.overwritten 10>81"
		w.awaitEvents(group, want)
		w.Trim(topic, 0, 90)
		want += "; outside.lost 81>90"
		w.awaitEvents(group, want)
		w.DeleteTopic(topic)
		w.awaitEvents(group, want+"; outside.topic-deleted 81>none")
		w.CreateTopic(topic, 1, 1, nil)
		s := w.site()
		Eventually(t, "the new topic", func() bool {
			return strings.Contains(s.get("/audit?only=events"), "Topic "+topic+" was re-created")
		})
	})
}

func TestLostPermissionIsNoEvent(t *testing.T) {
	w := newWorld(t, Connect(t, SharedApache(t).Brokers)) // not in parallel, since the others read all groups
	topic := w.Topic(1, 10)
	hidden, onHidden := w.Group(w.Topic(1, 10), 4), w.Group(topic, 5)
	w.recorded(hidden)
	denial := kadm.NewACLs().Deny("User:ANONYMOUS").DenyHosts("*").Groups(hidden).Topics(topic).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll)
	_, err := w.Admin.CreateACLs(t.Context(), denial)
	Check(t, err)
	w.viewed(hidden, func(g *overview.Group) bool { return g.Missed != nil })
	w.viewed(onHidden, func(g *overview.Group) bool { return len(g.Positions) == 0 })
	w.recorded(w.Group(w.Topic(1, 1), 1))
	_, err = w.Admin.DeleteACLs(t.Context(), denial)
	Check(t, err)
	w.viewed(hidden, (*overview.Group).Complete)
	w.viewed(onHidden, func(g *overview.Group) bool { return len(g.Positions) == 1 })
	w.recorded(onHidden)
	Equal(t, "the events", w.events(hidden)+w.events(onHidden), "")
}

func TestListDatesLagThatIsOlderThanItsHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.stop()
		topic := Name("topic")
		w.CreateTopic(topic, 1, 1, map[string]*string{"retention.ms": new("86400000")})
		w.Produce(topic, 1, 0, 3600)
		group := w.Group(topic, 1234)
		w.start()
		g := w.viewed(group, func(g *overview.Group) bool { return g.Age.Known && g.Headroom.Known })
		want := g.ReadAt.Sub(w.TimeOf(1234))
		Equal(t, fmt.Sprintf("%s is an estimate within 1%% of %s", g.Age.Value, want), g.Estimated &&
			(g.Age.Value-want).Abs() < want/100, true)
		Equal(t, "the headroom", g.Headroom.Value, 24*time.Hour-g.Age.Value)
		exact := w.group(group)
		Equal(t, "the age on its page", exact.Age.Value, exact.ReadAt.Sub(w.TimeOf(1234)))
	})
}

func TestMarkersAndOpenTransactionsOnARealLog(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 0)
		producer := w.NewClient(kgo.TransactionalID(Name("producer")))
		send := func() {
			Check(t, producer.BeginTransaction())
			Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("v")}).FirstErr())
		}
		send()
		Check(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
		group := w.Group(topic, 1)
		w.Member(group, topic)
		g := w.viewed(group, func(g *overview.Group) bool { return g.Lag.Value == 1 && g.Status == health.CaughtUp })
		Equal(t, "the age", g.Age, offsets.Some[time.Duration](0))
		send()
		w.viewed(group, func(g *overview.Group) bool {
			return g.Status == health.KeepingUp && strings.Contains(g.Reason, "transaction that is open")
		})
		Check(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
		w.viewed(group, func(g *overview.Group) bool { return g.Lag.Value == 3 && g.Status == health.CaughtUp })
	})
}

func TestScheduledSnapshotsExpireAndNamedOnesStay(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	group := w.Group(topic, 4)
	m.run("snapshots", "take", "--name", "mine")
	w.stop()
	w.config.Schedule = snapshot.Schedule{Every: 500 * time.Millisecond, Keep: time.Second}
	w.start()
	var scheduled []api.Snapshot
	Eventually(t, "the first scheduled snapshots to expire", func() bool {
		scheduled = decode[[]api.Snapshot](t, m.run("snapshots", "list", "--scheduled", "--json"))
		return len(scheduled) > 0 && scheduled[len(scheduled)-1].ID > 3
	})
	Equal(t, "what it holds", scheduled[0].Total, 1)
	named := decode[[]api.Snapshot](t, m.run("snapshots", "list", "--group", group, "--json"))
	Equal(t, "the named ones", len(named) == 1 && named[0].Name == "mine", true)
	Contains(t, m.do(http.MethodGet, "/snapshots?scheduled=1", "", nil, http.StatusOK), "All groups at")
}
