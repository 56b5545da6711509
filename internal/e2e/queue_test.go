package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"tidemark/internal/human"
	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func TestQueuedPlanFiresWhenTheGroupStops(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(3, 100)
		group := w.Group(topic, 60, 40, 40)
		member := w.Member(group, topic)
		plan := w.submit(w.preview(request(reset.ToOffset{Offset: 50}, group)), reset.Queued)

		_, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: w.preview(request(reset.ToLatest{}, group)).ID, Wait: time.Hour})
		expectError(t, err, usererr.Conflict, "is queued for "+group)

		w.stop()
		w.Progress(member, topic, 0, 70)
		w.start()
		w.Progress(member, topic, 1, 45)
		w.Progress(member, topic, 2, 55)
		member.Close()
		w.expectRows(w.await(plan, reset.Partial), "70>50 verified, 45>50 verified, 55>50 left-alone")
		w.expectCommits(group, topic, "0:50 1:50 2:55")
		w.submit(w.undo(plan), reset.Applied)
		w.expectCommits(group, topic, "0:70 1:45 2:55")
	})
}

func TestQueuedPlanCanBeCancelledAndExpires(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	member := w.Member(group, topic)
	cancelled := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Queued)
	_, err := w.svc.Plans().Cancel(t.Context(), cancelled.ID, "")
	Check(t, err)
	entry, _ := w.lastEntry()
	Equal(t, "the entry", entry.Action, "plan.cancelled")

	expiring, err := w.svc.Plans().Submit(t.Context(), plans.Submission{
		Plan: w.preview(request(reset.ToEarliest{}, group)).ID, Wait: 300 * time.Millisecond,
	})
	Check(t, err)
	w.await(expiring, reset.Expired)
	member.Close()
	w.nextRead()
	w.expectCommits(group, topic, "0:5")
}

func TestAnotherMoveMakesAQueuedPlanStale(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 100)
	for name, interfere := range map[string]func(stopped string){
		"a rewind elsewhere": func(stopped string) { w.Commit(stopped, topic, 30) },
		"a jump elsewhere": func(stopped string) {
			w.reads(6)
			w.Commit(stopped, topic, 80)
		},
		"a plan of ours, while the queue is not watched": func(stopped string) {
			w.stop()
			w.renew()
			w.move(request(reset.ToOffset{Offset: 80}, stopped))
			w.start()
		},
	} {
		running, stopped := w.Group(topic, 50), w.Group(topic, 50)
		member := w.Member(running, topic)
		both := request(reset.ToEarliest{}, running)
		both.Groups = append(both.Groups, stopped)
		plan := w.submit(w.preview(both), reset.Queued)
		interfere(stopped)
		member.Close()
		w.await(plan, reset.Stale)
		Equal(t, "commits after "+name, w.Commits(running, topic), "0:50")
	}
}

func TestGroupThatCommitsWithoutMembersCountsAsRunning(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 100)
		group := w.Group(topic, 1)
		for range 4 { // our own moves forward are no sign of life
			w.nextRead()
			w.move(request(reset.ShiftBy{Offsets: 1}, group))
		}
		w.nextRead()
		Equal(t, "its status", w.svc.Groups().View().Group(group).Status, health.Stopped)
		at := int64(10)
		advance := func() { w.reads(5); at++; w.Commit(group, topic, at); w.nextRead() }
		advance()
		Equal(t, "blockers after one outside move", len(w.preview(request(reset.ToEarliest{}, group)).Summary.Blockers), 0)
		advance()
		advance()
		plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Previewed)
		Contains(t, plan.Detail, "something keeps committing")
		Contains(t, plan.Notes[0], "Flink")
		Equal(t, "blockers on the user's word", len(w.revise(
			w.preview(request(reset.ToEarliest{}, group)), reset.Options{AssumeStopped: true},
		).Summary.Blockers), 0)

		w.submit(plan, reset.Queued)
		w.stop()
		w.start() // the new monitor has seen no commits yet
		w.nextRead()
		w.Commit(group, topic, 15)
		w.expectRows(w.await(plan, reset.Applied), "15>0 verified")
	})
}

func TestOpenTransactionalCommitHoldsUpAPlan(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 100)
	group, txn := w.Group(topic, 50), Name("txn")
	plan := w.preview(request(reset.ToEarliest{}, group))
	id, epoch, err := w.NewClient(kgo.TransactionalID(txn)).ProducerID(t.Context())
	Check(t, err)
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = txn, group, id, epoch
	_, err = add.RequestWith(t.Context(), w.Client)
	Check(t, err)
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = txn, group, id, epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 60, LeaderEpoch: -1}},
	}}
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(commit.Key(), 5) // later ones name the topic by its id
	answer, err := commit.RequestWith(t.Context(), w.NewClient(kgo.MaxVersions(versions)))
	Check(t, err)
	Equal(t, "the answer", answer.Topics[0].Partitions[0].ErrorCode, 0)

	Equal(t, "lags", lags(w.group(group)), "50")
	Contains(t, w.submit(plan, reset.Previewed).Detail, "open transaction")
}

func TestQueuedReplayCoversThePartitionsThatWereQuiet(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(3, 100)
	group := w.Group(topic, 60, 0)
	member := w.Member(group, topic)
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group, topic)), reset.Queued)
	w.Progress(member, topic, 1, 45)
	w.Progress(member, topic, 2, 55)
	member.Close()
	w.expectRows(w.await(plan, reset.Applied), "60>0 verified, 45>0 verified, 55>0 verified")
	w.expectCommits(group, topic, "0:0 1:0 2:0")
}

func TestMemberThatOnlyAPreviewSawMakesNoOutsideMove(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 100)
	group, other := w.Group(topic, 10), w.Group(topic, 10)
	w.config.Interval = time.Hour // so the cluster is read only at the start, and after a plan
	w.start()
	Eventually(t, "history to begin", func() bool { _, err := w.svc.Groups().At(t.Context(), group, time.Now()); return err == nil })

	member := w.Member(group, topic)
	w.preview(request(reset.ToEarliest{}, group))
	w.Progress(member, topic, 0, 45)
	member.Close()
	w.move(request(reset.ToLatest{}, other))
	Eventually(t, "history to have the progress", func() bool {
		past, err := w.svc.Groups().At(t.Context(), group, time.Now())
		return err == nil && past.Lag.Value == 55
	})
	events, err := w.svc.AuditLog().List(t.Context(), store.AuditFilter{Only: store.Events, Limit: 1})
	Check(t, err)
	Equal(t, "the events", len(events), 0)
}

func TestQueuedPlanNamesTheMembersThatItWaitsForNow(t *testing.T) {
	w := fakeWorld(t)
	topic, s := w.Topic(2, 10), w.site()
	group := w.Group(topic, 5, 5)
	first := w.Member(group, topic)
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Queued)
	page := func() string { return s.get("/plans/" + human.ID(plan.ID)) }
	w.NewClient(
		kgo.ClientID("newcomer"), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.DisableAutoCommit(), kgo.Balancers(kgo.RangeBalancer()),
	)
	Eventually(t, "both members", func() bool { return strings.Contains(page(), "with 2 members") })
	first.Close()
	Eventually(t, "the one that is left", func() bool { return strings.Contains(page(), "with 1 member: newcomer") })
	Equal(t, "its revision", w.reload(plan).Revision, plan.Revision)
}

func TestQueuedPlanDoesNotFireFromARestoredDatabase(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	member := w.Member(group, topic)
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Queued)
	w.stop()
	w.store.Close()
	member.Close()
	w.store = Store(t, CopyOfDatabase(t, w.database))
	w.start()
	Contains(t, w.await(plan, reset.Stale).Detail, "restored")
	w.expectCommits(group, topic, "0:5")
}
