package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
)

// describeStreams describes groups of the streams protocol (KIP-1071), with StreamsGroupDescribe.
func describeStreams(b *conn, groups groupSet) (failures, error) {
	var response kmsg.StreamsGroupDescribeResponse
	if err := b.send(&kmsg.StreamsGroupDescribeRequest{Groups: groups.names()}, &response); err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups.described(described.Group, sarama.KError(described.ErrorCode), failed)
		if g == nil {
			continue
		}
		var sources map[string][]string
		g.State = described.State
		g.Topology, sources = topologyOf(described.Topology)
		subscribed := slices.Clip(slices.Concat(slices.Collect(maps.Values(sources))...))
		slices.Sort(subscribed)
		for _, m := range described.Members {
			member, tasks := newMember(m.MemberID, m.ClientID, m.ClientHost, m.InstanceID), m.Assignment
			member.Topics = subscribed
			member.Tasks = &offsets.Tasks{
				ProcessID: m.ProcessID,
				Active:    tasksOf(tasks.ActiveTasks), Standby: tasksOf(tasks.StandbyTasks), Warmup: tasksOf(tasks.WarmupTasks),
			}
			for _, active := range tasks.ActiveTasks {
				for _, topic := range sources[active.SubtopologyID] {
					own(&member, topic, active.Partitions)
				}
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
}

// topologyOf also returns the topics that each subtopology reads. Both are nil while the coordinator does not know the topology.
func topologyOf(described *kmsg.StreamsGroupDescribeResponseGroupTopology) (topology *offsets.Topology, sources map[string][]string) {
	if described == nil || len(described.Subtopologies) == 0 {
		return nil, nil
	}
	topology, sources = &offsets.Topology{}, map[string][]string{}
	for _, sub := range described.Subtopologies {
		sources[sub.SubtopologyID] = sub.SourceTopics
		for _, repartition := range sub.RepartitionSourceTopics {
			sources[sub.SubtopologyID] = append(sources[sub.SubtopologyID], repartition.Topic)
			topology.Repartitions = append(topology.Repartitions, repartition.Topic)
		}
		for _, changelog := range sub.StateChangelogTopics {
			topology.Stateful = true
			if !slices.Contains(sub.SourceTopics, changelog.Topic) {
				topology.Changelogs = append(topology.Changelogs, changelog.Topic)
			}
		}
	}
	slices.Sort(topology.Repartitions)
	slices.Sort(topology.Changelogs)
	return topology, sources
}

func tasksOf(assigned []kmsg.TaskIDs) (tasks []offsets.Task) {
	for _, ids := range assigned {
		for _, partition := range ids.Partitions {
			tasks = append(tasks, offsets.Task{Subtopology: ids.SubtopologyID, Partition: partition})
		}
	}
	slices.SortFunc(tasks, func(a, b offsets.Task) int {
		return cmp.Or(cmp.Compare(a.Subtopology, b.Subtopology), cmp.Compare(a.Partition, b.Partition))
	})
	return tasks
}

// disownAbsent takes the partitions that do not exist from a streams group's members. A subtopology has as many tasks as the
// largest of its source topics has partitions.
func (g *fetchedGroup) disownAbsent(state *offsets.ClusterState) {
	for i := range g.Members {
		g.Members[i].Owns = slices.DeleteFunc(g.Members[i].Owns, func(p offsets.Partition) bool {
			topic := state.Topics[p.Topic]
			return topic != nil && topic.Err == nil && int(p.ID) >= len(topic.Logs)
		})
	}
}

// inferTopologies gives a topology to the Streams applications whose coordinator tells none, by the names of the cluster's topics.
// Those are known from the last read of all topics. A read for a plan does not rely on that, and lists them again.
func (c *Client) inferTopologies(ctx context.Context, groups []offsets.Group, query offsets.Query) error {
	lacksTopology := func(g offsets.Group) bool { return g.Topology == nil && g.IsStreams() }
	forPlan := !query.AllGroups && !query.AllowStale && !query.SkipWatermarks
	if forPlan && slices.ContainsFunc(groups, lacksTopology) {
		if _, err := c.fetchMetadata(ctx, nil); err != nil {
			return err
		}
	}
	c.routes.mu.RLock()
	namedAfter := offsets.InternalTopicsByGroup(slices.Collect(maps.Keys(c.routes.leaders)), func(name string) bool {
		_, known := c.routes.coordinators[name]
		return known
	})
	c.routes.mu.RUnlock()
	for i := range groups {
		groups[i].Topology = groups[i].InferTopology(namedAfter[groups[i].Name])
	}
	return nil
}
