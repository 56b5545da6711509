package kafka

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"tidemark/offsets"
)

// batchedFindCoordinator is the version of FindCoordinator, from Kafka 3.0 on, that takes many groups.
const batchedFindCoordinator = 4

// knownCoordinator returns the address of the broker that last coordinated a group, or "".
func (c *Client) knownCoordinator(group string) string {
	c.routes.mu.RLock()
	defer c.routes.mu.RUnlock()
	return c.routes.coordinators[group]
}

// coordinator returns the address of a group's coordinator.
func (c *Client) coordinator(ctx context.Context, group string) (string, error) {
	if addr := c.knownCoordinator(group); addr != "" {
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

// byCoordinator sorts groups by their coordinators. A group whose coordinator cannot be found fails, and is left out.
func (c *Client) byCoordinator(ctx context.Context, groups []*fetchedGroup) map[string][]*fetchedGroup {
	c.findCoordinators(ctx, groups)
	var lookups errgroup.Group
	lookups.SetLimit(8)
	for _, g := range groups {
		if g.coordinator == "" {
			lookups.Go(func() (err error) {
				g.coordinator, err = c.coordinator(ctx, g.Name)
				g.fail(err)
				return nil
			})
		}
	}
	_ = lookups.Wait() // each group keeps its own error

	sorted := map[string][]*fetchedGroup{}
	for _, g := range groups {
		if g.Err == nil {
			sorted[g.coordinator] = append(sorted[g.coordinator], g)
		} else {
			g.Type, g.State = cmp.Or(g.Type, offsets.Classic), offsets.Dead
		}
	}
	return sorted
}

// findCoordinators gives groups the coordinators that are known, and asks for the rest in one request.
// The groups that it leaves without are asked for one by one, which also tells why.
func (c *Client) findCoordinators(ctx context.Context, groups []*fetchedGroup) {
	var unknown groupSet
	for _, g := range groups {
		g.coordinator = c.knownCoordinator(g.Name)
		if g.coordinator == "" {
			unknown = unknown.with(g)
		}
	}
	if len(unknown) < 2 {
		return
	}
	found, _, _ := callAny(ctx, c, c.routes.candidates(), func(b *conn) ([]kmsg.FindCoordinatorResponseCoordinator, error) {
		if b.versions[kmsg.FindCoordinator.Int16()] < batchedFindCoordinator {
			return nil, nil
		}
		var response kmsg.FindCoordinatorResponse
		err := b.send(&kmsg.FindCoordinatorRequest{Version: batchedFindCoordinator, CoordinatorKeys: unknown.names()}, &response)
		return response.Coordinators, err
	})
	for _, answer := range found {
		if g := unknown[answer.Key]; g != nil && sarama.KError(answer.ErrorCode) == sarama.ErrNoError {
			g.coordinator = net.JoinHostPort(answer.Host, strconv.Itoa(int(answer.Port)))
			c.routes.setCoordinator(g.Name, g.coordinator)
		}
	}
}
