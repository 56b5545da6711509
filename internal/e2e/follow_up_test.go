package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// readTo has a member commit, and waits until a plan's follow-up has seen that.
func (w *world) readTo(plan *reset.Plan, member *kgo.Client, topic string, partition int32, to int64) {
	w.t.Helper()
	w.Progress(member, topic, partition, to)
	Eventually(w.t, "the commit to be seen", func() bool {
		groups := w.followUp(plan).Groups
		return len(groups) > 0 && groups[0].Partitions[partition].Position() == to
	})
}

func TestReplayIsFollowedToItsEndThroughARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(2, 100)
		group := w.Group(topic, 80, 60)
		plan := w.move(request(reset.ToOffset{Offset: 20}, group))
		id, m := human.ID(plan.ID), w.terminal()
		Eventually(t, "the follow-up", func() bool { return strings.Contains(m.get("/plans/"+id), "No member and no commit") })

		member := w.Member(group, topic)
		w.readTo(plan, member, topic, 0, 25)
		w.readTo(plan, member, topic, 0, 50)
		w.readTo(plan, member, topic, 1, 30)
		Contains(t, m.get(groupURL(group)), "The replay is 40% done: 40 of 100 offsets.", "member on 127.0.0.1")
		lacks(t, m.get("/plans/"+id), "At this pace") // one commit tells no pace
		w.readTo(plan, member, topic, 1, 40)
		Contains(t, m.get("/plans/"+id), "The replay is 50% done", "At this pace it ends in")
		followed := decode[api.FollowUp](t, m.call("GET /plans/"+id+"/follow-up", "", http.StatusOK)).Groups[0]
		Equal(t, "the replay", fmt.Sprint(followed.Replayed, followed.ReplaySize, followed.ReplayEndsAt != nil), "50 100 true")
		if w.Fake != nil {
			b := signedIn(t, m.site)
			b.Open(m.base + "/plans/" + id)
			b.Shoot("following")
			b.Open(m.base + groupURL(group))
			b.Shoot("group-following")
		}

		w.restart(func(*cluster.Config) {})
		w.readTo(plan, member, topic, 0, 90)
		Equal(t, "the follow-up, with one partition to go", w.followUp(plan).Outcome(), reset.Following)
		w.Progress(member, topic, 1, 60)
		Contains(t, m.run("plans", "watch", id), "member on 127.0.0.1", topic+"/0: the first commit seen is 25, after the target 20",
			topic+"/1: it has passed its old position, 60", "The replay is done")
		w.awaitFollowUp(plan)
		Equal(t, "endings in the audit log", strings.Count(m.run("audit", "--group", group), "follow-up.done"), 1)
	})
}

func TestSkipIsFollowedUntilTheGroupGoesOn(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(2, 100), w.terminal()
	group := w.Group(topic, 10, 10)
	end := int64(100)
	toEnd := reset.Edit{GroupPartition: row(group, topic, 1), Chosen: true, Offset: &end}
	plan := w.submit(w.revise(w.preview(request(reset.ToOffset{Offset: 50}, group)), reset.Options{}, toEnd), reset.Applied)
	Eventually(t, "the follow-up to begin", func() bool { return len(w.followUp(plan).Groups) > 0 })
	w.reads(4)
	Equal(t, "a partition with nothing to read, while the group is stopped", w.followUp(plan).Groups[0].Partitions[1].DoneAt.IsZero(), true)
	member := w.Member(group, topic)
	Eventually(t, "that partition", func() bool { return !w.followUp(plan).Groups[0].Partitions[1].DoneAt.IsZero() })
	Equal(t, "the follow-up", w.followUp(plan).Outcome(), reset.Following)
	w.Progress(member, topic, 0, 51)
	report := decode[api.FollowUp](t, m.run("plans", "watch", human.ID(plan.ID), "--json"))
	Contains(t, report.Detail, "The group has gone on")
}

func TestWatchFailsUnlessTheMoveIsSeenThrough(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 2000), w.terminal()
	watch := func(plan *reset.Plan) string { return "plans watch " + human.ID(plan.ID) }

	group := w.Group(topic, 10)
	w.recorded(group)
	plan := w.move(request(reset.ToOffset{Offset: 50}, group))
	w.Progress(w.Member(group, topic), topic, 0, 12) // it has its own position
	m.fails(watch(plan), "overwritten", "went from 50 to 12")
	Contains(t, m.get("/plans/"+human.ID(plan.ID)), "overwritten since", "The move was overwritten")
	w.awaitFollowUp(plan)
	Contains(t, m.run("audit", "--group", group), "follow-up.overwritten")

	group = w.Group(topic, 80)
	plan = w.move(request(reset.ToOffset{Offset: 50}, group))
	undo := w.submit(w.undo(plan), reset.Applied) // to the old position, which is no replay
	m.fails(watch(plan), "superseded", fmt.Sprintf("Plan %d moved it again", undo.ID))

	group = w.Group(topic, 1900)
	member := w.Member(group, topic)
	for at := range int64(3) {
		w.Progress(member, topic, 0, 1901+at)
		w.recorded(group)
	}
	plan = w.moveLive(w.preview(request(reset.ToEarliest{}, group)), reset.Applied)
	w.Progress(member, topic, 0, 1904)
	m.fails(watch(plan), "too-fast", "1,903 offsets", "probably seeks by itself")

	m.fails(watch(w.preview(request(reset.ToEarliest{}, group))), "is not applied")
}

func TestRecordsOfAPlan(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, other, m := w.Topic(2, 100), w.Topic(1, 100), w.terminal()
		group, twin := w.Group(topic, 8, 12), w.Group(topic, 9, 10)
		w.Commit(group, other, 13)
		r := request(reset.ToOffset{Offset: 10}, group)
		r.Groups = append(r.Groups, twin)
		id := human.ID(w.move(r).ID)
		places := func(flags ...string) string {
			var found []string
			for line := range strings.Lines(m.run(append([]string{"records", "--plan", id, "--json"}, flags...)...)) {
				record := decode[api.Record](t, line)
				Equal(t, "the value", *record.Value, Value(record.Partition, record.Offset))
				letter := map[string]string{topic: " a", other: " b"}[record.Topic]
				found = append(found, fmt.Sprint(record.Effect, letter, record.Partition, "@", record.Offset))
			}
			return strings.Join(found, ", ")
		}
		Equal(t, "the skipped records", places("--skipped"), "skipped a0@8, skipped a0@9")
		replayed := places("--replayed")
		Equal(t, "the replayed records", strings.Count(replayed, "@"), 5)
		Contains(t, replayed, "replayed a1@10, replayed a1@11", "replayed b0@10, replayed b0@11, replayed b0@12")
		Equal(t, "both", places(), replayed+", skipped a0@8, skipped a0@9")
		Equal(t, "the first three", strings.Count(places("--limit", "3"), "@"), 3)
		Contains(t, m.run("records", "--plan", id, "--skipped"), "skipped\t"+topic+"\t0\t8\t")
		m.fails("records --plan "+id+" --search x", "no range and no search")
		m.invite("viewer", access.Grant{Role: access.Viewer}).fails("records --plan "+id, "operator role")

		Contains(t, m.get("/plans/"+id), "Download the skipped records", "Download the replayed records")
		w.Trim(topic, 0, 9)
		Equal(t, "lines in the download", strings.Count(m.get("/plans/"+id+"/records.jsonl?only=skipped"), "\n"), 1)
		Contains(t, m.last.Header.Get("Content-Disposition"), "skipped-without-1-deleted")
		m.fails("records --plan "+id+" --skipped", "retention deleted 1 offset")
		Contains(t, m.run("audit"), "records.downloaded")
	})
}
