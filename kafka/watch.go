package kafka

import (
	"context"
	"sync"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
)

const (
	minWatchPause = 200 * time.Millisecond
	maxWatchPause = 2 * time.Second
	// timedReadRequests is about how many requests a timed read sends to each broker.
	timedReadRequests = 6
)

// Watch tells when running groups lose their last member. It describes all the groups of a coordinator at once,
// and paces itself so as to send no more requests than the timed read does.
type Watch struct {
	client   *Client
	interval time.Duration // of the timed read

	mu      sync.Mutex
	watched map[string]watchedGroup
	conns   map[string]*conn // by coordinator; the pool would spend a request on checking each after every pause
}

type watchedGroup struct {
	groupType offsets.GroupType
	stopped   chan struct{}
}

// NewWatch returns a watch that does nothing until it runs.
func (c *Client) NewWatch(interval time.Duration) *Watch {
	return &Watch{client: c, interval: interval, watched: map[string]watchedGroup{}, conns: map[string]*conn{}}
}

// Add returns a channel that is closed once a group may have stopped, and a function that ends the watch on it.
// That is a hint, to be checked with a read. It never comes for a kind of group that Tidemark cannot describe.
func (w *Watch) Add(g *offsets.Group) (stopped <-chan struct{}, remove func()) {
	watched := watchedGroup{g.Type, make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	if kindOf(g.Type).describe != nil {
		w.watched[g.Name] = watched
	}
	return watched.stopped, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.watched[g.Name] == watched {
			delete(w.watched, g.Name)
		}
	}
}

// Run describes the watched groups again and again, until ctx ends.
func (w *Watch) Run(ctx context.Context) {
	defer w.closeAllBut(nil)
	for pause := minWatchPause; pace.Sleep(ctx, pause); {
		byCoordinator := w.client.byCoordinator(ctx, w.groups())
		w.closeAllBut(byCoordinator)
		requests := 0
		var wg sync.WaitGroup
		for addr, groups := range byCoordinator {
			describes := describeRequests(groups)
			requests += len(describes)
			wg.Go(func() { w.describe(ctx, addr, describes) })
		}
		wg.Wait()
		pause = w.pauseAfter(requests)
	}
}

func (w *Watch) groups() (groups []*fetchedGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, watched := range w.watched {
		groups = append(groups, &fetchedGroup{Name: name, Type: watched.groupType})
	}
	return groups
}

// pauseAfter allows a cluster of fewer than three brokers as much as one of three.
func (w *Watch) pauseAfter(requests int) time.Duration {
	w.client.routes.mu.RLock()
	allowed := timedReadRequests * max(len(w.client.routes.brokers), 3)
	w.client.routes.mu.RUnlock()
	return min(max(w.interval*time.Duration(requests)/time.Duration(allowed), minWatchPause), maxWatchPause)
}

func (w *Watch) describe(ctx context.Context, addr string, requests []*groupRequest) {
	for _, r := range requests {
		failed, err := w.send(ctx, addr, r)
		for name, g := range r.groups {
			switch {
			case err != nil || failed[name] != nil:
				w.client.routes.setCoordinator(name, "")
			case !g.HasMembers() && !g.TopicsHidden:
				w.announce(name)
			}
		}
	}
}

func (w *Watch) send(ctx context.Context, addr string, r *groupRequest) (failed failures, err error) {
	w.mu.Lock()
	c := w.conns[addr]
	delete(w.conns, addr)
	w.mu.Unlock()
	if c == nil {
		if c, err = w.client.pool.dial(ctx, addr); err != nil {
			return nil, err
		}
	}
	if err := c.run(ctx, func() (err error) { failed, err = r.send(c, r.groups); return err }); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[addr] = c
	return failed, nil
}

func (w *Watch) announce(group string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watched, found := w.watched[group]; found {
		close(watched.stopped)
		delete(w.watched, group)
	}
}

func (w *Watch) closeAllBut(needed map[string][]*fetchedGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for addr, c := range w.conns {
		if needed[addr] == nil {
			c.close()
			delete(w.conns, addr)
		}
	}
}
