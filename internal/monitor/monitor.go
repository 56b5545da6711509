// Package monitor reads a cluster on a timer, publishes what it found as an immutable view, and keeps its history.
package monitor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/sources"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

// Monitor keeps the view of one cluster fresh.
type Monitor struct {
	reader   sources.Reader
	archive  *Archive
	started  time.Time
	interval time.Duration

	current      atomic.Pointer[publication]
	outbox       atomic.Pointer[outbox] // nil unless this process records
	readRequests chan struct{}
	restored     *overview.View // from history; the next read follows on it, in place of the last view

	lookups    lookupState
	prober     *prober
	members    memberLog
	unread     unreadLog
	loggedUpTo atomic.Pointer[time.Time] // nil unless this process follows __consumer_offsets
}

// publication is a view, with what only the monitor needs to know of it.
type publication struct {
	*overview.View
	outbox   *outbox       // that has its events; nil if the read is not to be recorded
	replaced chan struct{} // closed once there is a newer view
}

// New returns a monitor whose view is empty until it has run.
func New(reader sources.Reader, archive *Archive) *Monitor {
	m := &Monitor{
		reader: reader, archive: archive, started: now(), interval: archive.Interval,
		readRequests: make(chan struct{}, 1), prober: newProber(reader.Kafka),
	}
	view := overview.Empty(m.interval)
	view.Provisional = true
	m.publish(view, nil)
	return m
}

func (m *Monitor) publish(view *overview.View, events *outbox) {
	if last := m.current.Swap(&publication{view, events, make(chan struct{})}); last != nil {
		close(last.replaced)
	}
}

// View returns the latest view. It never waits for Kafka.
func (m *Monitor) View() *overview.View { return m.current.Load().View }

// Latest returns the latest view, and a channel that is closed once there is a newer one.
func (m *Monitor) Latest() (view *overview.View, replaced <-chan struct{}) {
	current := m.current.Load()
	return current.View, current.replaced
}

// Started returns since when the process has been reading the cluster.
func (m *Monitor) Started() time.Time { return m.started }

// Archive returns the history that the monitor restores its view from, and records to.
func (m *Monitor) Archive() *Archive { return m.archive }

// Follow calls use with the latest view, and again whenever there is a newer one, until ctx ends.
func (m *Monitor) Follow(ctx context.Context, use func(*overview.View)) {
	m.follow(ctx, func(p *publication) { use(p.View) })
}

func (m *Monitor) follow(ctx context.Context, use func(*publication)) {
	for ctx.Err() == nil {
		current := m.current.Load()
		use(current)
		select {
		case <-ctx.Done():
		case <-current.replaced:
		}
	}
}

// RequestRead asks for a read before the next one is due.
func (m *Monitor) RequestRead() {
	select {
	case m.readRequests <- struct{}{}:
	default:
	}
}

// Run reads the cluster until ctx ends. Its first read waits only a moment for the archive to be restored into a view.
func (m *Monitor) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	restored := make(chan *overview.View, 1)
	wg.Go(func() {
		m.loadOwners(ctx)
		restored <- m.archive.restoreView(ctx)
	})
	wg.Go(func() { m.Follow(ctx, func(view *overview.View) { m.runLookups(ctx, view) }) })
	select {
	case m.restored = <-restored:
	case <-time.After(time.Second / 2):
	}
	ticker := time.NewTicker(m.interval)
	defer ticker.Stop()
	for {
		m.Read(ctx)
		select {
		case <-ctx.Done():
			return
		case m.restored = <-restored:
		case <-ticker.C:
		case <-m.readRequests:
		}
	}
}

// Read reads the cluster once and publishes the view. A failed read keeps the last view, marked stale.
func (m *Monitor) Read(ctx context.Context) {
	last, started := m.current.Load(), now()
	base := last.View
	if m.restored != nil {
		base = m.restored
	}
	if base.ReadAt.Sub(started) > offsets.ClockSkew { // the clock has been set back, and all that was timed by it is void
		base = overview.Empty(m.interval)
		m.outbox.Store(nil)
	}
	changes, out := base.Changes, m.outbox.Load()
	if out != nil && out != last.outbox {
		changes = changes.Resume(out.checkpoint, m.started, started)
	}
	var read classified
	state, err := m.reader.ReadAll(ctx, min(m.interval/2, time.Second))
	if err == nil {
		read, err = m.classify(ctx, base, changes, state, started)
	}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil && err.Error() == human.Error(last.Err): // the view is the same, but alerts must see that time has passed
		m.publish(last.View, last.outbox)
	case err != nil:
		slog.WarnContext(ctx, "reading Kafka failed; Tidemark keeps trying", "error", err)
		m.publish(last.Failed(err), last.outbox)
	default:
		if last.Err != nil {
			slog.InfoContext(ctx, "Kafka answers again")
		}
		m.unread.log(ctx, m.archive.Cluster, read.State)
		read.Lookups = m.lookups.take()
		view := base.Next(read.Read)
		m.publish(view, m.enqueueEvents(ctx, out, read))
		m.restored = nil
	}
}

// enqueueEvents puts a read's events into the outbox that it was classified for, and returns that. If they cannot be trusted, it gives the
// outbox up. The recorder then has the classifier go on from the database's last read, which finds the true events again.
func (m *Monitor) enqueueEvents(ctx context.Context, out *outbox, read classified) *outbox {
	if out == nil {
		return nil
	}
	if read.plansErr != nil {
		if !usererr.Unavailable.Is(read.plansErr) { // which the leader's lock reports, once
			slog.WarnContext(ctx, "a read is left out of the history, since the plans could not be listed", "error", read.plansErr)
		}
		m.outbox.CompareAndSwap(out, nil)
		return nil
	}
	out.add(read)
	return out
}

// now is as exact as history keeps times.
func now() time.Time { return time.Now().Truncate(time.Millisecond) }

// RefreshGroup reads one group afresh, and its oldest unread records as far as the timeout allows. It leaves the view as it is.
func (m *Monitor) RefreshGroup(ctx context.Context, name string, timeout time.Duration) (*overview.Group, error) {
	view, started := m.View(), now()
	state, err := m.reader.Read(ctx, offsets.Query{Groups: []string{name}, AllowStale: true})
	if err != nil {
		return nil, err
	}
	m.members.add(state, now())
	g := state.Group(name)
	if err := g.CheckReadable(); err != nil {
		return nil, err
	}
	last, read := view.Group(name).Baseline(), view.NextRead(offsets.Window{From: started, To: now()})
	read.Topics = state.Topics
	h := health.Observe(last, g, read)
	probes, topics := h.Probes(), h.UnreadTopics()
	if len(probes)+len(topics) == 0 {
		return view.NewGroup(h), nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var wg sync.WaitGroup
	wg.Go(func() {
		if fresh, err := m.reader.Kafka.Settings(ctx, topics); err == nil { // or else those of the timed read serve
			read.Settings = fresh
		}
	})
	probed := m.prober.probe(ctx, probes)
	wg.Wait()
	read.Probed = probed
	return view.NewGroup(health.Observe(last, g, read)), nil
}
