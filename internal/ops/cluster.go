// Package ops holds each of Tidemark's operations once: its checks, its work and its audit entry.
package ops

import (
	"cmp"
	"context"
	"sync"
	"time"

	"tidemark/internal/monitor"
	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/store"
)

// Config describes one cluster.
type Config struct {
	Name     string
	Kafka    kafka.Config
	Interval time.Duration // between reads
	History  history.Limits
	Schedule Schedule
	Registry *records.Registry // nil if there is none
	Sandbox  bool              // admins may create and delete topics, and produce records
}

// Cluster offers the operations on one Kafka cluster.
type Cluster struct {
	Name    string
	Sandbox bool

	kafka    *kafka.Client
	monitor  *monitor.Monitor
	archive  *monitor.Archive
	schedule Schedule
	decoder  *records.Decoder
	searches chan struct{} // a slot for each that runs
	follows  chan struct{}
	store    *store.Store
}

// NewCluster returns the operations on a cluster. Its view stays empty, and its queue still, until it runs.
func NewCluster(config Config, s *store.Store) *Cluster {
	client := kafka.NewClient(config.Kafka)
	limits := history.Limits{Retention: cmp.Or(config.History.Retention, 90*24*time.Hour), Bytes: cmp.Or(config.History.Bytes, 10<<30)}
	return &Cluster{
		Name: config.Name, kafka: client, monitor: monitor.New(client, config.Interval), schedule: config.Schedule, store: s,
		Sandbox: config.Sandbox, decoder: &records.Decoder{Registry: config.Registry},
		searches: make(chan struct{}, mostSearches), follows: make(chan struct{}, mostFollows),
		archive: &monitor.Archive{Store: s, Cluster: config.Name, Interval: config.Interval, Limits: limits},
	}
}

// Run reads the cluster, keeps its history and looks after its plans until ctx ends. A plan that is being applied is finished first.
func (c *Cluster) Run(ctx context.Context) {
	defer c.kafka.Close()
	var wg sync.WaitGroup
	wg.Go(func() { c.monitor.Run(ctx, c.archive) })
	wg.Go(func() { c.lead(ctx) })
	wg.Wait()
}

// View returns the cluster as it was last read.
func (c *Cluster) View() *monitor.View { return c.monitor.View() }

// ReadView is View for callers who would take an empty one for an empty cluster: it fails until a read has succeeded.
func (c *Cluster) ReadView() (*monitor.View, error) {
	view := c.View()
	if view.ReadAt.IsZero() {
		return nil, offsets.Unavailable.Errorf("%s", cmp.Or(view.Problem, "The cluster has not been read yet."))
	}
	return view, nil
}

// Ready reports whether the cluster has been tried once, and the database answers.
func (c *Cluster) Ready(ctx context.Context) bool {
	return c.View().Tried() && c.store.Ping(ctx) == nil
}

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
