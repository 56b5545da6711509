package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

const deadGroups = 300

// graveyard is a broker with the groups dead-000 to dead-299, and dead-but-running, on the topic orders.
// Nobody reads the topics archive and scratch. It is no shared one, since other tests would find its groups in their lists.
type graveyard struct {
	*world
	commits map[string]string // of each dead group, with metadata and leader epochs
}

func newGraveyard(t *testing.T) *graveyard {
	t.Helper()
	y := &graveyard{world: idleWorld(t, Connect(t, OwnApache(t, Layout{Ports: []int{0}}).Brokers)), commits: map[string]string{}}
	for topic, records := range map[string]int{"orders": 1000, "archive": 500, "scratch": 1} {
		y.CreateTopic(topic, 2, 1, nil)
		y.Produce(topic, 2, 0, records)
	}
	y.Trim("orders", 0, 100) // so that a third of the groups are below the log start
	y.Progress(y.Member("dead-but-running", "orders"), "orders", 0, 1000)
	var seeding errgroup.Group
	seeding.SetLimit(16)
	for n := range deadGroups {
		seeding.Go(func() error {
			return y.Admin.CommitAllOffsets(t.Context(), fmt.Sprintf("dead-%03d", n), kadm.OffsetsList{
				{Topic: "orders", Partition: 0, At: int64(n), LeaderEpoch: 0, Metadata: fmt.Sprint("checkpoint ", n)},
				{Topic: "orders", Partition: 1, At: int64(4 * n), LeaderEpoch: -1, Metadata: "é\x00"}, // some past the log end
			}.Offsets())
		})
	}
	Check(t, seeding.Wait())
	y.commits = y.deadCommits()
	Equal(t, "dead groups", len(y.commits), deadGroups)
	y.start()
	y.followsLog()
	y.recorded("dead-299")
	return y
}

// deadCommits asks the broker for its dead groups, and what each has committed.
func (y *graveyard) deadCommits() map[string]string {
	y.t.Helper()
	listed, err := y.Admin.ListGroups(y.t.Context())
	Check(y.t, err)
	commits := map[string]string{}
	for name, fetched := range y.Admin.FetchManyOffsets(y.t.Context(), listed.Groups()...) {
		Check(y.t, fetched.Err)
		if name != "dead-but-running" {
			commits[name] = fmt.Sprintf("%+v", fetched.Fetched.Offsets().Sorted())
		}
	}
	return commits
}

// expectDead checks that Kafka has just some of the dead groups, each as it was at first, and still the running one.
func (y *graveyard) expectDead(count int, some ...string) {
	y.t.Helper()
	found := y.deadCommits()
	Equal(y.t, "dead groups in Kafka", len(found), count)
	for name, commits := range found {
		Equal(y.t, "the commits of "+name, commits, y.commits[name])
	}
	for _, name := range some {
		Equal(y.t, "the commits of "+name, found[name], y.commits[name])
	}
	y.expectCommits("dead-but-running", "orders", "0:1000")
}

func (y *graveyard) awaitIdle(group string, idle time.Duration) {
	y.t.Helper()
	y.viewed(group, func(g *overview.Group) bool { return g.Idle() >= idle })
}

func TestHousekeepingAmongDeadGroups(t *testing.T) {
	t.Parallel()
	y := newGraveyard(t)
	m := y.terminal()
	housekeepingByCommand(y, m)
	housekeepingInABrowser(y, m.site)
	y.followsLog()
	Equal(t, "events", m.run("audit", "--events", "--json"), "[]\n")
	housekeepingWithHiddenTopics(y, m)
	housekeepingWithNoSizes(y, m)
}

func housekeepingByCommand(y *graveyard, m *terminal) {
	t := y.t
	m.fails("groups delete --idle 30m --execute", "300 groups that Tidemark has not seen idle for 30 min") // their records are older
	m.fails("groups delete dead-000 dead-but-running --execute", "Nothing was written", "the group is running")
	y.awaitIdle("dead-299", time.Second)
	plan := decode[api.Plan](t, m.run("groups", "delete", "--match", "dead-*,!dead-007", "--idle", "1s", "--json"))
	Equal(t, "the preview", fmt.Sprint(plan.State, " ", plan.Summary.ChosenGroups, len(plan.Moves), plan.Notes),
		"preview 299 598 [Left out: 1 group still running.]")
	y.expectDead(deadGroups)
	Contains(t, squeezed(m.run(m.suggested()...)), "dead-299 2 orders verified")
	y.expectDead(1, "dead-007")
	undo := m.suggested()
	entry, _ := y.lastEntry()
	Equal(t, "the entry", fmt.Sprint(entry.Action, " ", entry.Rows, " ", entry.Detail), "plan.applied 598 Deleted 299 groups.")
	y.awaitGone("dead-299")
	Equal(t, "the lists of a deleted group", m.listedAs("dead-299"), "vanished")
	m.run(undo...)
	y.expectDead(deadGroups)

	dirs, err := y.Admin.DescribeAllLogDirs(t.Context(), nil)
	Check(t, err)
	bytes := map[string]int64{}
	dirs.Each(func(dir kadm.DescribedLogDir) {
		dir.Topics.Each(func(p kadm.DescribedLogDirPartition) { bytes[p.Topic] += p.Size })
	})
	var unread []any
	for _, topic := range decode[[]api.Topic](t, m.run("topics", "list", "--unread", "--json")) {
		unread = append(unread, topic.Name, *topic.DiskBytes)
	}
	Equal(t, "unread topics", fmt.Sprint(unread...), fmt.Sprint("archive", bytes["archive"], "scratch", bytes["scratch"]))
	Contains(t, m.said, "cannot see consumers that commit nothing")

	y.recorded("dead-299")
	retention := time.Since(y.TimeOf(150)).Round(time.Second).String()
	cut := decode[api.Topic](t, m.run("topics", "describe", "orders", "--retention", retention, "--json")).RetentionCut
	kept, err := y.Admin.ListOffsetsAfterMilli(t.Context(), cut.Before.UnixMilli(), "orders")
	Check(t, err)
	first := kept["orders"][0].Offset
	Equal(t, "what would be deleted", cut.Deleted, first-100+first)
	Equal(t, "the running group's loss", cut.Losses[0], api.GroupLoss{Group: "dead-but-running", Running: true, Uncommitted: 1})
	Equal(t, "the greatest of the others", cut.Losses[1], api.GroupLoss{Group: "dead-000", Lost: cut.Deleted, Partitions: 2})
	Equal(t, "groups that would lose nothing", int64(cut.SafeGroups), deadGroups-first)
	m.fails("topics describe orders --retention soon", "not a duration")
}

func housekeepingInABrowser(y *graveyard, s *site) {
	t, b := y.t, signedIn(y.t, s)
	b.Open(s.base + "/?q=dead-00&ticked=dead-but-running")
	b.Click(`[aria-label="Tick dead-001"]`)
	b.Click(`[aria-label="Tick dead-002"]`)
	b.Press("Delete groups")
	b.Shoot("delete-groups")
	b.Press("Preview")
	Contains(t, b.Text(), "A running group is never deleted.", "orders/0 at 2, orders/1 at 8")
	lacks(t, b.Text(), "Delete 3 groups", "without stopping", "when the groups stop")
	b.Shoot("delete-groups-running")
	b.Press("Leave these groups out")
	b.Press("Delete 2 groups")
	y.expectDead(deadGroups - 2)
	b.Shoot("delete-groups-applied")
	b.Press("Undo")
	b.Press("Apply now")
	y.expectDead(deadGroups)

	y.nextRead()
	y.awaitIdle("dead-002", time.Second)
	b.Open(s.base)
	b.Press("Delete groups")
	b.Type("match", "dead-*")
	b.Type("idle", "soon")
	b.Enter()
	Contains(t, b.Text(), "is not a duration")
	b.Type("idle", "1s")
	b.Enter()
	Contains(t, b.Text(), "1 to 100 of 300", "Left out: 1 group still running.")
	b.Press("Next")
	b.Click(`[aria-label="Delete dead-150"]`)
	b.Press("Delete 300 groups")
	Contains(t, b.Text(), "nothing was applied")
	b.Press("Delete 299 groups")
	Contains(t, b.Text(), "Deleted 299 groups.")
	y.expectDead(1, "dead-150")
	b.Press("Undo")
	b.Press("Apply now")
	y.expectDead(deadGroups)

	y.nextRead()
	b.Press("Topics")
	b.Click("[name=unread]")
	b.Await("2 topics that no group reads, with ")
	lacks(t, b.Text(), "orders")
	b.Shoot("unread-topics")
	b.Open(s.base + "/topic?name=orders")
	b.Type("retention", "1s")
	b.Enter()
	Contains(t, squeezed(b.Text()), "up to 1,900 offsets now. 301 of 301 groups", "dead-000 stopped 1,900 On 2 partitions.")
	b.Shoot("retention")
}

func deletion(groups ...string) *reset.Request {
	return &reset.Request{Strategy: reset.DeleteGroups{}, Groups: groups}
}

func (w *world) expectListed(group string, want bool) {
	w.t.Helper()
	listed, err := w.Admin.ListGroups(w.t.Context())
	Check(w.t, err)
	Equal(w.t, "Kafka lists "+group, slices.Contains(listed.Groups(), group), want)
}

func TestDeletionSparesAGroupThatIsUsedAfterThePreview(t *testing.T) {
	w := apacheWorld(t)
	topic, other, m := w.Topic(1, 10), w.Topic(1, 10), w.terminal()
	joined, widened := w.Group(topic, 4), w.Group(topic, 4)

	plan := w.preview(deletion(joined))
	member := w.Member(joined, other) // for which Kafka would let its offsets on the first topic be deleted
	Contains(t, w.submit(plan, reset.Previewed).Detail, "the group is running")
	m.fails(fmt.Sprint("plans apply ", plan.ID, " --live"), "never deleted")
	m.fails(fmt.Sprint("plans apply ", plan.ID, " --when-stopped"), "never deleted")
	w.viewed(joined, (*overview.Group).Running)
	member.Close()
	Contains(t, w.submit(plan, reset.Stale).Detail, "in use since the preview")
	w.expectCommits(joined, topic, "0:4")

	plan = w.preview(deletion(widened))
	w.Commit(widened, other, 1)
	Contains(t, w.submit(plan, reset.Stale).Detail, "have changed since the preview")
	w.expectCommits(widened, other, "0:1")
}

func TestDeletionSparesAGroupThatCommitsWithoutMembers(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	advancing, repeating := w.Group(topic, 1), w.Group(topic, 10)
	w.followsLog()
	w.recorded(repeating)
	at := int64(1)
	Eventually(t, "commits that go forward to count", func() bool {
		at++
		w.Commit(advancing, topic, at)
		return w.preview(deletion(advancing)).Summary.Blocker(reset.Committing) != nil
	})
	Eventually(t, "commits of the same offset to count", func() bool {
		w.Commit(repeating, topic, 10)
		w.nextRead()
		return len(w.preview(deletion(repeating)).Summary.Blockers) > 0
	})
	m.fails("groups delete --execute --match "+repeating, "1 group still running")
	w.expectListed(repeating, true)
}

func TestGroupsWithoutOffsetsAreDeletedToo(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(2, 10), w.terminal()
	bare, alone, negative := w.stoppedGroup(topic), w.stoppedGroup(topic), w.Group(topic, 4, -1001)
	w.followsLog()
	w.recorded(negative)
	Contains(t, squeezed(m.run("groups", "delete", alone, "--execute")), alone+" 0 - verified")
	lacks(t, m.said, "To undo it")
	w.expectListed(alone, false)

	plan := w.move(deletion(bare, negative))
	w.expectListed(bare, false)
	w.expectListed(negative, false)
	entry, _ := w.lastEntry()
	Contains(t, m.get(fmt.Sprint("/audit/", entry.ID)), "no offsets")
	undo := w.submit(w.undo(plan), reset.Applied)
	w.expectCommits(negative, topic, "0:4")
	Equal(t, "undone by", w.reload(plan).UndoneBy, undo.ID)
	w.followsLog()
	Equal(t, "events", w.events(negative), "")
}

func TestGroupThatKafkaWillNotDeleteMakesThePlanPartial(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	open, denied := w.Group(topic, 4), w.Group(topic, 5)
	_, err := w.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:ANONYMOUS").AllowHosts("*").Groups(denied).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
	Check(t, err)
	Eventually(t, "the ACL", func() bool {
		_, err := w.Admin.DeleteOffsets(t.Context(), denied, kadm.TopicsSet{topic: {1: {}}})
		return err != nil
	})
	out, err := m.try("groups", "delete", open, denied, "--execute")
	Contains(t, fmt.Sprint(out, err), "GROUP_AUTHORIZATION_FAILED", "partial", "1 of 2 groups")
	w.expectListed(open, false)
	m.run(m.suggested()...)
	w.expectCommits(open, topic, "0:4")
	w.expectCommits(denied, topic, "0:5")
	m.fails("plans finish 1", "Preview a new deletion")
}

func TestDeletionRefusesBadInput(t *testing.T) {
	m := fakeWorld(t).terminal()
	m.fails("groups delete --execute", "Say which groups")
	m.fails("groups delete --match=, --idle 1h", "--match is empty")
	m.fails("groups delete --match * --idle=", "--idle is empty")
	m.fails("groups delete --idle 0s", "above zero")
	m.fails("groups delete typo", "no group named typo")
	for body, field := range map[string]string{
		`"idle":"soon"`: "idle", `"match":[""]`: "match", `"match":["*"],"topics":[{"topic":"t"}]`: "topics", `"all_groups":true`: "groups",
	} {
		Contains(t, m.call("POST /plans", `{"strategy":"delete-groups",`+body+`}`, http.StatusUnprocessableEntity), `"field":"`+field+`"`)
	}
	Contains(t, m.call("POST /plans", `{"strategy":"latest","idle":"1h"}`, http.StatusUnprocessableEntity), "neither match nor idle")
}

// listedAs tells in which of the two lists a group is.
func (m *terminal) listedAs(group string) (lists string) {
	m.t.Helper()
	present := decode[[]api.Group](m.t, m.run("groups", "list", "--search", group, "--json"))
	if slices.ContainsFunc(present, func(g api.Group) bool { return g.Name == group }) {
		lists += "present"
	}
	gone := decode[[]api.GoneGroup](m.t, m.run("groups", "gone", "--search", group, "--json"))
	if slices.ContainsFunc(gone, func(g api.GoneGroup) bool { return g.Name == group }) {
		lists += "vanished"
	}
	return lists
}

func (w *world) awaitGone(group string) {
	w.t.Helper()
	Eventually(w.t, "history to lose "+group, func() bool { _, err := w.svc.Groups().Gone(w.t.Context(), group); return err == nil })
}
