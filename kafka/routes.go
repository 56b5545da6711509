package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tidemark/offsets"
)

var errNoLeader = errors.New("the partition has no leader")

// routes remembers which broker to ask. A wrong guess is answered with an error, and looked up again.
type routes struct {
	seeds []string

	mu           sync.RWMutex
	brokers      []string            // the last one that answered comes first
	addrs        map[int32]string    // by broker id
	leaders      map[string][]string // by topic, then partition; empty where there is none
	coordinators map[string]string   // by group
}

func newRoutes(seeds []string) *routes {
	return &routes{seeds: seeds, leaders: map[string][]string{}, coordinators: map[string]string{}}
}

func (r *routes) candidates() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	all := slices.Clone(r.brokers)
	for _, seed := range r.seeds {
		if !slices.Contains(all, seed) {
			all = append(all, seed)
		}
	}
	return all
}

func (r *routes) brokerID(addr string) (id int32, known bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for id, other := range r.addrs {
		if other == addr {
			return id, true
		}
	}
	return 0, false
}

func (r *routes) leader(p offsets.Partition) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if leaders := r.leaders[p.Topic]; p.ID >= 0 && int(p.ID) < len(leaders) {
		return leaders[p.ID]
	}
	return ""
}

func (r *routes) setCoordinator(group, addr string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.coordinators[group] = addr
}

// callAny sends a request to some brokers in turn until one answers. It does not wait long for a slow
// broker before it also asks the next.
func callAny[T any](ctx context.Context, c *Client, addrs []string, request func(*conn) (T, error)) (T, string, error) {
	const hedgeAfter = 500 * time.Millisecond
	type answer struct {
		response T
		addr     string
		err      error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(addrs))
	var last answer
	for asked, failed := 0, 0; failed < len(addrs); {
		if asked < len(addrs) {
			go func(addr string) {
				response, err := call(ctx, c.pool, addr, request)
				answers <- answer{response, addr, err}
			}(addrs[asked])
			asked++
		}
		select {
		case last = <-answers:
			if last.err == nil {
				return last.response, last.addr, nil
			}
			failed++
		case <-time.After(hedgeAfter):
		}
	}
	return last.response, last.addr, last.err
}
