package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

func (w *world) expectStartOffsets(group, topic, want string) {
	w.t.Helper()
	Equal(w.t, "the broker's start offsets", w.StartOffsets(group, topic), want)
}

// expectDeliveries runs a share consumer until it has got some offsets with their delivery counts, like "2x1 3x1".
func (w *world) expectDeliveries(group, topic, want string, held ...Delivery) {
	w.t.Helper()
	consumer := w.ShareConsume(group, topic, held...)
	var got []string
	for _, d := range consumer.Await(len(strings.Fields(want))) {
		got = append(got, fmt.Sprint(d.Offset, "x", d.Count))
	}
	Equal(w.t, "the deliveries", strings.Join(got, " "), want)
	consumer.Stop()
	w.awaitEmpty(group)
}

// awaitShareState waits until Kafka's own tool gives a start offset and a lag. The broker releases a member's records after it has left.
func (w *world) awaitShareState(group, want string) {
	w.t.Helper()
	Eventually(w.t, "the start offset and lag "+want, func() bool {
		return columnsOf(KafkaScript(w.t, "kafka-share-groups", "--describe", "--group", group), "START-OFFSET", "LAG") == want
	})
}

func TestMoveOfAShareGroupForgetsAcknowledgementsAndDeliveryCounts(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic, group, m, poison := w.Topic(1, 6), Name("share"), w.terminal(), Delivery{Offset: 2}
	move := "reset --all-topics --group " + group
	w.expectDeliveries(group, topic, "0x1 1x1 2x1 3x1 4x1 5x1", poison)
	w.expectDeliveries(group, topic, "2x2", poison)
	w.awaitShareState(group, "2 1")

	m.fails(move+" --to-offset 7 --execute", "7 is past the log end")
	Contains(t, squeezed(m.run(strings.Fields(move+" --to-current --execute")...)), "delivered again")
	Contains(t, m.said, "3 offsets read again, 0 skipped", "done with about 3 offsets", "delivery count of 1", "Undo brings back")
	w.awaitShareState(group, "2 4")
	w.expectDeliveries(group, topic, "2x1 3x1 4x1 5x1", poison)

	running := w.ShareConsume(group, topic, poison)
	running.Await(1)
	m.fails(move+" --to-latest --live --execute", "nobody else remove the members of a share group")
	m.fails(move+" --delete-offsets --execute", "the group is running")
	skip := w.submit(w.preview(request(reset.ToLatest{}, group)), reset.Queued)
	running.Stop()
	skip = w.await(skip, reset.Applied)
	Equal(t, "what is skipped and read again", fmt.Sprint(skip.Summary.Skipped, skip.Summary.ReadAgain), "1 0")
	w.awaitShareState(group, "6 0")

	w.submit(w.undo(skip), reset.Applied)
	w.awaitShareState(group, "2 4")
	w.expectDeliveries(group, topic, "2x1 3x1 4x1 5x1")

	replay := decode[api.Plan](t, m.run(strings.Fields(move+" --to-earliest --execute --json")...))
	Equal(t, "what is read again", replay.Summary.ReadAgain, 6)
	w.expectDeliveries(group, topic, "0x1 1x1 2x1 3x1 4x1 5x1")
	Contains(t, m.run("plans", "watch", human.ID(replay.ID)), "The replay is done")
}

func TestShareGroupComesBackAsAShareGroup(t *testing.T) {
	SinceKafka(t, "4.2")
	w := apacheWorld(t)
	topic, group, m := w.Topic(2, 6), Name("share"), w.terminal()
	w.DeleteGroupAfterTest(group)
	seed := "reset --execute --group " + group + " --topic " + topic
	m.fails(seed+":0 --to-offset 4", "There is no group named")
	m.run(strings.Fields(seed + ":0 --to-offset 4 --create-share-group")...)
	w.expectStartOffsets(group, topic, "0:4")

	// The undo sets one start offset and deletes the other, although Kafka's own deletion takes whole topics.
	first := w.move(request(reset.ToLatest{}, group, topic))
	w.submit(w.undo(first), reset.Applied)
	w.expectStartOffsets(group, topic, "0:4")
	m.run(strings.Fields(seed + ":1 --to-offset 6")...)
	page := m.post("/move?group="+group, http.StatusOK, "strategy", "delete", "topic", topic)
	Contains(t, page, "With share.auto.offset.reset=earliest it reads 10 offsets again")
	lacks(t, page, " auto.offset.reset", "metadata")

	var then string
	Eventually(t, "history", func() bool {
		then = time.Now().Format(time.RFC3339Nano)
		out, err := m.try("groups", "describe", group, "--at", then, "--json")
		if err != nil {
			return false
		}
		past := decode[api.Group](t, out)
		return len(past.Partitions) == 2 && past.Lag != nil && *past.Lag == 2 && past.Partitions[1].Committed != nil
	})
	snapshot := human.ID(decode[api.Snapshot](t, m.run("snapshots", "take", "--group", group, "--json")).ID)
	file := fileOf(t, "snapshot.json", m.run("snapshots", "export", snapshot))
	remove := func() string {
		plan := decode[api.Plan](t, m.run("groups", "delete", group, "--execute", "--json"))
		Contains(t, m.said, "not its acknowledgements")
		w.expectStartOffsets(group, topic, "")
		return human.ID(plan.ID)
	}
	for _, way := range []string{
		"plans undo DELETION", "snapshots restore " + snapshot,
		"reset --group " + group + " --from-file " + file, "reset --group " + group + " --as-of " + then,
	} {
		m.run(strings.Fields(strings.Replace(way, "DELETION", remove(), 1) + " --execute")...)
		Contains(t, m.said, "creates it as a share group")
		w.expectStartOffsets(group, topic, "0:4 1:6")
	}
	w.expectDeliveries(group, topic, "4x1 5x1")

	deletion := remove()
	m.run("plans", "undo", deletion)
	apply := m.suggested()
	w.Commit(group, w.Topic(1, 1), 0)
	m.fails(strings.Join(apply, " "), "stale", "a consumer group has its name now")
	m.fails("plans undo --execute "+deletion, "it was a share group")
	w.expectCommits(group, topic, "")
}
