// Package ops holds each of Tidemark's operations once: its checks, its work and its audit entry.
package ops

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/monitor"
	"tidemark/internal/serde"
	"tidemark/internal/sources"
	"tidemark/kafka"
	"tidemark/offsets/access"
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
	Registry *serde.Registry // nil if there is none
	Sources  []*sources.Source
	access.Policy
	URL string // of the cluster's pages, ending in a slash, for links in alerts
}

// Cluster is one Kafka cluster, with the work that goes on by itself. Its operations are those of a Desk.
type Cluster struct {
	Name string
	URL  string
	access.Policy

	kafka      *kafka.Client
	reader     sources.Reader
	interval   time.Duration
	peers      []*Cluster // all that the server has
	monitor    *monitor.Monitor
	archive    *monitor.Archive // for users' requests
	recorded   *monitor.Archive // the same, over the background connections
	schedule   Schedule
	decoder    *serde.Decoder
	searches   chan struct{} // a slot for each that runs
	leading    atomic.Bool
	follows    chan struct{}
	store      *store.Store // for users' requests
	background *store.Store // for applying plans, and for the leader's jobs
	applying   sync.RWMutex // held for reading by each plan that is being applied
	drained    sync.Once
}

// NewCluster returns a cluster. Its view stays empty, and its queue still, until it runs.
func NewCluster(config Config, s *store.Store) *Cluster {
	client := kafka.NewClient(config.Kafka)
	reader := sources.Reader{Kafka: client, Sources: config.Sources}
	limits := history.Limits{Retention: cmp.Or(config.History.Retention, 90*24*time.Hour), Bytes: cmp.Or(config.History.Bytes, 10<<30)}
	background := s.Background()
	recorded := &monitor.Archive{Store: background, Cluster: config.Name, Interval: config.Interval, Limits: limits}
	return &Cluster{
		Name: config.Name, URL: config.URL, Policy: config.Policy, interval: config.Interval, schedule: config.Schedule,
		kafka: client, reader: reader, monitor: monitor.New(reader, recorded), decoder: &serde.Decoder{Registry: config.Registry},
		searches: make(chan struct{}, maxSearches), follows: make(chan struct{}, maxFollows),
		store: s, background: background, recorded: recorded,
		archive: &monitor.Archive{Store: s, Cluster: config.Name, Interval: config.Interval, Limits: limits},
	}
}

// Run reads the cluster, keeps its history and looks after its plans until ctx ends. A plan that is being applied is finished first.
func (c *Cluster) Run(ctx context.Context) {
	defer c.kafka.Close()
	defer c.Drain()
	var wg sync.WaitGroup
	wg.Go(func() { c.monitor.Run(ctx) })
	wg.Go(func() { c.lead(ctx) })
	wg.Wait()
}

// Drain waits for the plans that are being applied, and lets no other begin.
func (c *Cluster) Drain() { c.drained.Do(c.applying.Lock) }

// Leading reports whether this process is the one that writes the cluster's history, sends its alerts and runs its queue.
func (c *Cluster) Leading() bool { return c.leading.Load() }

// Ready reports whether the cluster has been tried once, and the database answers.
func (c *Cluster) Ready(ctx context.Context) bool {
	return c.monitor.View().Tried() && c.store.Ping(ctx) == nil
}
