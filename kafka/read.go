package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

var errNoCoordinator = errors.New("some groups have no coordinator, because part of __consumer_offsets has no leader")

// Read reads groups, their commits and the logs that those are on. It sends a fixed number of requests
// to each broker, however many groups there are (but one more for each share group and, before 3.0, for each group).
// What it could not read is marked in the state; an error means that no broker answered.
func (c *Client) Read(ctx context.Context, query offsets.Query) (state *offsets.ClusterState, err error) {
	retry(ctx, func() (again bool) {
		state, again, err = c.readOnce(ctx, query)
		return again
	})
	if err == nil && ctx.Err() != nil {
		return nil, usererr.Unavailable.Errorf("Kafka did not answer in time.")
	}
	return state, err
}

func (c *Client) readOnce(ctx context.Context, query offsets.Query) (state *offsets.ClusterState, again bool, err error) {
	var (
		cluster *metadata
		fetched []*fetchedGroup
		gaps    []error
	)
	if query.AllGroups {
		cluster, fetched, gaps, err = c.fetchEverything(ctx, !query.AllowStale)
	} else {
		fetched = c.fetchNamedGroups(ctx, query.Groups, !query.AllowStale)
		cluster, err = c.fetchMetadata(ctx, topicsOf(fetched, query.Topics))
	}
	if err != nil {
		return nil, false, err
	}
	state = &offsets.ClusterState{
		ClusterID: cluster.clusterID, Brokers: len(cluster.brokers), Topics: cluster.topics, Groups: make([]offsets.Group, len(fetched)),
	}
	if query.AllGroups && coordinatorMissing(cluster) {
		state.Gaps = append(state.Gaps, errNoCoordinator)
	}
	for _, gap := range gaps {
		state.Gaps = append(state.Gaps, explainedError{gap})
		again = again || retriable(gap)
	}

	// The log ends are read after the commits. The other way round, a commit could lie past its end.
	var wg sync.WaitGroup
	var spansAgain bool
	if !query.SkipWatermarks {
		wg.Go(func() { spansAgain = c.readWatermarks(ctx, cluster.topics) })
	}
	pace.OnEachCore(len(fetched), func(i int) { state.Groups[i] = fetched[i].assemble(state) })
	again = again || slices.ContainsFunc(fetched, func(g *fetchedGroup) bool {
		return retriable(g.Err) && !errors.Is(g.Err, errNoShareState) && !errors.Is(g.Err, errOversized) // which have had their tries
	})
	wg.Wait()
	for _, g := range fetched {
		g.applyLags()
	}
	if err := c.inferTopologies(ctx, state.Groups, query); err != nil {
		return nil, false, err
	}
	return state, again || spansAgain, nil
}

// coordinatorMissing reports whether some groups are on no broker's list, which no broker would say.
func coordinatorMissing(cluster *metadata) bool {
	topic := cluster.topics["__consumer_offsets"]
	return topic != nil && slices.ContainsFunc(topic.Logs, func(log offsets.Log) bool { return log.Err != nil })
}

// topicsOf lists the topics that some groups are on. It is never empty, which would mean all topics.
func topicsOf(groups []*fetchedGroup, more []string) []string {
	names := map[string]bool{}
	for _, name := range more {
		names[name] = true
	}
	for _, g := range groups {
		for _, commits := range g.commits {
			names[commits.Topic] = true
		}
		for p := range g.owners() {
			names[p.Topic] = true
		}
	}
	delete(names, "") // from a plan's row for a group without offsets
	if len(names) == 0 {
		return []string{"__consumer_offsets"}
	}
	return slices.Collect(maps.Keys(names))
}
