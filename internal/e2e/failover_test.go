package e2e

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

// mirrored is a Tidemark in front of two clusters. On east, billing has read orders up to 60 and 80, of 100 records on each partition.
// West's east.orders has those from 10 on.
type mirrored struct {
	*terminal
	program    *program
	east, west *Cluster
}

func newMirrored(t *testing.T, flags ...string) *mirrored {
	t.Helper()
	t.Parallel()
	east, west := Fake(t, kfake.ClusterID("east-id")), Fake(t, kfake.ClusterID("west-id"))
	west.Epoch = east.Epoch
	east.CreateTopic("orders", 2, 1, nil)
	east.Produce("orders", 2, 0, 100)
	east.Commit("billing", "orders", 60, 80)
	west.CreateTopic("east.orders", 2, 1, nil)
	west.Produce("east.orders", 2, 10, 100)
	settings := fileOf(t, "t.yaml", fmt.Sprintf(
		"clusters: [{name: east, brokers: %q}, {name: west, brokers: %q}]", east.Brokers[0], west.Brokers[0],
	))
	p, m := serveWith(t, append(flags, "--snapshot-every", "0", "--config", settings)...)
	w := &mirrored{m, p, east, west}
	w.remembered("east", "billing", "orders 0 60 ")
	w.awaitTopic("west", "east.orders")
	return w
}

// remembered waits until history has a line of a group, and the time index has every topic that a group reads.
func (w *mirrored) remembered(cluster, group, line string) {
	w.t.Helper()
	Eventually(w.t, "history", func() bool {
		out, _ := w.try("groups", "describe", group, "--cluster", cluster, "--at", time.Now().Format(time.RFC3339Nano))
		return strings.Contains(squeezed(out), line) && holds(w.program.database(), `NOT EXISTS (
			SELECT FROM history_series LEFT JOIN anchors USING (cluster_id, topic_id) WHERE kind = 'commits' AND anchors IS NULL)`)
	})
}

func (w *mirrored) awaitTopic(cluster, topic string) {
	w.t.Helper()
	Eventually(w.t, "the view of "+topic, func() bool {
		out, _ := w.try("topics", "list", "--cluster", cluster)
		return strings.Contains(out, topic)
	})
}

func (w *mirrored) plan(line string) api.Plan {
	w.t.Helper()
	return decode[api.Plan](w.t, w.run(strings.Fields(line+" --json")...))
}

// checkpoint writes one of billing's. But for its numbers, the bytes are those of Kafka's Checkpoint class, as in offsets/mirror.
func (w *mirrored) checkpoint(partition int32, upstream, downstream int64) {
	w.t.Helper()
	key, _ := hex.DecodeString(fmt.Sprintf("000762696c6c696e67000b656173742e6f7264657273%08x", partition))
	value, _ := hex.DecodeString(fmt.Sprintf("0000%016x%016x0000", upstream, downstream))
	Check(w.t, w.west.Client.ProduceSync(w.t.Context(), &kgo.Record{Topic: "east.checkpoints.internal", Key: key, Value: value}).FirstErr())
}

const (
	toWest     = "reset --cluster west --from-cluster east "
	toTheCopy  = toWest + "--map-topic *=east.* "
	backToEast = "reset --cluster east --from-cluster west --group billing "
)

func TestTopicsAreMappedForEveryKindOfSavedOffsets(t *testing.T) {
	w := newMirrored(t)
	w.fails(toWest+"--group billing", "no such topic", "give: --map-topic '*=east.*' --by-time")
	w.fails(toTheCopy+"--group billing --execute", "saved on another topic, orders", "--by-time")
	w.run("snapshots", "take", "--cluster", "east")
	snapshot := fileOf(t, "snapshot.json", w.run("snapshots", "export", "1", "--cluster", "east"))
	csv := fileOf(t, "offsets.csv", "billing,orders,0,60\nbilling,orders,1,80\n")
	for line, want := range map[string]string{
		toTheCopy + "--group billing --by-time":                                                    "0:50 1:70",
		toTheCopy + "--group billing --by-time --topic orders:1":                                   "0:0 1:70",
		toTheCopy + "--group billing --by-time --topic east.orders:0":                              "0:50 1:0",
		"snapshots restore 1 --cluster west --map-topic orders=east.orders --by-time":              "0:50 1:70",
		"reset --cluster west --all-groups --map-topic *=east.* --by-time --from-file " + snapshot: "0:50 1:70",
		"reset --cluster west --all-groups --map-topic *=east.* --same-offsets --from-file " + csv: "0:60 1:80",
	} {
		w.west.Commit("billing", "east.orders", 0, 0)
		w.plan(line + " --assume-stopped --execute")
		Equal(t, "the commits after "+line, w.west.Commits("billing", "east.orders"), want)
	}
	// A CSV file has no ids by which its numbers could be told from those of the other topic.
	w.fails("reset --cluster west --all-groups --map-topic *=east.* --execute --from-file "+csv, "saved on another topic")
	w.fails("snapshots restore 1 --cluster west", "--map-topic '*=east.*'")

	w.east.CreateTopic("orders-v2", 2, 1, nil)
	w.east.Produce("orders-v2", 2, 30, 100)
	w.plan("reset --cluster east --group billing --map-topic *=*-v2 --by-time --execute --as-of " + time.Now().Format(time.RFC3339Nano))
	Equal(t, "the commits from history", w.east.Commits("billing", "orders-v2"), "0:30 1:50")

	w.fails(toWest+"--group billing --map-topic orders=orders-v2", "both orders and orders-v2 would go to orders-v2")
	w.fails(toWest+"--group billing --map-topic order=x", "order=x matches none of the chosen topics")
	w.fails(toWest+"--group billing --map-topic *=east", "one * on each side")
	w.fails("reset --cluster west --group billing --all-topics --to-earliest --map-topic a=b", "Topics are mapped for offsets from")

	w.west.CreateTopic("orders", 2, 1, nil) // west's own
	w.plan(toWest + "--group billing --topic orders --by-time")
	Contains(t, w.said, "give: --map-topic '*=east.*'")
}

func TestMappingNeedsRightsOnBothNames(t *testing.T) {
	w := newMirrored(t)
	w.run("snapshots", "take", "--cluster", "east")
	file := fileOf(t, "snapshot.json", w.run("snapshots", "export", "1", "--cluster", "east"))
	operator := func(cluster, topic string) access.Grant {
		return access.Grant{Role: access.Operator, Clusters: access.Patterns{cluster}, Topics: access.Patterns{topic}}
	}
	w.program.setUp(w.program.setupPath())
	fromFile := "reset --cluster west --all-groups --map-topic *=east.* --by-time --from-file " + file

	oldName := w.invite("old-name", operator("*", "orders"))
	oldName.fails(toTheCopy+"--group billing --by-time", "you lack the operator role")
	_, err := oldName.try(strings.Fields(toWest + "--group billing")...)
	lacks(t, err.Error()+oldName.said, "east.*", "east.orders")

	newName := w.invite("new-name", operator("*", "east.*"))
	newName.fails(fromFile, "viewer role on topic orders of cluster east")
	newName.fails(toTheCopy+"--group billing --by-time", "None of the chosen offsets")

	w.invite("both", operator("east", "orders"), operator("west", "east.*")).run(strings.Fields(fromFile)...)
}

func TestCheckpointsAreShownAndUsedOnlyWhereTheySkipNothing(t *testing.T) {
	w := newMirrored(t)
	w.fails(toTheCopy+"--group billing --use-checkpoints", "None of MirrorMaker's checkpoints was found")
	w.west.CreateTopic("east.checkpoints.internal", 1, 1, nil)
	w.checkpoint(0, 30, 11)
	w.checkpoint(0, 60, 45)
	for range 1500 { // more than the first look back takes in
		w.checkpoint(1, 90, 80) // the group has been rewound since
	}
	Contains(t, squeezed(w.run(strings.Fields(toTheCopy+"--group billing --by-time")...)),
		"BY-TIME CHECKPOINT", "east.orders 0 - 50 - - 50 45", "offset 90, which is ahead of the commit, 80")
	Contains(t, w.said, "billing reads no record again", "a checkpoint for 1 partition. With --use-checkpoints")
	lacks(t, w.said, "first commit")
	plan := w.plan(toTheCopy + "--group billing --use-checkpoints --execute")
	Equal(t, "the commits", w.west.Commits("billing", "east.orders"), "0:45 1:70")
	Equal(t, "what is read again", boundOf(t, plan, "billing"), 5)
	Equal(t, "the checkpoint of a group under another name",
		*w.plan(toTheCopy + "--group other --from-group billing --create-group --use-checkpoints").Moves[0].To, 45)

	w.checkpoint(0, 55, 75) // as from before the copy was re-created
	w.checkpoint(1, 70, 5000)
	plan = w.plan(toTheCopy + "--group billing --use-checkpoints")
	Contains(t, plan.Moves[0].Translation.Checkpoint.Unsafe, "further on than the commit can")
	Contains(t, plan.Moves[1].Translation.Checkpoint.Unsafe, "past the end")
	Equal(t, "the targets", fmt.Sprint(*plan.Moves[0].To, *plan.Moves[1].To), "50 70")

	w.west.Produce("east.checkpoints.internal", 1, 0, 1)
	w.plan(toTheCopy + "--group billing --by-time")
	Contains(t, w.said, "may be missing", "a record is not a checkpoint")
}

func TestAllGroupsFailOverWithTheSourceDown(t *testing.T) {
	w := newMirrored(t)
	member := w.east.Member("billing", "orders")
	w.plan(toTheCopy + "--group billing --by-time")
	Contains(t, w.said, "billing reads an unknown number of records again, since the group is still reading")
	member.Close()
	w.east.Produce("orders", 2, 100, 104) // which never reach west
	w.east.Commit("audit", "orders", 20, 103)
	w.remembered("east", "audit", "orders 1 103 ")
	w.run("snapshots", "take", "--cluster", "east")
	w.east.Fake.Close()
	w.program = w.program.restart(t, syscall.SIGTERM)
	w.site = w.program.site

	w.fails("snapshots restore 1 --cluster west", "--map-topic '*=east.*'")
	w.plan("snapshots restore 1 --cluster west --map-topic *=east.* --by-time --create-group")
	Contains(t, w.said,
		"audit reads an unknown number of records again, since this cluster lacks records that the group has read",
		"billing reads at most 60 records again, or about 0 if it got no further than its saved commits")

	// The time index has only the first record of each partition, which west lacks.
	w.plan(toTheCopy + "--all-groups --by-time --execute")
	Contains(t, w.said, "the last that history has", "billing reads at most 180 records again", "On 4 partitions this log begins after")
	Equal(t, "the commits", w.west.Commits("billing", "east.orders")+", "+w.west.Commits("audit", "east.orders"), "0:0 1:0, 0:0 1:0")
}

func TestGroupWhoseMetadataWasCutFailsOverWithTheSourceDown(t *testing.T) {
	w := newMirrored(t, "--history-size", "16MiB")
	commitNoise(t, w.east, "noisy", w.east.Topic(40, 0), 40, 0)
	commitNoise(t, w.east, "noisy", "orders", 2, 69)
	w.remembered("east", "noisy", "orders 1 69 ")
	w.east.Fake.Close()

	w.plan(toTheCopy + "--group noisy --topic east.orders --by-time --execute")
	Contains(t, w.said, "the last that history has", "did not keep the commit metadata of noisy")
	Equal(t, "the commits", w.west.Commits("noisy", "east.orders"), "0:0 1:0")
}

func TestFailingBackReadsWhatNeverReachedTheMirror(t *testing.T) {
	w := newMirrored(t)
	w.east.Produce("orders", 2, 100, 110)      // which never reach west
	put(t, w.west, "east.orders", 1, 104, 105) // written to the copy, at the very times of two of those
	w.west.Commit("billing", "east.orders", 90, 92)
	w.west.Commit("new", "east.orders", 90, 92)

	w.fails(backToEast, "give: --map-topic 'east.*=*' --by-time")
	plan := w.plan(backToEast + "--map-topic east.*=* --by-time --execute")
	Equal(t, "the commits", w.east.Commits("billing", "orders"), "0:99 1:80")
	Contains(t, w.said, ", 0 skipped", "On 1 partition the group stands at a record of the copy that is not in this log")
	Equal(t, "the offsets that were read on west", plan.Summary.ReadElsewhere, 39)
	w.fails("reset --cluster east --from-cluster west --group new --map-topic east.*=* --by-time", "no commit here to stay at")

	// Under the identity policy, only the checkpoints topic tells which log is the copy.
	w.west.CreateTopic("orders", 2, 1, nil)
	w.west.Produce("orders", 2, 0, 100)
	w.west.Produce("orders", 2, 200, 210)
	w.west.Commit("billing", "orders", 110, 90)
	w.west.CreateTopic("east.checkpoints.internal", 1, 1, nil)
	w.awaitTopic("west", "east.checkpoints.internal")
	plan = w.plan(backToEast + "--topic orders --by-time")
	Equal(t, "the targets", fmt.Sprint(*plan.Moves[0].To, *plan.Moves[1].To), "99 90")
	Contains(t, w.said, "On 1 partition the group fails back to a topic of the same name")

	// What was written to west is now mirrored back, and lands after the records that west never had.
	w.east.Produce("orders", 2, 200, 210)
	w.west.Commit("billing", "orders", 105, 90)
	plan = w.plan(backToEast + "--topic orders --by-time")
	Equal(t, "the targets", fmt.Sprint(*plan.Moves[0].To, *plan.Moves[1].To), "99 90")
	Contains(t, w.said, "On 1 partition this log has more offsets than the copy")
}

func TestFailoverOnThePages(t *testing.T) {
	w := newMirrored(t)
	w.east.Commit("audit", "orders", 20, 100)
	w.west.CreateTopic("east.checkpoints.internal", 1, 1, nil)
	w.checkpoint(0, 60, 45)
	w.checkpoint(1, 90, 80)
	w.run("snapshots", "take", "--cluster", "east")
	w.program.setUp(w.program.setupPath())
	Contains(t, w.post("/c/east/snapshots/1/restore", http.StatusUnprocessableEntity, "cluster", "west", "map_topics", "orders"),
		"is not a mapping", `value="orders" aria-invalid`)
	Contains(t, w.post("/c/east/snapshots/1/restore", http.StatusOK, "cluster", "west", "map_topics", "'orders = east.orders'"),
		"east.orders/1", "Saved at 80 on orders")
	Contains(t, w.post("/c/west/move?group=billing", http.StatusOK, "strategy", "cluster", "cluster", "east", "map_topics", "*=east.*"),
		"east.orders/1", "Saved at 80 on orders")

	b := signedIn(t, w.site)
	b.Open(w.base + "/c/west/plans")
	b.Follow(`a[href="./move?failover"]`)
	b.Shoot("failover-form")
	b.Press("Preview on west")
	b.Shoot("failover-suggestion")
	b.Eval(`document.querySelector("[name='chosen.0']").checked = false`) // which stays left out under its new name
	b.Press("Map *=east.*")
	Contains(t, b.Text(), "audit reads at most 1 record again", "That is not used")
	b.Shoot("failover-checkpoints")
	b.Press("Use MirrorMaker's offsets")
	Contains(t, b.Text(), "billing reads at most 5 records again")
	b.Press("Apply now on west")
	b.Await("The offsets were read back")
	b.Shoot("failover-applied")
	Equal(t, "the commits", w.west.Commits("billing", "east.orders")+", "+w.west.Commits("audit", "east.orders"), "0:45 1:70, 1:89")
}
