package e2e

import (
	"strings"
	"testing"
	"time"

	"tidemark/internal/cluster"
	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func TestAMixedMoveByKafkasToolIsOneEventAndIsPutBackWhole(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(6, 45)
	group := w.Group(topic, 10, 20, 30, 40)
	w.recorded(group)
	KafkaTool(t, "--reset-offsets", "--group", group, "--topic", topic, "--to-offset", "25", "--execute")
	w.awaitEvents(group, "outside.rewind 10>25, 20>25, 30>25, 40>25, none>25, none>25")
	entries, err := w.svc.AuditLog().List(t.Context(), store.AuditFilter{Group: group, Limit: 1})
	Check(t, err)
	Equal(t, "its detail", entries[0].Detail,
		"Commits went back on 2 partitions, went forward on 2 partitions and appeared on 2 partitions. It came from outside the group.")
	w.move(&reset.Request{Strategy: reset.PutBack{Event: entries[0].ID}})
	w.expectCommits(group, topic, "0:10 1:20 2:30 3:40")
}

func TestAJumpThatIsHeldBackSurvivesARestart(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 100)
	group := w.Group(topic, 10)
	w.recorded(group)
	w.Commit(group, topic, 80)
	Eventually(t, "the jump to be held", func() bool { return holds(w.database, "EXISTS (TABLE held_jumps)") })
	w.restart(func(*cluster.Config) {})
	w.awaitEvents(group, "outside.jump 10>80")
	w.recorded(group)
	Equal(t, "the events later", w.events(group), "outside.jump 10>80")
}

// backfill records the cluster as it is now, as if it had been read at other times.
func (w *world) backfill(times ...time.Time) {
	w.t.Helper()
	client := kafka.NewClient(w.config.Kafka)
	defer client.Close()
	state, err := client.Read(w.t.Context(), offsets.Query{AllGroups: true})
	Check(w.t, err)
	Check(w.t, w.clusters[0].Backfill(w.t.Context(), func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		for _, at := range times {
			if !yield(offsets.Window{From: at.Add(-time.Second), To: at.Truncate(time.Millisecond)}, state) {
				return
			}
		}
	}))
}

func TestEventsAreRecordedWhileABackupHoldsItsLocks(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 100)
	group := w.Group(topic, 10)
	var past []time.Time // enough for old chunks to be due for dropping
	for ago := 12 * time.Hour; ago > time.Hour; ago -= 20 * time.Minute {
		past = append(past, time.Now().Add(-ago))
	}
	w.backfill(past...)
	Hold(t, w.database, `DO $$ BEGIN
		EXECUTE (SELECT 'LOCK ' || string_agg(tablename, ', ') || ' IN ACCESS SHARE MODE' FROM pg_tables WHERE schemaname = 'public');
	END $$`)
	w.start()
	w.recorded(group)
	w.Commit(group, topic, 80)
	w.awaitEvents(group, "outside.jump 10>80")
}

func TestHistoryGoesOnAfterARunWithAFastClock(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 100)
	group := w.Group(topic, 80)
	w.backfill(time.Now().Add(-time.Minute), time.Now().Add(time.Hour), time.Now().Add(61*time.Minute))
	w.start()
	w.recorded(group)
	w.Commit(group, topic, 10)
	w.awaitEvents(group, "outside.rewind 80>10")
	w.restart(func(*cluster.Config) {})
	w.recorded(group)
	Equal(t, "the events after a restart", w.events(group), "outside.rewind 80>10")
	Equal(t, "entries that say so", strings.Count(w.terminal().run("audit"), "outside.clock-set-back"), 1)
}

func TestAnOutsideMoveMakesAnAwaitingPlanStaleHoweverManyEventsFollow(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	topic := w.Topic(1, 1000)
	group := w.Group(topic, 100)
	w.recorded(group)
	plan := w.submit(w.preview(request(reset.ToOffset{Offset: 50}, group)), reset.Awaiting)
	w.Commit(group, topic, 900)
	w.awaitEvents(group, "outside.jump 100>900")
	Check(t, SQL(w.database, `INSERT INTO audit (cluster, actor, action, subject, reason, detail, groups, row_count, since)
		SELECT 'default', '(outside)', 'outside.rewind', '', '', '', ARRAY['other'], 0, now() FROM generate_series(1, 10001)`))
	w.restart(func(*cluster.Config) {})
	plan, err := w.clusters[0].For(access.Actor{Name: "second", AccountID: 2, Grants: access.Everything()}).Plans().Approve(
		t.Context(), plans.Approval{Plan: plan.ID},
	)
	Check(t, err)
	Equal(t, "the state after "+plan.Detail, plan.State, reset.Stale)
	w.expectCommits(group, topic, "0:900")
}
