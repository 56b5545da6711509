// Package monitor reads a cluster on a timer, and publishes what it found as an immutable view.
package monitor

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"tidemark/kafka"
)

// Monitor keeps the view of one cluster fresh.
type Monitor struct {
	client   *kafka.Client
	interval time.Duration
	view     atomic.Pointer[View]
	nudge    chan struct{}
}

// New returns a monitor whose view is empty until it has run.
func New(client *kafka.Client, interval time.Duration) *Monitor {
	m := &Monitor{client: client, interval: interval, nudge: make(chan struct{}, 1)}
	m.view.Store(emptyView(interval))
	return m
}

// View returns the latest view. It never waits for Kafka.
func (m *Monitor) View() *View { return m.view.Load() }

// Nudge asks for a read before the next one is due.
func (m *Monitor) Nudge() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// Run reads the cluster until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(m.interval)
	defer ticker.Stop()
	for {
		m.Read(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.nudge:
		}
	}
}

// Read reads the cluster once and publishes the view. A failed read keeps the last view, marked stale.
func (m *Monitor) Read(ctx context.Context) {
	last, started := m.View(), time.Now()
	reading, err := m.client.Read(ctx, kafka.Query{AllGroups: true})
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		if last.Problem != err.Error() {
			slog.WarnContext(ctx, "reading Kafka failed; Tidemark keeps trying", "error", err)
		}
		stale := *last
		stale.Problem = err.Error()
		m.view.Store(&stale)
		return
	}
	if last.Problem != "" {
		slog.InfoContext(ctx, "Kafka answers again")
	}
	m.view.Store(last.next(reading, started, time.Now()))
}
