package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// expectWorkersAreSpared tries to move and delete the running group of Connect's workers, and then to do so once it has stopped.
func (w *world) expectWorkersAreSpared(group string, stop func()) {
	w.t.Helper()
	topic, m := w.Topic(1, 10), w.terminal()
	file := fileOf(w.t, "offsets.csv", group+","+topic+",0,5\n")
	expectNoMove := func(flags string) {
		m.fails("reset --to-earliest --execute --group "+group+" --topic "+topic+flags, "Kafka Connect's workers", "connect-NAME")
		m.fails("reset --execute --group "+group+" --from-file "+file+flags, "Kafka Connect's workers")
		m.fails("groups delete --execute --match "+group, "Left out: 1 group of Kafka Connect's workers")
	}
	expectNoMove(" --live")
	expectNoMove(" --when-stopped")
	m.fails("groups delete --execute "+group, "running")
	stop()
	w.awaitEmpty(group)
	expectNoMove("")
	w.expectCommits(group, topic, "")
	Contains(w.t, m.run("groups", "delete", group), "Kafka Connect's workers, which make it again")
}

func TestPlansSpareConnectsWorkersAndWarnOfASink(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	w.expectWorkersAreSpared("connect-cluster", w.MemberWith([]kgo.Opt{kgo.GroupProtocol("connect")}, "connect-cluster", topic).Close)
	w.Commit("connect-to-s3", topic, 4)
	Contains(t, strings.Join(w.preview(request(reset.ToEarliest{}, "connect-to-s3")).Notes, " "), "sink to-s3", "will not follow")
}

func TestLiveMoveWithKafkaConnect(t *testing.T) {
	if os.Getenv("TIDEMARK_MORE_CLIENTS") == "" {
		t.Skip("make clients runs it")
	}
	t.Run("a sink with its own offsets does not follow", func(t *testing.T) {
		w := apacheWorld(t)
		topic, connector := w.Topic(1, 100), Name("sink")+"-with-own-offsets"
		group := "connect-" + connector
		sink := w.Consume("connect-sink", group, topic, ConsumerOptions{})
		w.awaitCommits(group, 1, 1, 100)
		plan := w.preview(request(reset.ToOffset{Offset: 40}, group, topic))
		Contains(t, strings.Join(plan.Notes, " "), "sink "+connector, "will not follow")
		w.moveLive(plan, reset.Applied)
		w.Produce(topic, 1, 100, 101)
		Eventually(t, "the next record", func() bool { return slices.Contains(sink.Offsets(0), 100) })
		Equal(t, "the records that it has handled", len(sink.Offsets(0)), 101)
	})
	t.Run("the workers are spared", func(t *testing.T) {
		w := apacheWorld(t)
		group := Name("connect-cluster")
		worker := w.Consume("connect-worker", group, "", ConsumerOptions{})
		w.awaitCommits(group, 1, 0, 0)
		w.expectWorkersAreSpared(group, worker.Stop)
	})
}
