package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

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

// coordinator returns the address of a group's coordinator.
func (c *Client) coordinator(ctx context.Context, group string) (string, error) {
	c.routes.mu.RLock()
	addr := c.routes.coordinators[group]
	c.routes.mu.RUnlock()
	if addr != "" {
		return addr, nil
	}
	addr, err := c.findCoordinator(ctx, c.routes.candidates(), group)
	if err != nil {
		return "", unsentError{err}
	}
	c.routes.setCoordinator(group, addr)
	return addr, nil
}

// callCoordinator runs one request on a connection to a group's coordinator.
func callCoordinator[T any](ctx context.Context, c *Client, group string, request func(*conn) (T, error)) (response T, err error) {
	addr, err := c.coordinator(ctx, group)
	if err != nil {
		return response, err
	}
	return call(ctx, c.pool, addr, request)
}

// coordinatorChanged reports whether another broker knows of a different coordinator than addr for a group.
// A broker that was frozen or cut off goes on answering from memory until it learns that it has lost its groups.
func (c *Client) coordinatorChanged(ctx context.Context, addr, group string) bool {
	others := slices.DeleteFunc(c.routes.candidates(), func(other string) bool { return other == addr })
	if len(others) == 0 {
		return false
	}
	found, err := c.findCoordinator(ctx, others, group)
	return err == nil && found != addr
}

func (c *Client) findCoordinator(ctx context.Context, among []string, group string) (string, error) {
	response, _, err := callAny(ctx, c, among, func(b *conn) (*sarama.FindCoordinatorResponse, error) {
		return b.FindCoordinator(&sarama.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
	})
	if err == nil {
		err = codeError(response.Err)
	}
	if err != nil {
		return "", err
	}
	return response.Coordinator.Addr(), nil
}
