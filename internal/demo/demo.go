// Package demo runs a made-up shop on an in-process Kafka, with producers and with consumers in various kinds of trouble.
package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/web"
)

// Shop is the running demo.
type Shop struct {
	cluster  *kfake.Cluster
	producer *kgo.Client
	opened   time.Time       // when the made-up past ends
	life     context.Context //nolint:containedctx // Consumers that a request starts must outlive that request.
	end      context.CancelFunc
	wg       sync.WaitGroup

	mu      sync.Mutex
	running map[string]func() // stops a group's consumers, and waits until they have left
}

// Start fills the cluster with a day of records, and starts its producers and consumers.
func Start(ctx context.Context) (*Shop, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.ClusterID("tidemark-demo"))
	if err != nil {
		return nil, fmt.Errorf("starting the demo's Kafka: %w", err)
	}
	s := &Shop{cluster: cluster, opened: time.Now().Truncate(time.Second), running: map[string]func(){}}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if s.producer, err = s.client(kgo.RecordPartitioner(kgo.ManualPartitioner())); err != nil {
		cluster.Close()
		return nil, err
	}
	if err := s.seed(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("filling the demo's Kafka: %w", err)
	}
	for _, t := range topics() {
		s.wg.Go(func() { s.produce(s.life, t) })
	}
	for _, g := range groups() {
		if _, state := g.at(0, 0); state == offsets.Stable {
			s.start(g)
		}
	}
	return s, nil
}

func (s *Shop) client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Brokers()...))...)
}

func (s *Shop) seed(ctx context.Context) error {
	for _, t := range topics() {
		if err := s.backfill(ctx, t); err != nil {
			return err
		}
	}
	for _, g := range groups() {
		if g.share {
			if err := s.seedShareGroup(ctx, g); err != nil {
				return err
			}
			continue
		}
		var commits kadm.Offsets
		for p := range g.topic.partitions {
			commit, _ := g.at(0, p)
			commits.AddOffset(g.topic.name, p, commit, offsets.NoEpoch)
		}
		if err := kadm.NewClient(s.producer).CommitAllOffsets(ctx, g.name, commits); err != nil {
			return err
		}
	}
	return nil
}

// Brokers returns the cluster's addresses.
func (s *Shop) Brokers() []string { return s.cluster.ListenAddrs() }

// Groups lists the groups, and whether their consumers run.
func (s *Shop) Groups() []web.DemoGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []web.DemoGroup
	for _, g := range groups() {
		list = append(list, web.DemoGroup{Name: g.name, Running: s.running[g.name] != nil})
	}
	return list
}

// SetRunning starts or stops a group's consumers.
func (s *Shop) SetRunning(name string, run bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range groups() {
		if g.name != name {
			continue
		}
		if stop := s.running[name]; run && stop == nil {
			s.start(g)
		} else if !run && stop != nil {
			stop()
			delete(s.running, name)
		}
		return nil
	}
	return usererr.NotFound.Errorf("The demo has no consumers for %s.", name)
}

func (s *Shop) start(g group) {
	ctx, stop := context.WithCancel(s.life)
	var members sync.WaitGroup
	consume := s.consume
	if g.share {
		consume = s.consumeShared
	}
	for member := range g.members {
		members.Go(func() { consume(ctx, g, member) })
	}
	s.wg.Go(members.Wait)
	s.running[g.name] = func() { stop(); members.Wait() }
}

// Close stops everything.
func (s *Shop) Close() {
	s.end()
	s.wg.Wait()
	s.producer.Close()
	s.cluster.Close()
}
