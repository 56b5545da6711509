package e2e

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/cluster"
	"tidemark/internal/monitor"
	"tidemark/internal/plans"
	"tidemark/internal/sources"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func commitFault(fault kfake.Fault) kfake.Fault {
	fault.Keys = []kmsg.Key{kmsg.OffsetCommit}
	return fault
}

func TestRefusedPartitionMakesThePlanPartial(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		open, denied := w.Topic(2, 10), w.Topic(1, 10)
		group := w.Group(open, 5, 5)
		w.Commit(group, denied, 5)
		if w.Fake != nil {
			w.Fake.Fault(commitFault(kfake.Fault{Topic: denied, Err: kerr.TopicAuthorizationFailed, Count: -1}))
		} else {
			_, err := w.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:ANONYMOUS").AllowHosts("*").Topics(denied).
				ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
			Check(t, err)
			same := kadm.OffsetsList{{Topic: denied, At: 5, LeaderEpoch: -1}}.Offsets()
			Eventually(t, "the ACL", func() bool { return w.Admin.CommitAllOffsets(t.Context(), group, same) != nil })
		}
		plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Partial)
		refused := reset.FindMove(w.moves(plan), row(group, denied, 0))
		Equal(t, "the result", refused.Result, reset.Refused)
		Contains(t, refused.Cause, "TOPIC_AUTHORIZATION_FAILED")
		entry, audited := w.lastEntry()
		Equal(t, "the entry", entry.Action+" "+entry.Detail, "plan.partial 3 partitions: 2 verified, 1 refused.")
		Contains(t, audited, "5>0 refused")
		w.expectCommits(group, denied, "0:5")
		w.expectRows(w.undo(plan), "0>5, 0>5")
	})
}

func TestRetriableRefusalIsRetried(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	for _, code := range []*kerr.Error{kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable} {
		group := w.Group(topic, 5)
		plan := w.preview(request(reset.ToEarliest{}, group))
		w.Fake.RehashCoordinators()
		w.Fake.Fault(commitFault(kfake.Fault{Err: code, Count: 2}))
		w.submit(plan, reset.Applied)
		w.expectCommits(group, topic, "0:0")
	}
}

// holdCommit delays the next commit until release is closed, and counts all commits.
func holdCommit(fake *kfake.Cluster) (commits *atomic.Int32, release chan struct{}) {
	commits, release = &atomic.Int32{}, make(chan struct{})
	fake.ControlKey(int16(kmsg.OffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) {
		if commits.Add(1) == 1 {
			fake.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	return commits, release
}

func TestCommitThatLandsLateIsRecordedAndNeverRepeated(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	commits, release := holdCommit(w.Fake)
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Unconfirmed)
	w.expectRows(plan, "5>0 unconfirmed")
	close(release)
	Eventually(t, "the late commit", func() bool { return w.reload(plan).State == reset.Applied })
	Equal(t, "commit requests", commits.Load(), 1)
	entry, audited := w.lastEntry()
	Equal(t, "the entry", entry.Action+": "+audited, "plan.applied: 5>0 verified")
}

func TestBrokenConnectionLeavesThePlanUnconfirmedAndUndoable(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	w.Fake.ControlKey(int16(kmsg.OffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Unconfirmed)
	w.expectCommits(group, topic, "0:5")
	w.expectRows(w.undo(plan), "5>5 unchosen")
}

func TestAcknowledgedCommitThatChangedNothingIsNotCalledApplied(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	w.Fake.ControlKey(int16(kmsg.OffsetCommit), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.Fake.DropControl()
		r.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Offset = 5
		return nil, nil, false
	})
	plan := w.submit(w.preview(request(reset.ToEarliest{}, group)), reset.Unconfirmed)
	Equal(t, "the cause", w.moves(plan)[0].Cause, "the old offset was read back")
	w.Commit(group, topic, 0)
	Eventually(t, "a later read-back", func() bool { return w.reload(plan).State == reset.Applied })
}

func TestFirstAnswerOfANewCoordinatorIsConfirmed(t *testing.T) {
	t.Parallel()
	c := Fake(t, kfake.NumBrokers(1))
	topic := c.Topic(1, 10)
	group := c.Group(topic, 5)
	var loaded atomic.Bool
	c.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		switch answer := r.ResponseKind().(type) {
		case *kmsg.ListGroupsResponse:
			answer.ErrorCode = kerr.CoordinatorLoadInProgress.Code
			return answer, nil, !loaded.Load()
		case *kmsg.OffsetFetchResponse:
			old := kmsg.OffsetFetchResponseGroupTopic{Topic: topic, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: 2}}}
			answer.Groups = []kmsg.OffsetFetchResponseGroup{{Group: group, Topics: []kmsg.OffsetFetchResponseGroupTopic{old}}}
			return answer, nil, !r.(*kmsg.OffsetFetchRequest).RequireStable
		}
		return nil, nil, false
	})
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	m := monitor.New(sources.Reader{Kafka: client}, &monitor.Archive{Store: Store(t, Database(t)), Interval: time.Hour})
	m.Read(t.Context())
	loaded.Store(true)
	m.Read(t.Context())
	Equal(t, "the lag", m.View().Lag, 5)
	m.Read(t.Context())
	Equal(t, "the lag, once the old commit looks like a rewind", m.View().Lag, 5)
}

func TestOneGroupIsMovedByOnePlanAtATime(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	first, second := w.preview(request(reset.ToEarliest{}, group)), w.preview(request(reset.ToLatest{}, group))
	commits, release := holdCommit(w.Fake)
	go func() { _, _ = w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: first.ID}) }()
	Eventually(t, "the commit", func() bool { return commits.Load() == 1 })
	w.expectRows(first, "5>0 unconfirmed") // the old offset is stored before the commit is sent
	_, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: second.ID})
	close(release)
	expectError(t, err, usererr.Conflict, "is being applied to "+group)
	w.await(first, reset.Applied)
	w.submit(second, reset.Stale)
}

func TestNothingIsWrittenUnlessTheOldOffsetsAreStored(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	plan := w.preview(request(reset.ToEarliest{}, group))
	Check(t, SQL(w.database, `CREATE TRIGGER disk_full BEFORE INSERT ON plan_moves EXECUTE FUNCTION refuse_change()`))
	if _, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: plan.ID}); err == nil {
		t.Fatal("the plan was applied")
	}
	w.expectCommits(group, topic, "0:5")
	Check(t, SQL(w.database, `DROP TRIGGER disk_full ON plan_moves`))
	Eventually(t, "the plan to be a preview again", func() bool { return w.reload(plan).State == reset.Previewed })
	w.submit(plan, reset.Applied)
}

// submitAside applies a plan while the test goes on, and returns a function that waits for the state that it ends in.
func (w *world) submitAside(plan *reset.Plan) func() reset.State {
	svc, ended := w.svc, make(chan reset.State, 1)
	go func() {
		defer close(ended)
		if plan, err := svc.Plans().Submit(w.t.Context(), plans.Submission{Plan: plan.ID}); err == nil {
			ended <- plan.State
		}
	}()
	return func() reset.State { return <-ended }
}

func TestSlowRequestsDoNotCostAPlanItsLease(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.Kafka.Timeout = time.Minute })
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	plan := w.preview(request(reset.ToEarliest{}, group))
	commits, answer := holdCommit(w.Fake)
	outcome := w.submitAside(plan)
	Eventually(t, "the commit", func() bool { return commits.Load() > 0 })

	unlock := Hold(t, w.database, "LOCK snapshots")
	var requests sync.WaitGroup
	for range 32 {
		requests.Go(func() { _, _ = w.svc.Snapshots().List(t.Context(), store.SnapshotFilter{}) })
	}
	Eventually(t, "the lease to outlast its first term", func() bool {
		return holds(w.database, "(SELECT until > written_at + interval '13s' FROM plan_leases JOIN plans ON id = plan_id)")
	})
	close(answer)
	Equal(t, "the state", outcome(), reset.Applied)
	unlock()
	requests.Wait()
}

func TestStoppingWaitsForAPlanThatIsBeingAppliedAndBeginsNoOther(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.Kafka.Timeout = time.Minute })
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	plan, late := w.preview(request(reset.ToEarliest{}, group)), w.preview(request(reset.ToLatest{}, group))
	commits, answer := holdCommit(w.Fake)
	outcome := w.submitAside(plan)
	Eventually(t, "the commit", func() bool { return commits.Load() > 0 })

	var stopping sync.WaitGroup
	stopping.Go(w.stop)
	Eventually(t, "another plan to be turned away", func() bool {
		_, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: late.ID})
		return usererr.Unavailable.Is(err)
	})
	close(answer)
	stopping.Wait()
	Equal(t, "the state once it has stopped", w.reload(plan).State, reset.Applied)
	Equal(t, "the answer", outcome(), reset.Applied)
}
