package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// fetchEverything asks the brokers of the last read for their groups while it asks for metadata, and again if that has other brokers.
func (c *Client) fetchEverything(
	ctx context.Context, requireStable bool,
) (cluster *metadata, groups []*fetchedGroup, gaps []error, err error) {
	c.routes.mu.RLock()
	known := slices.Sorted(slices.Values(c.routes.brokers))
	c.routes.mu.RUnlock()
	early, abandon := context.WithCancel(ctx)
	defer abandon()
	var wg sync.WaitGroup
	wg.Go(func() { groups, gaps = c.fetchAllGroups(early, known, requireStable) })
	cluster, err = c.fetchMetadata(ctx, nil)
	same := err == nil && slices.Equal(known, slices.Sorted(slices.Values(cluster.brokers)))
	if !same {
		abandon()
	}
	wg.Wait()
	if err == nil && !same {
		groups, gaps = c.fetchAllGroups(ctx, cluster.brokers, requireStable)
	}
	return cluster, groups, gaps, err
}

// fetchAllGroups asks every broker for the groups that it coordinates.
func (c *Client) fetchAllGroups(ctx context.Context, brokers []string, requireStable bool) (groups []*fetchedGroup, gaps []error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, addr := range brokers {
		wg.Go(func() {
			listed, err := c.listGroups(ctx, addr)
			found := slices.Collect(maps.Values(listed))
			c.fetchDetails(ctx, addr, found, requireStable)
			mu.Lock()
			defer mu.Unlock()
			groups = append(groups, found...)
			if err != nil {
				gaps = append(gaps, err)
			}
		})
	}
	wg.Wait()

	// While a group changes coordinator, two brokers may list it. The one that answered for it wins.
	slices.SortFunc(groups, func(a, b *fetchedGroup) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Compare(human.Error(a.Err), human.Error(b.Err))
	})
	groups = slices.CompactFunc(groups, func(a, b *fetchedGroup) bool { return a.Name == b.Name })
	coordinators := make(map[string]string, len(groups))
	for _, g := range groups {
		if g.Err == nil {
			coordinators[g.Name] = g.coordinator
		}
	}
	c.routes.mu.Lock()
	defer c.routes.mu.Unlock()
	c.routes.coordinators = coordinators
	return groups, gaps
}

// fetchNamedGroups asks the coordinators of some groups. It too goes by their lists of groups,
// because DescribeGroups calls a live group Dead unless it is a classic one.
func (c *Client) fetchNamedGroups(ctx context.Context, names []string, requireStable bool) []*fetchedGroup {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	groups := make([]*fetchedGroup, len(names))
	var lookups errgroup.Group
	lookups.SetLimit(8)
	for i, name := range names {
		g := &fetchedGroup{Group: offsets.Group{Name: name, Type: offsets.Classic, State: offsets.Dead}}
		groups[i] = g
		lookups.Go(func() (err error) {
			g.coordinator, err = c.coordinator(ctx, name)
			g.fail(err)
			return nil
		})
	}
	_ = lookups.Wait() // each group keeps its own error

	byCoordinator := map[string][]*fetchedGroup{}
	for _, g := range groups {
		if g.Err == nil {
			byCoordinator[g.coordinator] = append(byCoordinator[g.coordinator], g)
		}
	}
	var wg sync.WaitGroup
	for addr, wanted := range byCoordinator {
		wg.Go(func() {
			listed, err := c.listGroups(ctx, addr)
			for _, g := range wanted {
				if found := listed[g.Name]; found != nil {
					*g = *found
				} else {
					g.fail(err)
				}
			}
			c.fetchDetails(ctx, addr, wanted, requireStable)
			for _, g := range wanted {
				if g.Err != nil {
					c.routes.setCoordinator(g.Name, "")
				}
			}
		})
	}
	wg.Wait()
	return groups
}
