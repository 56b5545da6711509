package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func TestEachStrategyWritesWhatItPreviewed(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		topic := w.Topic(2, 20)
		w.Trim(topic, 0, 10)
		for _, c := range []struct {
			request       reset.Request
			rows, commits string
		}{
			{reset.Request{Strategy: reset.ToEarliest{}}, "12>10, 13>0", "0:10 1:0"},
			{reset.Request{Strategy: reset.ToLatest{}}, "12>20, 13>20", "0:20 1:20"},
			{reset.Request{Strategy: reset.ToOffset{Offset: 4}}, "12>10 clamped, 13>4", "0:10 1:4"},
			{reset.Request{Strategy: reset.ShiftBy{Offsets: -5}}, "12>10 clamped, 13>8", "0:10 1:8"},
			{reset.Request{Strategy: reset.ShiftBy{Offsets: 8}}, "12>20, 13>20 clamped", "0:20 1:20"},
			{reset.Request{Strategy: reset.ToTime{Time: w.TimeOf(15).Add(-time.Millisecond)}}, "12>15, 13>15", "0:15 1:15"},
			{reset.Request{Strategy: reset.ToTime{Time: time.Now()}}, "12>20, 13>20", "0:20 1:20"},
			{
				reset.Request{Strategy: reset.ToTime{Time: time.Now().Add(24 * time.Hour)}, Options: reset.Options{AllowClamp: true}},
				"12>20 clamped, 13>20 clamped", "0:20 1:20",
			},
			{reset.Request{Strategy: reset.CopyGroup{Source: w.Group(topic, 17, 2)}}, "12>17, 13>2", "0:17 1:2"},
			{reset.Request{Strategy: reset.DeleteOffsets{}}, "12>none, 13>none", ""},
		} {
			group := w.Group(topic, 12, 13)
			c.request.Scope = request(nil, group, topic).Scope
			plan := w.preview(&c.request)
			w.expectRows(plan, c.rows)
			w.expectCommits(group, topic, "0:12 1:13")
			w.submit(plan, reset.Applied)
			w.expectCommits(group, topic, c.commits)
			w.submit(w.undo(plan), reset.Applied)
			w.expectCommits(group, topic, "0:12 1:13")
		}
	})
}

func TestOnlyChosenPartitionsOfManyTopicsAreWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		group, topics := Name("group"), []string{w.Topic(4, 10), w.Topic(4, 10), w.Topic(4, 10)}
		for _, topic := range topics {
			w.Commit(group, topic, 5, 5, 5, 5)
		}
		plan := w.preview(request(reset.ToEarliest{}, group, topics...))
		Equal(t, "rows", plan.Summary.Chosen, 12)
		Equal(t, "read again", plan.Summary.ReadAgain, 60)
		plan = w.revise(plan, reset.Options{},
			reset.Edit{GroupPartition: row(group, topics[0], 1)},
			reset.Edit{GroupPartition: row(group, topics[1], 2), Chosen: true, Offset: new(int64(7))})
		w.submit(plan, reset.Applied)
		w.expectCommits(group, topics[0], "0:0 1:5 2:0 3:0")
		w.expectCommits(group, topics[1], "0:0 1:0 2:7 3:0")
		entry, _ := w.lastEntry()
		Equal(t, "the entry", [4]string{entry.Action, entry.Actor, entry.Reason, entry.Detail}, [4]string{
			"plan.applied", "oncall", "a test", "11 partitions: 11 verified.",
		})

		some := request(reset.ToLatest{}, group)
		some.Scope = reset.Scope{Groups: some.Groups, Topics: []reset.TopicChoice{{Topic: topics[2], Partitions: []int32{3, 9}}}}
		plan = w.submit(w.preview(some), reset.Previewed)
		Contains(t, plan.Detail, topics[2]+"/9: no such partition")
		w.submit(w.revise(plan, reset.Options{SkipUnmovable: true}), reset.Applied)
		w.expectCommits(group, topics[2], "0:0 1:0 2:0 3:10")
	})
}

func TestOffsetPastTheEndStopsThePlan(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 2000)
		group := w.Group(topic, 100)
		plan := w.submit(w.preview(request(reset.ToOffset{Offset: 15000}, group)), reset.Previewed)
		Contains(t, plan.Detail, "15,000 is past the log end, 2,000")
		w.expectCommits(group, topic, "0:100")
		entry, audited := w.lastEntry()
		Equal(t, "the entry", entry.Action+": "+audited, "plan.refused: 100>15,000 past-end")
		w.submit(w.revise(plan, reset.Options{AllowClamp: true}), reset.Applied)
		w.expectCommits(group, topic, "0:2000")
	})
}

func TestRunningGroupIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 10)
		group, stopped := w.Group(topic, 5), w.Group(topic, 6)
		both := request(reset.ToEarliest{}, group)
		both.Groups = append(both.Groups, stopped)
		plan := w.preview(both)
		w.Member(group, topic)
		Contains(t, w.submit(plan, reset.Previewed).Detail, "Nothing was written", group, "1 member: member on ")
		w.expectCommits(stopped, topic, "0:6")
		w.submit(w.revise(plan, reset.Options{SkipUnmovable: true}), reset.Applied)
		w.expectCommits(group, topic, "0:5")
		w.expectCommits(stopped, topic, "0:0")
	})
}

func TestUnknownGroupIsCreatedOnlyOnRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(2, 10)
		source, target := w.Group(topic, 3, 4), Name("biling")
		copying := request(reset.CopyGroup{Source: source}, target)
		_, err := w.svc.Plans().Preview(t.Context(), copying)
		expectError(t, err, usererr.NotFound, target)
		copying.Options.CreateGroup = true
		plan := w.preview(copying)
		listed, err := w.Admin.ListGroups(t.Context())
		Check(t, err)
		Equal(t, "the group", listed[target].Group, "")

		w.submit(plan, reset.Applied)
		w.expectCommits(target, topic, "0:3 1:4")
		w.expectCommits(source, topic, "0:3 1:4")
		undo := w.undo(plan)
		Equal(t, "what the reset policy decides", [2]int64{undo.Summary.CouldReadAgain, undo.Summary.CouldSkip}, [2]int64{7, 13})
		w.submit(undo, reset.Applied)
		w.expectCommits(target, topic, "")
	})
}

func TestCommitThatMovedMakesThePlanStale(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(3, 20)
		group := w.Group(topic, 10, 10, 10)
		plan := w.revise(
			w.preview(request(reset.ShiftBy{Offsets: -5}, group)), reset.Options{}, reset.Edit{GroupPartition: row(group, topic, 2)},
		)
		w.Commit(group, topic, 10, 12)
		Contains(t, w.submit(plan, reset.Stale).Detail, topic+"/1 changed from 10 to 12")
		w.expectCommits(group, topic, "0:10 1:12 2:10")

		again := w.revise(plan, reset.Options{})
		w.expectRows(again, "10>5, 12>7, 10>5 unchosen")
		w.Trim(topic, 0, 8)
		w.expectRows(w.submit(again, reset.Applied), "10>8 verified clamped, 12>7 verified, 10>5 unchosen")
		w.expectCommits(group, topic, "0:8 1:7 2:10")
	})
}

func TestApplyingTwiceAppliesOnce(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 20)
	group := w.Group(topic, 10)
	plan := w.preview(request(reset.ShiftBy{Offsets: 1}, group))
	var clicks sync.WaitGroup
	for range 6 {
		clicks.Go(func() {
			if _, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: plan.ID, Seen: plan.Revision}); err != nil {
				t.Error(err)
			}
		})
	}
	clicks.Wait()
	w.Commit(group, topic, 10)
	w.submit(plan, reset.Applied)
	w.expectCommits(group, topic, "0:10")
	entries, err := w.svc.AuditLog().List(t.Context(), store.AuditFilter{Limit: 10})
	Check(t, err)
	Equal(t, "entries", len(entries), 1)
}

func TestPlanChangedBySomeoneElseIsNotApplied(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 20)
	group := w.Group(topic, 10)
	seen := w.preview(request(reset.ToEarliest{}, group))
	w.revise(seen, reset.Options{}, reset.Edit{GroupPartition: row(group, topic, 0)})
	_, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: seen.ID, Seen: seen.Revision})
	expectError(t, err, usererr.Conflict, "has changed")
	_, err = w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: seen.ID})
	expectError(t, err, usererr.Invalid, "No partition is chosen")
}

func TestMetadataAndEpochStayWithTheirOffset(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, group := w.Topic(1, 20), Name("group")
		original := kadm.Offset{Topic: topic, At: 7, LeaderEpoch: 0, Metadata: "state\x00é"}
		Check(t, w.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsList{original}.Offsets()))
		held := func() kadm.Offset {
			o := w.Fetched(group)[topic][0]
			return kadm.Offset{Topic: o.Topic, At: o.At, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata}
		}
		snapshot := w.snapshot(group)

		plan := w.move(request(reset.ToOffset{Offset: 9}, group))
		Equal(t, "after a move", held(), kadm.Offset{Topic: topic, At: 9, LeaderEpoch: -1})
		w.submit(w.undo(plan), reset.Applied)
		Equal(t, "after the undo", held(), original)

		edited, err := w.svc.Snapshots().Edit(t.Context(), snapshot.ID, "", []reset.Edit{{
			GroupPartition: row(group, topic, 0), Chosen: true, Offset: new(int64(3)),
		}})
		Check(t, err)
		w.move(restore(edited))
		Equal(t, "after restoring an edit", held(), kadm.Offset{Topic: topic, At: 3, LeaderEpoch: -1})
		w.move(restore(snapshot))
		Equal(t, "after restoring", held(), original)
	})
}

func TestOffsetsOfAnAbandonedTopicCanBeDeletedWhileRunning(t *testing.T) {
	w := apacheWorld(t)
	old, current := w.Topic(1, 10), w.Topic(1, 10)
	group := w.Group(old, 4)
	w.Commit(group, current, 5)
	w.Member(group, current)
	w.viewed(group, func(g *overview.Group) bool { return g.Unsubscribed(old) })
	Equal(t, "rows marked unassigned", strings.Count(w.site().get(groupURL(group)), ">unassigned<"), 1)
	w.submit(w.preview(request(reset.DeleteOffsets{}, group, current)), reset.Previewed)
	w.move(request(reset.DeleteOffsets{}, group, old))
	w.expectCommits(group, old, "")
	w.expectCommits(group, current, "0:5")
}
