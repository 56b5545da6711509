package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"

	"tidemark/internal/pace"
	"tidemark/offsets"
)

// Query says what to read. A reading holds the topics of its groups, and those named here.
type Query struct {
	AllGroups bool // and all topics
	Groups    []string
	Topics    []string
	NoSpans   bool // leave out where the logs start and end
	// MayBeOld asks for a cheaper read, which is fit only for display. It does without require_stable, and without a second
	// broker's word on who coordinates each group. So a coordinator that has just taken over, or was frozen, may answer with
	// old commits, and a commit that an open transaction holds goes unnoticed.
	MayBeOld bool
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
		cluster, fetched, gaps, err = c.fetchEverything(ctx, !query.MayBeOld)
	} else {
		fetched = c.fetchNamedGroups(ctx, query.Groups, !query.MayBeOld)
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
	pace.OnEachCore(len(fetched), func(i int) { reading.Groups[i] = fetched[i].assemble(reading) })
	again = again || slices.ContainsFunc(fetched, func(g *fetchedGroup) bool { return passing(g.err) })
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
