package kafka

import (
	"context"
	"slices"
	"sync"

	"tidemark/offsets"
)

// maxDescribedDirectly is how many groups of one coordinator are described rather than looked for in its list of all groups.
const maxDescribedDirectly = 50

// fetchNamedGroups asks the coordinators of some groups.
func (c *Client) fetchNamedGroups(ctx context.Context, names []string, requireStable bool) []*fetchedGroup {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	groups := make([]*fetchedGroup, len(names))
	for i, name := range names {
		groups[i] = &fetchedGroup{Name: name}
	}
	c.seen.recall(groups)
	var wg sync.WaitGroup
	for addr, wanted := range c.byCoordinator(ctx, groups) {
		wg.Go(func() {
			c.identify(ctx, addr, wanted)
			c.fetchDetails(ctx, addr, wanted, requireStable)
			for _, g := range wanted {
				if g.Err != nil {
					c.routes.setCoordinator(g.Name, "")
				}
			}
		})
	}
	wg.Wait()
	c.seen.update(groups)
	return groups
}

// identify learns the type and the state of some groups. Describing a group as the type that it had is cheap, but one that has
// changed its type is called Dead or not found. Only the coordinator's list of all its groups tells then.
func (c *Client) identify(ctx context.Context, addr string, groups []*fetchedGroup) {
	allSeen := !slices.ContainsFunc(groups, func(g *fetchedGroup) bool { return g.Type == "" })
	if allSeen && len(groups) <= maxDescribedDirectly {
		c.askAll(ctx, addr, describeRequests(groups))
	}
	unsure := slices.DeleteFunc(slices.Clone(groups), func(g *fetchedGroup) bool {
		return g.described && (g.State == offsets.Empty || len(g.Members) > 0)
	})
	if len(unsure) == 0 {
		return
	}
	listed, err := c.listGroups(ctx, addr)
	for _, g := range unsure {
		g.described = false
		if found := listed[g.Name]; found != nil {
			g.Group = found.Group
		} else {
			g.Group = offsets.Group{Name: g.Name, Type: offsets.Classic, Protocol: g.Protocol, State: offsets.Dead}
			g.fail(err)
		}
	}
}
