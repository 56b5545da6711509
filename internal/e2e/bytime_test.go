package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
)

// put writes records to a partition, each with the time, and the value, of its number.
func put(t *testing.T, c *Cluster, topic string, partition int32, numbers ...int) {
	t.Helper()
	for _, n := range numbers {
		Check(t, c.Client.ProduceSync(t.Context(), &kgo.Record{
			Topic: topic, Partition: partition, Timestamp: c.TimeOf(n), Value: fmt.Append(nil, n),
		}).FirstErr())
	}
}

func TestGroupMovesBetweenClustersAndMissesNoRecord(t *testing.T) {
	t.Parallel()
	source := OwnApache(t, Layout{Ports: []int{0}})
	east, west := Connect(t, source.Brokers), Connect(t, SharedApache(t).Brokers)
	west.Epoch = east.Epoch
	topic, group := Name("orders"), Name("billing")
	east.CreateTopic(topic, 3, 1, nil)
	west.CreateTopic(topic, 3, 1, nil)
	put(t, west, topic, 0, 1, 2, 3) // which east has lost to retention
	for _, c := range []*Cluster{east, west} {
		put(t, c, topic, 0, 100, 1900, 2000, 2000, 500, 2100) // a tie, and a record out of order
		put(t, c, topic, 1, 100, 200, 300)
	}
	east.Commit(group, topic, 3, 3, 0) // in the tie; caught up; on an empty log
	p, m := serveWith(t, "--snapshot-every", "0", "--config", fileOf(t, "t.yaml", fmt.Sprintf(
		"clusters: [{name: east, brokers: %q}, {name: west, brokers: %q}]", east.Brokers[0], west.Brokers[0],
	)))
	moved := func(line, name, want string) {
		t.Helper()
		m.run(strings.Fields(line + " --cluster west --by-time --create-group --execute")...)
		Equal(t, "the commits after "+line, west.Commits(name, topic), want)
	}

	m.fails("reset --cluster west --from-cluster east --group "+group, "another cluster", "--by-time")
	moved("reset --from-cluster east --group "+group, group, "0:5 1:2 2:0")
	m.run("snapshots", "take", "--cluster", "east")
	file := fileOf(t, "snapshot.json", m.run("snapshots", "export", "1", "--cluster", "east"))
	Eventually(t, "history and anchors", func() bool {
		return holds(
			p.database(),
			`EXISTS (SELECT FROM history_series JOIN anchors USING (cluster_id, topic_id) WHERE cluster = 'east' AND kind = 'commits')`,
		)
	})

	source.Stop()
	for partition := range int32(3) {
		put(t, west, topic, partition, 3000, 3001)
	}
	p = p.restart(t, syscall.SIGTERM)
	m.site = p.site
	moved("snapshots restore 1 --as "+group+"-a", group+"-a", "0:5 1:2 2:0")
	Equal(t, "the first records read", JavaConsume(t, group+"-a", topic, "classic", "sync", 6+3+2), "2000; 300; 3000")
	west.Commit(group, topic, 0, 0, 1)
	moved("reset --group "+group+" --from-file "+file, group, "0:5 1:2 2:0")
	// The records were dated long before they arrived, so the time at which history saw them would skip them all.
	moved("reset --from-cluster east --from-group "+group+" --group "+group+"-b", group+"-b", "0:4 1:0 2:0")
	Contains(t, m.said, "the last that history has", "an earlier one is used")

	p.setUp(p.setupPath())
	b := signedIn(t, p.site)
	b.Open(p.base + "/c/east/snapshots/1/restore")
	b.Eval(`document.querySelector("main [name=cluster]").value = "west"`)
	b.Press("Preview")
	Contains(t, b.Eval("location.pathname")+b.Text(), "/c/west/plans/", "the last read record's time", "none is skipped")
	b.Shoot("by-time")
}

func TestRestoreOntoARecreatedTopicWithOtherPartitions(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, kept, m := Name("topic"), w.Topic(1, 10), w.terminal()
		w.CreateTopic(topic, 2, 1, nil)
		put(t, w.Cluster, topic, 0, 10, 50, 30, 60)
		put(t, w.Cluster, topic, 1, 20, 40, 70)
		group := w.Group(topic, 1, 2)
		w.Commit(group, kept, 4)
		snapshot := w.snapshot(group)
		csv := fileOf(t, "offsets.csv", m.run("snapshots", "export", human.ID(snapshot.ID), "--format", "csv"))
		w.DeleteTopic(topic)
		w.CreateTopic(topic, 3, 1, nil)
		put(t, w.Cluster, topic, 0, 10, 20, 60)
		put(t, w.Cluster, topic, 1, 30, 70) // 30 is unread, and older than either partition's first unread record
		put(t, w.Cluster, topic, 2, 40, 50)
		w.Commit(group, kept, 9)

		line := []string{"snapshots", "restore", human.ID(snapshot.ID), "--by-time", "--json"}
		Equal(t, "one partition of it", *decode[api.Plan](t, m.run(append(line, "--topic", topic+":1")...)).Moves[0].To, 0)
		m.run(append(line, "--execute")...)
		Contains(t, m.said, "partition counts differ")
		w.expectCommits(group, topic, "0:2 1:0 2:0")
		w.expectCommits(group, kept, "0:4")
		m.fails("reset --group "+group+" --by-time --from-file "+csv, "can no longer be learned")
	})
}
