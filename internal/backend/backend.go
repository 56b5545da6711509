// Package backend holds what the services of every feature work on: one cluster's clients, its monitor and the database.
package backend

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"tidemark/internal/monitor"
	"tidemark/internal/serde"
	"tidemark/internal/sources"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// Config describes one cluster.
type Config struct {
	Name     string
	URL      string // of the cluster's pages, ending in a slash, for links in alerts
	Kafka    kafka.Config
	Sources  []*sources.Source
	Registry *serde.Registry // nil if there is none
	Interval time.Duration   // between reads
	History  history.Limits
	Schedule snapshot.Schedule
	Alerting alert.Declared
	access.Policy
}

// OptionalTimeout is how long a request waits for something that its answer can do without.
const OptionalTimeout = 2 * time.Second

// Cluster is the way to one Kafka cluster, and to what the database holds of it.
type Cluster struct {
	Name     string
	URL      string
	Interval time.Duration
	Alerting alert.Declared
	access.Policy

	Kafka   *kafka.Client
	Reader  sources.Reader // Kafka, with the sources
	Decoder *serde.Decoder
	Monitor *monitor.Monitor
	Store   *store.Store
	History *monitor.Archive
	Peers   []*Cluster // all that the server has, this one too

	Descriptors *lru.Cache[string, *serde.Descriptors] // users' files, compiled, by their SHA-256
}

// New returns a cluster. It connects to nothing yet.
func New(config Config, db *store.Store) *Cluster {
	limits := history.Limits{Retention: cmp.Or(config.History.Retention, 90*24*time.Hour), Bytes: cmp.Or(config.History.Bytes, 10<<30)}
	archiveIn := func(db *store.Store) *monitor.Archive {
		return &monitor.Archive{Store: db, Cluster: config.Name, Interval: config.Interval, Limits: limits}
	}
	reader := sources.Reader{Kafka: kafka.NewClient(config.Kafka), Sources: config.Sources}
	descriptors, _ := lru.New[string, *serde.Descriptors](32) // fails only for a size below 1
	return &Cluster{
		Name: config.Name, URL: config.URL, Interval: config.Interval, Alerting: config.Alerting, Policy: config.Policy,
		Kafka: reader.Kafka, Reader: reader, Decoder: &serde.Decoder{Registry: config.Registry}, Descriptors: descriptors,
		Monitor: monitor.New(reader, archiveIn(db.Background())), Store: db, History: archiveIn(db),
	}
}

// Background returns the same cluster, over the database connections that users' requests do not take.
func (c *Cluster) Background() *Cluster {
	background := *c
	background.Store, background.History = c.Store.Background(), c.Monitor.Archive()
	return &background
}

// Peer finds a cluster by its name. Of one that is no longer in the settings, there is still what the database holds.
func (c *Cluster) Peer(name string) *Cluster {
	if i := slices.IndexFunc(c.Peers, func(peer *Cluster) bool { return peer.Name == name }); i >= 0 {
		return c.Peers[i]
	}
	return New(Config{Name: name}, c.Store)
}

// Reachable reports whether Kafka is worth asking. Its last read may have failed, or it may have been taken out of the settings.
func (c *Cluster) Reachable() bool { return c.Interval > 0 && c.Monitor.View().Err == nil }

// LogFailure logs a failure of background work, which is tried again later.
// It passes over an outage, which the monitor and the leader's lock each log once, and a lost race for a plan.
func (c *Cluster) LogFailure(ctx context.Context, doing string, err error) {
	expected := ctx.Err() != nil || errors.Is(err, store.ErrPlanChanged) || usererr.Unavailable.Is(err)
	if err != nil && !expected {
		slog.ErrorContext(ctx, doing+" failed", "cluster", c.Name, "error", err)
	}
}
