// Package cluster wires up each Kafka cluster: the services that its users call, and the work that goes on by itself.
package cluster

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"tidemark/internal/alerts"
	"tidemark/internal/backend"
	"tidemark/internal/plans"
	"tidemark/internal/records"
	"tidemark/internal/shares"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// Config describes one cluster.
type Config = backend.Config

// Cluster is one Kafka cluster.
type Cluster struct {
	backend     *backend.Cluster
	schedule    snapshot.Schedule
	applier     *plans.Applier
	searchSlots *records.Slots
	leading     atomic.Bool
	watcher     leaderWatcher
}

// Set is the clusters of one server. They share a database, and groups can be moved between them.
type Set []*Cluster

// New returns some clusters. Their views stay empty, and their queues still, until they run.
func New(db *store.Store, configs ...Config) Set {
	set, backends := make(Set, len(configs)), make([]*backend.Cluster, len(configs))
	for i, config := range configs {
		b := backend.New(config, db)
		b.Peers, backends[i] = backends, b
		set[i] = &Cluster{backend: b, schedule: config.Schedule, applier: plans.NewApplier(b), searchSlots: records.NewSlots()}
	}
	return set
}

// Declare brings the database into line with the destinations, owners and alert rules of the settings file.
func (s Set) Declare(ctx context.Context) error { return alerts.Declare(ctx, s[0].backend.Peers) }

// Run reads the clusters and does the leader's jobs until ctx ends. A plan that is being applied is finished first.
func (s Set) Run(ctx context.Context) {
	s.inParallel(func(c *Cluster) {
		var wg sync.WaitGroup
		wg.Go(func() { c.backend.Monitor.Run(ctx) })
		wg.Go(func() { c.lead(ctx) })
		wg.Go(func() { c.watcher.run(ctx, c.backend.Background()) })
		wg.Wait()
		c.applier.Drain()
		c.backend.Kafka.Close()
	})
}

// Drain waits for the plans that are being applied, and lets no other begin.
func (s Set) Drain() { s.inParallel(func(c *Cluster) { c.applier.Drain() }) }

func (s Set) inParallel(work func(*Cluster)) {
	var wg sync.WaitGroup
	for _, c := range s {
		wg.Go(func() { work(c) })
	}
	wg.Wait()
}

// Ready reports whether each cluster has been tried once, and the database answers.
func (s Set) Ready(ctx context.Context) bool {
	untried := func(c *Cluster) bool { return !c.backend.Monitor.View().Tried() }
	return !slices.ContainsFunc(s, untried) && s[0].backend.Store.Ping(ctx) == nil
}

// OpenShare finds the share link with a secret.
func (s Set) OpenShare(ctx context.Context, secret string) (*shares.Opened, error) {
	return shares.Open(ctx, s[0].backend.Peers, secret)
}

// Backfill records made-up states as history. It must end before the cluster runs.
func (c *Cluster) Backfill(ctx context.Context, past iter.Seq2[offsets.Window, *offsets.ClusterState]) error {
	return c.backend.History.Backfill(ctx, past)
}
