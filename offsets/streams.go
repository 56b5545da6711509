package offsets

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// InternalTopic is the use that a Kafka Streams application has for a topic of its own. It is empty for any other topic.
type InternalTopic string

// The kinds of internal topic.
const (
	Repartition  InternalTopic = "repartition"
	Changelog    InternalTopic = "changelog"
	Subscription InternalTopic = "subscription" // of a foreign-key join
)

// Topology is what is known of a Streams application's topics. The coordinator tells it under the streams protocol.
// Under the classic one it is inferred from the topics' names.
type Topology struct {
	Repartitions []string // with the subscription topics, which the protocol does not tell from them
	Changelogs   []string // without an input topic that serves as its own table's changelog
	Stateful     bool
}

// Task is the work of one subtopology on one partition of each of its source topics.
type Task struct {
	Subtopology string
	Partition   int32
}

// String spells the task's id as Streams does in its logs.
func (t Task) String() string { return t.Subtopology + "_" + strconv.Itoa(int(t.Partition)) }

// TaskList joins the ids of some tasks.
func TaskList(tasks []Task, separator string) string { return strings.Join(TaskIDs(tasks), separator) }

// TaskIDs spells the ids of some tasks.
func TaskIDs(tasks []Task) []string {
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.String()
	}
	return ids
}

// Tasks is what a member of a streams-protocol group runs.
type Tasks struct {
	ProcessID               string // the same for all stream threads of one instance
	Active, Standby, Warmup []Task
}

var subscriptionSuffix = regexp.MustCompile(
	`-(subscription-(registration|response)|KTABLE-FK-JOIN-SUBSCRIPTION-(REGISTRATION|RESPONSE)-\d+)-topic$`,
)

// internalBySuffix tells what a topic would be, if a Streams application had made it.
func internalBySuffix(topic string) InternalTopic {
	switch {
	case strings.HasSuffix(topic, "-repartition"):
		return Repartition
	case strings.HasSuffix(topic, "-changelog"):
		return Changelog
	case strings.HasSuffix(topic, "-topic") && subscriptionSuffix.MatchString(topic):
		return Subscription
	}
	return ""
}

// InternalTopic tells what a topic is to the Streams application that the group runs.
func (g *Group) InternalTopic(topic string) InternalTopic {
	kind := internalBySuffix(topic)
	if g.Topology != nil {
		switch {
		case slices.Contains(g.Topology.Changelogs, topic):
			return Changelog
		case !slices.Contains(g.Topology.Repartitions, topic):
			return ""
		case kind != Subscription:
			return Repartition
		}
		return kind
	}
	// An application commits nothing on its changelogs. So a topic of the group's that is named like one is an input.
	mayBeStreams := g.InKafka() && g.Type != Consumer && g.Type != Share
	if kind == "" || kind == Changelog || !mayBeStreams || !strings.HasPrefix(topic, g.Name+"-") {
		return ""
	}
	return kind
}

// IsStreams reports whether Kafka Streams runs the group, under either group protocol.
func (g *Group) IsStreams() bool {
	return g.Type == Streams || g.Topology != nil || slices.ContainsFunc(g.Positions, func(p Position) bool {
		return isStreamsMetadata(p.Commit.Value.Metadata) || g.InternalTopic(p.Log.Topic) != ""
	})
}

// isStreamsMetadata recognises what Streams commits with an offset: base64 of a version byte (1 or 2) and an 8-byte time.
func isStreamsMetadata(metadata string) bool {
	if metadata == "" {
		return false
	}
	raw, err := base64.StdEncoding.DecodeString(metadata)
	return err == nil && len(raw) >= 9 && (raw[0] == 1 || raw[0] == 2)
}

// HasState reports whether the group's Streams application is seen to have state stores. A store without a changelog is not seen.
func (g *Group) HasState() bool { return g.Topology != nil && g.Topology.Stateful }

// InputTopics lists the topics of the group's positions, without the internal ones.
func (g *Group) InputTopics() []string {
	return slices.DeleteFunc(g.Totals().Topics, func(topic string) bool { return g.InternalTopic(topic) != "" })
}

// InternalTopicsByGroup gives each topic that is named like an internal one to the group whose id it starts with.
// Of the groups "shop" and "shop-eu", the second gets "shop-eu-counts-changelog".
func InternalTopicsByGroup(topics []string, isGroup func(name string) bool) map[string][]string {
	byGroup := map[string][]string{}
	for _, topic := range topics {
		if internalBySuffix(topic) == "" {
			continue
		}
		for end := strings.LastIndex(topic, "-"); end > 0; end = strings.LastIndex(topic[:end], "-") {
			if name := topic[:end]; isGroup(name) {
				byGroup[name] = append(byGroup[name], topic)
				break
			}
		}
	}
	return byGroup
}

// InferTopology returns the topology of a Streams application whose coordinator tells none, given the topics that are named after
// the group. It is nil for any other group.
func (g *Group) InferTopology(namedAfter []string) *Topology {
	if g.Topology != nil || len(namedAfter) == 0 || !g.IsStreams() {
		return g.Topology
	}
	topology, read := &Topology{}, g.Totals().Topics
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(namedAfter, read)))) {
		switch {
		case g.InternalTopic(topic) != "":
			topology.Repartitions = append(topology.Repartitions, topic)
		case !slices.Contains(read, topic):
			topology.Changelogs, topology.Stateful = append(topology.Changelogs, topic), true
		}
	}
	return topology
}
