package cluster

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"tidemark/internal/alerts"
	"tidemark/internal/backend"
	"tidemark/internal/monitor"
	"tidemark/internal/pace"
	"tidemark/internal/plans"
	"tidemark/internal/snapshots"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// job is work that only one of several Tidemark processes may do for a cluster. Run returns once ctx has ended.
type job interface{ Run(ctx context.Context) }

func (c *Cluster) jobs() []job {
	background := c.backend.Background()
	return []job{
		historyRecorder{background, &c.watcher},
		logFollower{background},
		timeIndexer{background},
		janitor{background},
		plans.Reconciler{Applier: c.applier},
		plans.Follower{Cluster: background},
		plans.Expirer{Cluster: background},
		alerts.Notifier{Cluster: background},
		snapshots.Scheduler{Cluster: background, Schedule: c.schedule},
	}
}

// lead runs the jobs whenever this process holds the cluster's lock, until ctx ends.
func (c *Cluster) lead(ctx context.Context) {
	candidate := store.Candidate{
		Cluster: c.backend.Name, Timeout: min(max(2*c.backend.Interval, 2400*time.Millisecond), 8*time.Second), Yields: c.backend.ReadOnly,
	}
	for logged := ""; ctx.Err() == nil; pace.Sleep(ctx, time.Second) {
		err := c.backend.Store.Background().Lead(ctx, candidate, func(ctx context.Context) {
			logged = ""
			c.runJobs(ctx)
		})
		if err == nil || ctx.Err() != nil {
			continue
		}
		cause := causeOf(err)
		c.watcher.blame(cause)
		if cause != logged {
			logged = cause
			slog.WarnContext(ctx, "this process cannot lead; unless another does, history, alerts and queued plans wait",
				"cluster", c.backend.Name, "error", err)
		}
	}
}

func (c *Cluster) runJobs(ctx context.Context) {
	c.leading.Store(true)
	c.watcher.blame("")
	var wg sync.WaitGroup
	for _, j := range c.jobs() {
		wg.Go(func() { j.Run(ctx) })
	}
	<-ctx.Done()
	c.leading.Store(false)
	wg.Wait()
}

// historyRecorder writes each view to the history, and then holds it against the alert rules, which may be about its events.
type historyRecorder struct {
	cluster *backend.Cluster
	watcher *leaderWatcher
}

func (r historyRecorder) Run(ctx context.Context) {
	evaluator := &alerts.Evaluator{Cluster: r.cluster}
	recorded := func(view *overview.View, err error) {
		r.cluster.LogFailure(ctx, "recording history", err)
		r.cluster.LogFailure(ctx, "evaluating alerts", evaluator.Evaluate(ctx, view))
		if err != nil {
			r.publishFailure(ctx, causeOf(err))
		} else if view.Err != nil {
			r.publishFailure(ctx, "The leading process cannot read Kafka. "+causeOf(view.Err))
		}
	}
	r.cluster.Monitor.Record(ctx, recorded, func(err error) { r.cluster.LogFailure(ctx, "trimming history", err) })
}

// publishFailure tells every process why history was not written. If the database takes not even that, this process alone knows.
func (r historyRecorder) publishFailure(ctx context.Context, cause string) {
	if ctx.Err() == nil && r.cluster.Store.SaveHistoryFailure(ctx, r.cluster.Name, cause) != nil {
		r.watcher.blame(cause)
	}
}

// logFollower takes __consumer_offsets into the audit log.
type logFollower struct{ cluster *backend.Cluster }

func (f logFollower) Run(ctx context.Context) { f.cluster.Monitor.FollowLog(ctx) }

// janitor bounds what is stored of groups that come and go.
type janitor struct{ cluster *backend.Cluster }

func (j janitor) Run(ctx context.Context) {
	janitor := monitor.Janitor{Archive: j.cluster.History}
	j.cluster.Monitor.Follow(ctx, func(view *overview.View) {
		j.cluster.LogFailure(ctx, "tidying up after groups", janitor.Update(ctx, view))
	})
}

// timeIndexer brings the time index of each topic up to date with each view.
type timeIndexer struct{ cluster *backend.Cluster }

func (t timeIndexer) Run(ctx context.Context) {
	indexer := monitor.TimeIndexer{Archive: t.cluster.History, Kafka: t.cluster.Kafka}
	t.cluster.Monitor.Follow(ctx, func(view *overview.View) {
		t.cluster.LogFailure(ctx, "updating the time index", indexer.Update(ctx, view))
	})
}
