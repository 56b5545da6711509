package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/internal/cluster"
	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelWarn) // or else every audit entry of every test would bury a failure
	Main(m)
}

var oncall = access.Actor{Name: "oncall", Grants: access.Everything()}

// world is a Tidemark, with a database of its own, in front of a Kafka.
type world struct {
	*Cluster
	t        *testing.T
	database string
	store    *store.Store
	config   cluster.Config
	clusters cluster.Set // just the one
	svc      *cluster.Services
	stop     func()
}

func newWorld(t *testing.T, kafka *Cluster) *world {
	t.Helper()
	w := idleWorld(t, kafka)
	w.start()
	return w
}

// idleWorld answers requests, but does no work of its own until it is started.
func idleWorld(t *testing.T, kafka *Cluster) *world {
	t.Helper()
	return idleWorldOn(t, kafka, Database(t))
}

func idleWorldOn(t *testing.T, kafka *Cluster, database string) *world {
	t.Helper()
	w := &world{Cluster: kafka, t: t, database: database}
	w.store = Store(t, w.database)
	w.config = cluster.Config{Name: "default", URL: "http://tidemark.test/", Interval: 300 * time.Millisecond}
	if w.Fake != nil {
		w.config.Kafka.Timeout = 2 * time.Second
	}
	w.renew()
	return w
}

// renew replaces Tidemark with one that has not been started.
func (w *world) renew() {
	w.config.Kafka.Brokers = w.Brokers
	w.clusters = cluster.New(w.store, w.config)
	w.svc = w.clusters[0].For(oncall)
}

func (w *world) start() {
	w.renew()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	clusters := w.clusters
	running.Go(func() { clusters.Run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(w.stop)
}

// restart stops Tidemark, and starts it again with other settings.
func (w *world) restart(change func(*cluster.Config)) {
	w.stop()
	change(&w.config)
	w.start()
}

func fakeWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, Fake(t))
}

func apacheWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, ConnectShared(t))
}

// onBoth runs a test on kfake, and on Apache Kafka.
func onBoth(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	t.Run("kfake", func(t *testing.T) { test(t, fakeWorld(t)) })
	t.Run("apache", func(t *testing.T) { test(t, apacheWorld(t)) })
}

// request asks for a strategy on whole topics of one group.
func request(strategy reset.Strategy, group string, topics ...string) *reset.Request {
	r := &reset.Request{Strategy: strategy, Groups: []string{group}, Committed: len(topics) == 0}
	for _, topic := range topics {
		r.Topics = append(r.Topics, reset.TopicChoice{Topic: topic})
	}
	return r
}

func (w *world) preview(r *reset.Request) *reset.Plan {
	w.t.Helper()
	plan, err := w.svc.Plans().Preview(w.t.Context(), r)
	Check(w.t, err)
	return plan
}

func (w *world) revise(plan *reset.Plan, options reset.Options, edits ...reset.Edit) *reset.Plan {
	w.t.Helper()
	plan, err := w.svc.Plans().Revise(w.t.Context(), plans.Revision{Plan: plan.ID, Options: &options, Edits: edits})
	Check(w.t, err)
	return plan
}

// submit applies a plan, and checks the state that it comes back in.
func (w *world) submit(plan *reset.Plan, want reset.State) *reset.Plan {
	w.t.Helper()
	submission := plans.Submission{Plan: plan.ID, Reason: offsets.Some("a test")}
	if want == reset.Queued {
		submission.Wait = time.Hour
	}
	plan, err := w.svc.Plans().Submit(w.t.Context(), submission)
	Check(w.t, err)
	Equal(w.t, "the state after "+plan.Detail, plan.State, want)
	return plan
}

func (w *world) move(r *reset.Request) *reset.Plan {
	w.t.Helper()
	return w.submit(w.preview(r), reset.Applied)
}

func (w *world) undo(plan *reset.Plan) *reset.Plan {
	w.t.Helper()
	return w.preview(&reset.Request{Strategy: reset.Undo{Plan: plan.ID}})
}

func (w *world) reload(plan *reset.Plan) *reset.Plan {
	w.t.Helper()
	plan, err := w.svc.Plans().Get(w.t.Context(), plan.ID)
	Check(w.t, err)
	return plan
}

// await waits until a plan has ended, and checks how.
func (w *world) await(plan *reset.Plan, want reset.State) *reset.Plan {
	w.t.Helper()
	Eventually(w.t, "the plan to end", func() bool { plan = w.reload(plan); return plan.State.Final() })
	Equal(w.t, "the state after "+plan.Detail, plan.State, want)
	return plan
}

func (w *world) moves(plan *reset.Plan) []reset.Move {
	w.t.Helper()
	_, moves, _, err := w.svc.Plans().Moves(w.t.Context(), plan.ID, store.RowFilter{})
	Check(w.t, err)
	return moves
}

// rows writes moves like "60>0 verified, 75>none".
func rows(moves []reset.Move) string {
	parts := make([]string, len(moves))
	for i, m := range moves {
		parts[i] = fmt.Sprintf(
			"%s>%s %s %s", offsets.OrNone(offsets.OffsetOf(m.From)), offsets.OrNone(offsets.OffsetOf(m.To)), m.Obstacle, m.Result,
		)
		if m.Clamped {
			parts[i] += " clamped"
		}
		if !m.Chosen {
			parts[i] += " unchosen"
		}
		parts[i] = strings.Join(strings.Fields(parts[i]), " ")
	}
	return strings.Join(parts, ", ")
}

func (w *world) expectRows(plan *reset.Plan, want string) {
	w.t.Helper()
	Equal(w.t, "the plan's rows", rows(w.moves(plan)), want)
}

func (w *world) expectCommits(group, topic, want string) {
	w.t.Helper()
	Equal(w.t, "the broker's commits", w.Commits(group, topic), want)
}

// lastEntry returns the newest audit entry that is not an event, with its rows.
func (w *world) lastEntry() (*audit.Entry, string) {
	w.t.Helper()
	entries, err := w.svc.AuditLog().List(w.t.Context(), store.AuditFilter{Actor: oncall.Name, Limit: 1})
	Check(w.t, err)
	entry, moves, _, err := w.svc.AuditLog().Get(w.t.Context(), entries[0].ID, store.RowFilter{})
	Check(w.t, err)
	return entry, rows(moves)
}

func (w *world) group(name string) *overview.Group {
	w.t.Helper()
	g, err := w.svc.Groups().Get(w.t.Context(), name)
	Check(w.t, err)
	return g
}

// viewed waits until the view holds the group in a condition.
func (w *world) viewed(name string, holds func(*overview.Group) bool) (g *overview.Group) {
	w.t.Helper()
	Eventually(w.t, "the view of "+name, func() bool { g = w.svc.Groups().View().Group(name); return g != nil && holds(g) })
	return g
}

// nextRead waits for a read that began after now.
func (w *world) nextRead() {
	w.t.Helper()
	w.reads(2)
}

// reads waits until some more reads have ended.
func (w *world) reads(n int) {
	w.t.Helper()
	for range n {
		seen := w.svc.Groups().View().ReadAt
		Eventually(w.t, "a read", func() bool { return w.svc.Groups().View().ReadAt.After(seen) })
	}
}

func expectError(t *testing.T, err error, kind usererr.Kind, parts ...string) {
	t.Helper()
	if !kind.Is(err) {
		t.Fatalf("got error %v, want one of kind %d", err, kind)
	}
	Contains(t, err.Error(), parts...)
}

func row(group, topic string, partition int32) offsets.GroupPartition {
	return offsets.GroupPartition{Group: group, Topic: topic, ID: partition}
}
