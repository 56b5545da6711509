package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/IBM/sarama"

	"tidemark/internal/human"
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
	var partial []string
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, addr := range brokers {
		wg.Go(func() {
			found, err := c.fetchGroupsOf(ctx, addr, requireStable)
			mu.Lock()
			defer mu.Unlock()
			groups = append(groups, found...)
			if err != nil {
				gaps, partial = append(gaps, err), append(partial, addr)
			}
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return nil, gaps
	}

	// While a group changes coordinator, two brokers may list it. The one that answered for it wins.
	slices.SortFunc(groups, func(a, b *fetchedGroup) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Compare(human.Error(a.Err), human.Error(b.Err))
	})
	groups = slices.CompactFunc(groups, func(a, b *fetchedGroup) bool { return a.Name == b.Name })
	c.seen.replace(groups, partial)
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

// fetchGroupsOf reads the groups of one coordinator. With an error, some may be missing.
func (c *Client) fetchGroupsOf(ctx context.Context, addr string, requireStable bool) ([]*fetchedGroup, error) {
	listed, err := c.listGroups(ctx, addr)
	groups := slices.AppendSeq(make([]*fetchedGroup, 0, len(listed)), maps.Values(listed))
	if err == nil {
		groups = append(groups, c.seen.unlisted(addr, listed)...)
	}
	c.seen.recall(groups)
	c.fetchDetails(ctx, addr, groups, requireStable)
	return slices.DeleteFunc(groups, func(g *fetchedGroup) bool { return listed[g.Name] == nil && !g.mayHaveCommits() }), err
}

// mayHaveCommits reports whether the coordinator gave commits for the group, or failed in a way that says nothing about it.
func (g *fetchedGroup) mayHaveCommits() bool {
	if g.Err == nil {
		return len(g.commits) > 0
	}
	return !errors.Is(g.Err, sarama.ErrNotCoordinatorForConsumer) && !errors.Is(g.Err, sarama.ErrGroupAuthorizationFailed)
}
