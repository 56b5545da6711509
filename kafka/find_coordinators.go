package kafka

import (
	"cmp"
	"context"
	"net"
	"strconv"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"tidemark/offsets"
)

// batchedFindCoordinator is the version of FindCoordinator, from Kafka 3.0 on, that takes many groups.
const batchedFindCoordinator = 4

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
	c.routes.mu.RLock()
	for _, g := range groups {
		if g.coordinator = c.routes.coordinators[g.Name]; g.coordinator == "" {
			unknown = unknown.with(g)
		}
	}
	c.routes.mu.RUnlock()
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
