// Package monitor reads a cluster on a timer, publishes what it found as an immutable view, and keeps its history.
package monitor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/sources"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

// Monitor keeps the view of one cluster fresh.
type Monitor struct {
	reader    sources.Reader
	interval  time.Duration
	view      atomic.Pointer[View]
	nudge     chan struct{}
	inquiries inquiries
	checker   *checker
	recalled  *View // what the next read follows on, in place of the last view
}

// New returns a monitor whose view is empty until it has run.
func New(reader sources.Reader, interval time.Duration) *Monitor {
	m := &Monitor{reader: reader, interval: interval, nudge: make(chan struct{}, 1), checker: newChecker(reader.Kafka)}
	view := emptyView(interval)
	view.cold = true
	m.view.Store(view)
	return m
}

// View returns the latest view. It never waits for Kafka.
func (m *Monitor) View() *View { return m.view.Load() }

// Follow calls use with the latest view, and again whenever there is a newer one, until ctx ends.
func (m *Monitor) Follow(ctx context.Context, use func(*View)) {
	for ctx.Err() == nil {
		view := m.View()
		use(view)
		select {
		case <-ctx.Done():
		case <-view.replaced:
		}
	}
}

// Nudge asks for a read before the next one is due.
func (m *Monitor) Nudge() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// Run reads the cluster until ctx ends. Its first read waits only a moment for the archive to be recalled.
func (m *Monitor) Run(ctx context.Context, archive *Archive) {
	var wg sync.WaitGroup
	defer wg.Wait()
	recalled := make(chan *View, 1)
	wg.Go(func() { recalled <- archive.recall(ctx) })
	wg.Go(func() { m.Follow(ctx, func(view *View) { m.inquire(ctx, view) }) })
	select {
	case m.recalled = <-recalled:
	case <-time.After(time.Second / 2):
	}
	ticker := time.NewTicker(m.interval)
	defer ticker.Stop()
	for {
		m.Read(ctx)
		select {
		case <-ctx.Done():
			return
		case m.recalled = <-recalled:
		case <-ticker.C:
		case <-m.nudge:
		}
	}
}

// Read reads the cluster once and publishes the view. A failed read keeps the last view, marked stale.
func (m *Monitor) Read(ctx context.Context) {
	last, started := m.View(), now()
	base := last
	if m.recalled != nil {
		base = m.recalled
	}
	reading, err := m.reader.ReadAll(ctx, min(m.interval/2, time.Second))
	if err == nil {
		err = m.confirm(ctx, base, reading)
	}
	switch {
	case ctx.Err() != nil, err != nil && err.Error() == last.Problem:
		return
	case err != nil:
		slog.WarnContext(ctx, "reading Kafka failed; Tidemark keeps trying", "error", err)
		m.view.Store(last.failed(err.Error()))
	default:
		if last.Problem != "" {
			slog.InfoContext(ctx, "Kafka answers again")
		}
		m.view.Store(base.next(reading, offsets.Window{From: started, To: now()}, m.inquiries.take()))
		m.recalled = nil
	}
	close(last.replaced)
}

// now is as exact as history keeps times.
func now() time.Time { return time.Now().Truncate(time.Millisecond) }

// Look reads one group afresh, and its oldest unread records as far as patience allows. It leaves the view as it is.
func (m *Monitor) Look(ctx context.Context, name string, patience time.Duration) (*Group, error) {
	view, started := m.View(), now()
	reading, err := m.reader.Read(ctx, kafka.Query{Groups: []string{name}, MayBeOld: true})
	if err != nil {
		return nil, err
	}
	g := reading.Group(name)
	if err := g.CheckReadable(); err != nil && g.Type != offsets.Share {
		return nil, err
	}
	last, read := view.Group(name).last(), view.read(offsets.Window{From: started, To: now()}, nil)
	h := health.Observe(last, g, read)
	if probes := h.Probes(); len(probes) > 0 {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		read.Checks = m.checker.check(ctx, probes)
		h = health.Observe(last, g, read)
	}
	return newGroup(h), nil
}
