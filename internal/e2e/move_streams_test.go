package e2e

import (
	"fmt"
	"html"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

const countedRecords = 5774

// countingApp is a StreamsCounter that a test starts and stops.
type countingApp struct {
	*world
	id, input, protocol    string
	repartition, changelog string
}

// catchUp starts the application, and waits until it has committed all of its input, and all that it has made of that.
func (a *countingApp) catchUp() *StreamsCounter {
	a.t.Helper()
	counter := StreamsCount(a.t, a.id, a.input, a.protocol)
	for _, topic := range []string{a.input, a.repartition} {
		Eventually(a.t, "the application to commit all of "+topic, func() bool {
			ends, err := a.Admin.ListEndOffsets(a.t.Context(), topic)
			return err == nil && a.Commits(a.id, topic) == fmt.Sprintf("0:%d 1:%d", ends[topic][0].Offset, ends[topic][1].Offset)
		})
	}
	return counter
}

func (a *countingApp) expectCount(why string, want int64) {
	a.t.Helper()
	counter := a.catchUp()
	Eventually(a.t, "every part of the store to be restored", func() bool { return counter.Counted() >= want })
	Equal(a.t, "the count "+why, counter.Counted(), want)
	counter.Stop()
	a.awaitEmpty(a.id)
}

func (w *world) awaitEmpty(group string) {
	w.t.Helper()
	Eventually(w.t, group+" to be empty", func() bool {
		listed, err := w.Admin.ListGroups(w.t.Context())
		return err == nil && listed[group].State == "Empty"
	})
}

// paste has a shell split one of Kafka's command lines, and runs it.
func paste(t *testing.T, line string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+line).Output()
	Check(t, err)
	words := strings.Split(strings.TrimSpace(string(out)), "\n")
	return KafkaScript(t, strings.TrimSuffix(words[0], ".sh"), words[1:]...)
}

func TestStreamsApplicationIsMovedWithoutItsInternalTopics(t *testing.T) {
	t.Parallel()
	for protocol, since := range map[string]string{"classic": "2.8", "streams": "4.2"} {
		t.Run(protocol, func(t *testing.T) {
			SinceKafka(t, since)
			a := &countingApp{world: apacheWorld(t), id: Name("counter"), protocol: protocol}
			a.input, a.repartition, a.changelog = a.Topic(2, countedRecords/2), a.id+"-by-value-repartition", a.id+"-counts-changelog"
			m := a.terminal()
			a.rewindWhenStopped(m)
			a.expectCount("after one replay onto the state that stays", 2*countedRecords)
			a.undoAMoveAndADeletion(m)
			a.replayFromEmptyState(m)
			a.expectCount("of a replay onto empty state", countedRecords)
		})
	}
}

func (a *countingApp) rewind(m *terminal, flags ...string) api.Plan {
	a.t.Helper()
	line := append([]string{"reset", "--group", a.id, "--all-topics", "--to-earliest", "--json"}, flags...)
	return decode[api.Plan](a.t, m.run(line...))
}

func (a *countingApp) rewindWhenStopped(m *terminal) {
	counter := a.catchUp()
	if a.protocol == "streams" {
		m.fails("reset --all-topics --to-earliest --live --execute --group "+a.id, "nobody else remove the members of a streams group")
	}
	queued := a.rewind(m, "--execute", "--when-stopped", "--no-wait")
	counter.Stop()
	a.await(&reset.Plan{ID: queued.ID}, reset.Applied)
	a.expectCommits(a.id, a.input, "0:0 1:0")
}

func (a *countingApp) undoAMoveAndADeletion(m *terminal) {
	held := func() (all string) {
		for _, c := range a.Fetched(a.id).Sorted() {
			all += fmt.Sprintln(c.Topic, c.Partition, c.At, c.Metadata)
		}
		return all
	}
	before := held()
	named := a.move(request(reset.ToEarliest{}, a.id, a.input, a.repartition))
	Contains(a.t, strings.Join(named.Notes, " "), "This rewinds an internal topic", a.repartition)
	a.expectCommits(a.id, a.repartition, "0:0 1:0")
	a.submit(a.undo(named), reset.Applied)
	Equal(a.t, "the commits after an undo", held(), before)

	m.run("groups", "delete", a.id, "--execute")
	Equal(a.t, "the commits after a deletion", held(), "")
	m.run(m.suggested()...)
	Equal(a.t, "the commits after its undo", held(), before)
	a.Produce(a.input, 1, 0, 1)
	a.expectCount("of one more record, in the group that has come back", 2*countedRecords+1)
}

func (a *countingApp) replayFromEmptyState(m *terminal) {
	neighbour := a.id + "-eu" // whose topics Kafka's tool would take for this application's
	a.CreateTopic(neighbour+"-counts-changelog", 1, 1, nil)
	a.Commit(neighbour, a.input, 0)
	a.nextRead()

	form := m.get("/move?group=" + a.id)
	Contains(a.t, form, `value="`+a.input+`" checked`, "Internal to Kafka Streams")
	lacks(a.t, form, `value="`+a.repartition+`" checked`)
	m.run("reset", "--group", a.id, "--all-topics", "--to-earliest")
	Contains(a.t, m.said, "Left out, as internal to Kafka Streams: "+a.repartition, "state stores", "kafka-streams-application-reset.sh")

	body := fmt.Sprintf(`{"strategy": "offsets", "offsets": [{"group": %q, "topic": %q, "partition": 0, "offset": 1},
		{"group": %[1]q, "topic": %[2]q, "partition": 1, "offset": 0}]}`, a.id, a.input)
	plan := decode[api.Plan](a.t, m.call("POST /plans", body, http.StatusOK))
	m.run("plans", "apply", human.ID(plan.ID))
	Contains(a.t, m.get("/plans/"+human.ID(plan.ID)), html.EscapeString(plan.StateResets[0]))
	if a.protocol == "streams" {
		b := signedIn(a.t, m.site)
		b.Open(m.base + "/move?group=" + a.id)
		b.Shoot("streams-move")
		b.Open(m.base + "/plans/" + human.ID(a.rewind(m).ID))
		b.Shoot("streams-preview")
	}
	Contains(a.t, paste(a.t, plan.StateResets[0]), "Done.")
	a.AwaitTopic(a.repartition, false)
	a.AwaitTopic(a.changelog, false)
	a.AwaitTopic(neighbour+"-counts-changelog", true)
	a.expectCommits(a.id, a.input, "0:1 1:0")
}
