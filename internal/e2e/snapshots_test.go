package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/snapshots"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func (w *world) snapshot(groups ...string) *snapshot.Snapshot {
	w.t.Helper()
	snapshot, err := w.svc.Snapshots().Take(w.t.Context(), snapshots.Request{Groups: groups, AllGroups: len(groups) == 0})
	Check(w.t, err)
	return snapshot
}

func restore(snapshot *snapshot.Snapshot) *reset.Request {
	return &reset.Request{Strategy: reset.Restore{Snapshot: snapshot.ID}}
}

func TestSnapshotRestoresAllOrPart(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, other := w.Topic(2, 20), w.Topic(1, 20)
		first, second := w.Group(topic, 1, 2), w.Group(topic, 3, 4)
		w.Commit(first, other, 5)
		snapshot := w.snapshot(first, second)
		w.Commit(first, topic, 11, 2)
		w.Commit(first, other, 15)
		_, err := w.Admin.DeleteGroup(t.Context(), second)
		Check(t, err)

		comparison, err := w.svc.Snapshots().Compare(t.Context(), snapshot.ID, 0)
		Check(t, err)
		Equal(t, "differences and agreements", [2]int{len(comparison.Differences), comparison.Same}, [2]int{4, 1})

		part := restore(snapshot)
		part.Scope = request(nil, first, other).Scope
		w.move(part)
		w.expectCommits(first, other, "0:5")
		w.expectCommits(first, topic, "0:11 1:2")

		w.move(restore(snapshot))
		w.expectCommits(first, topic, "0:1 1:2")
		w.expectCommits(second, topic, "0:3 1:4")

		renamed := restore(snapshot)
		renamed.As = Name("renamed")
		_, err = w.svc.Plans().Preview(t.Context(), renamed)
		expectError(t, err, usererr.Invalid, "Only one group")
		renamed.Groups = []string{second}
		plan := w.submit(w.preview(renamed), reset.Previewed)
		w.submit(w.revise(plan, reset.Options{CreateGroup: true}), reset.Applied)
		w.expectCommits(renamed.As, topic, "0:3 1:4")
	})
}

func TestEditingASnapshotMakesAnother(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(3, 20)
	group := w.Group(topic, 1, 2, 3)
	parent := w.snapshot()
	child, err := w.svc.Snapshots().Edit(t.Context(), parent.ID, "mended", []reset.Edit{
		{GroupPartition: row(group, topic, 0), Chosen: true, Offset: new(int64(9))}, {GroupPartition: row(group, topic, 1)},
	})
	Check(t, err)
	Equal(t, "the parent", child.Parent, parent.ID)
	entry, changes := w.lastEntry()
	Equal(t, "the entry", entry.Action+": "+changes, "snapshot.edited: 1>9, 2>none")
	comparison, err := w.svc.Snapshots().Compare(t.Context(), parent.ID, 0)
	Check(t, err)
	Equal(t, "rows of the parent that still match", comparison.Same, 3)

	Check(t, w.svc.Snapshots().Delete(t.Context(), parent.ID))
	entry, _ = w.lastEntry()
	Equal(t, "the entry", entry.Action+" "+entry.Groups[0], "snapshot.deleted "+group)
	_, err = w.svc.Plans().Preview(t.Context(), restore(parent))
	expectError(t, err, usererr.NotFound)
	w.expectRows(w.preview(restore(child)), "1>9, 3>3")
}

func TestOffsetsAreRefusedOnARecreatedTopic(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 20)
		group := w.Group(topic, 7)
		snapshot, early := w.snapshot(group), w.preview(request(reset.ToEarliest{}, group))
		w.DeleteTopic(topic)
		w.CreateTopic(topic, 1, 1, nil)
		w.Produce(topic, 1, 0, 20)
		Eventually(t, "the old commits to go", func() bool { return w.Commits(group, topic) == "" })

		Contains(t, w.submit(early, reset.Stale).Detail, "re-created")
		plan := w.submit(w.preview(restore(snapshot)), reset.Previewed)
		Contains(t, plan.Detail, "re-created")
		w.submit(w.revise(plan, reset.Options{SameOffsets: true}), reset.Applied)
		w.expectCommits(group, topic, "0:7")
	})
}

func TestOffsetsAreRefusedOnAnotherCluster(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 20)
	group := w.Group(topic, 7)
	snapshot, early := w.snapshot(group), w.preview(request(reset.ToEarliest{}, group))
	w.stop()
	w.Cluster = Fake(t, kfake.ClusterID("another"), kfake.SeedTopics(1, topic))
	w.start()
	Contains(t, w.submit(early, reset.Stale).Detail, "another cluster")
	Contains(t, w.submit(w.preview(restore(snapshot)), reset.Previewed).Detail, "another cluster")
	w.expectCommits(group, topic, "")
}
