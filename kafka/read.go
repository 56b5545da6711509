package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/offsets"
)

// Query says what to read. A reading holds the topics of its groups, and those named here.
type Query struct {
	AllGroups bool // and all topics
	Groups    []string
	Topics    []string
	NoSpans   bool // leave out where the logs start and end
	// Strict finds the commits that open transactions hold. It also waits for the latest commits, which
	// a coordinator that has just taken over may otherwise leave out until they are known to be replicated.
	Strict bool
}

// Read reads groups, their commits and the logs that those are on. It sends a fixed number of requests
// to each broker, however many groups there are (brokers before 3.0 need one more for each group).
// What it could not read is marked in the reading; an error means that no broker answered.
func (c *Client) Read(ctx context.Context, query Query) (reading *offsets.Reading, err error) {
	persist(ctx, func() (again bool) {
		reading, again, err = c.readOnce(ctx, query)
		return again
	})
	if err == nil && ctx.Err() != nil {
		return nil, offsets.Unavailable.Errorf("Kafka did not answer in time.")
	}
	return reading, err
}

func (c *Client) readOnce(ctx context.Context, query Query) (reading *offsets.Reading, again bool, err error) {
	var (
		cluster *layout
		fetched []*fetchedGroup
		gaps    []error
	)
	if query.AllGroups {
		cluster, fetched, gaps, err = c.fetchEverything(ctx, query.Strict)
	} else {
		fetched = c.fetchNamedGroups(ctx, query.Groups, query.Strict)
		cluster, err = c.layout(ctx, topicsOf(fetched, query.Topics))
	}
	if err != nil {
		return nil, false, err
	}
	reading = &offsets.Reading{ClusterID: cluster.clusterID, Brokers: len(cluster.brokers), Topics: cluster.topics, Groups: make([]offsets.Group, len(fetched))}
	if query.AllGroups && coordinatorMissing(cluster) {
		reading.Gaps = append(reading.Gaps, "some groups have no coordinator, because part of __consumer_offsets has no leader")
	}
	for _, gap := range gaps {
		reading.Gaps, again = append(reading.Gaps, explain(gap)), again || passing(gap)
	}

	// The log ends are read after the commits. The other way round, a commit could lie past its end.
	var wg sync.WaitGroup
	var spansAgain bool
	if !query.NoSpans {
		wg.Go(func() { spansAgain = c.readSpans(ctx, cluster.topics) })
	}
	for i, g := range fetched {
		reading.Groups[i], again = g.assemble(reading), again || passing(g.err)
	}
	wg.Wait()
	return reading, again || spansAgain, nil
}

// coordinatorMissing reports whether some groups are on no broker's list, which no broker would say.
func coordinatorMissing(cluster *layout) bool {
	topic := cluster.topics["__consumer_offsets"]
	return topic != nil && slices.ContainsFunc(topic.Logs, func(log offsets.Log) bool { return log.Problem != "" })
}

// topicsOf lists the topics that some groups are on. It is never empty, which would mean all topics.
func topicsOf(groups []*fetchedGroup, more []string) []string {
	names := map[string]bool{}
	for _, name := range more {
		names[name] = true
	}
	for _, g := range groups {
		for name := range g.commits {
			names[name] = true
		}
		for p := range g.owners() {
			names[p.Topic] = true
		}
	}
	if len(names) == 0 {
		return []string{"__consumer_offsets"}
	}
	return slices.Collect(maps.Keys(names))
}

// fetchEverything asks the brokers of the last read for their groups while it asks for the layout, and again if that has other brokers.
func (c *Client) fetchEverything(ctx context.Context, strict bool) (cluster *layout, groups []*fetchedGroup, gaps []error, err error) {
	c.routes.mu.RLock()
	known := slices.Sorted(slices.Values(c.routes.brokers))
	c.routes.mu.RUnlock()
	early, abandon := context.WithCancel(ctx)
	defer abandon()
	var wg sync.WaitGroup
	wg.Go(func() { groups, gaps = c.fetchAllGroups(early, known, strict) })
	cluster, err = c.layout(ctx, nil)
	same := err == nil && slices.Equal(known, slices.Sorted(slices.Values(cluster.brokers)))
	if !same {
		abandon()
	}
	if wg.Wait(); err == nil && !same {
		groups, gaps = c.fetchAllGroups(ctx, cluster.brokers, strict)
	}
	return cluster, groups, gaps, err
}

// fetchAllGroups asks every broker for the groups that it coordinates.
func (c *Client) fetchAllGroups(ctx context.Context, brokers []string, strict bool) (groups []*fetchedGroup, gaps []error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, addr := range brokers {
		wg.Go(func() {
			listed, err := c.listGroups(ctx, addr)
			found := slices.Collect(maps.Values(listed))
			c.fetchDetails(ctx, addr, found, strict)
			mu.Lock()
			defer mu.Unlock()
			if groups = append(groups, found...); err != nil {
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
		return cmp.Compare(a.Problem, b.Problem)
	})
	groups = slices.CompactFunc(groups, func(a, b *fetchedGroup) bool { return a.Name == b.Name })
	coordinators := make(map[string]string, len(groups))
	for _, g := range groups {
		if g.err == nil {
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
func (c *Client) fetchNamedGroups(ctx context.Context, names []string, strict bool) []*fetchedGroup {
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
		if g.err == nil {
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
			c.fetchDetails(ctx, addr, wanted, strict)
			for _, g := range wanted {
				if g.err != nil {
					c.routes.setCoordinator(g.Name, "")
				}
			}
		})
	}
	wg.Wait()
	return groups
}
