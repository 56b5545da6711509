package overview

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/offsets"
)

// Topic is a topic with what the view adds.
type Topic struct {
	*offsets.Topic
	Settings offsets.TopicSettings
	Rates    []offsets.Maybe[float64] // of each partition
	Rate     offsets.Maybe[float64]
	Readers  []*Group // in name order
	Streams  StreamsUse

	HiddenReaders bool              // groups that the view leaves out read it too
	Disk          offsets.DiskUsage // empty unless it was asked for
}

// Describe adds to a read of a topic, which may be newer than the view.
func (v *View) Describe(t *offsets.Topic) *Topic {
	topic := &Topic{
		Topic: t, Settings: v.Settings.Topics[t.Name], Readers: v.readers()[t.Name], Rates: make([]offsets.Maybe[float64], len(t.Logs)),
		Streams: v.streamsUses()[t.Name],
	}
	for i := range t.Logs {
		topic.Rates[i] = v.Timelines.Of(&t.Logs[i]).Rate(v.ReadAt)
		if topic.Rates[i].Known {
			topic.Rate = offsets.Some(topic.Rate.Value + topic.Rates[i].Value)
		}
	}
	return topic
}

// DescribeWithin is Describe for a view that is part of a whole one.
func (v *View) DescribeWithin(whole *View, t *offsets.Topic) *Topic {
	topic := v.Describe(t)
	topic.HiddenReaders = len(whole.readers()[t.Name]) > len(topic.Readers)
	return topic
}

// ReadTopics returns the topics on which some group has a commit, or to which a member has subscribed,
// and the internal topics of Streams applications. Those read their changelogs without a commit.
func (v *View) ReadTopics() map[string]bool {
	read := map[string]bool{}
	for topic := range v.readers() {
		read[topic] = true
	}
	for topic := range v.streamsUses() {
		read[topic] = true
	}
	for _, g := range v.Groups {
		for i := range g.Members {
			for _, topic := range g.Members[i].Topics {
				read[topic] = true
			}
		}
	}
	return read
}

// UnseenReaders says who may read a topic without Tidemark ever knowing.
const UnseenReaders = "Tidemark cannot see consumers that commit nothing to Kafka or to a source, as is common with Flink, Spark and " +
	"MirrorMaker, nor groups whose offsets have expired, nor those that Kafka does not let it describe."

// UnknownReaders lists the reasons why groups may read a topic although this view does not show that. It names no group.
func (v *View) UnknownReaders() (reasons []string) {
	if !v.Current() || len(v.Gaps)+len(v.SourceErrors) > 0 {
		reasons = append(reasons, "the last read of the groups failed, or was incomplete")
	}
	if slices.ContainsFunc(v.Groups, func(g *Group) bool { return g.Err != nil }) {
		reasons = append(reasons, "some groups cannot be read")
	}
	if slices.ContainsFunc(v.Groups, func(g *Group) bool { return g.MembersHidden && g.InKafka() }) {
		reasons = append(reasons, "the members of some groups cannot be listed")
	}
	return reasons
}

func (v *View) indexReaders() map[string][]*Group {
	readers := map[string][]*Group{}
	for _, g := range v.Groups {
		for _, topic := range g.Topics {
			readers[topic] = append(readers[topic], g)
		}
	}
	return readers
}

// TopicFilter chooses a page of topics.
type TopicFilter struct {
	Search      string // words that must all occur in the name, in any letter case
	Internal    bool   // include Kafka's own
	Skip, Limit int
}

// Page returns the filter's page of the topics that match it.
func (f TopicFilter) Page(matching []*offsets.Topic) []*offsets.Topic {
	rest := matching[min(f.Skip, len(matching)):]
	return rest[:min(f.Limit, len(rest))]
}

// TopicList is a page of topics, with what is known of all that match.
type TopicList struct {
	Topics []*Topic
	Total  int

	Unread         bool     // only topics that no group reads were asked for
	UnknownReaders []string // why some may be read all the same

	Measured   bool  // their sizes were asked for
	Bytes      int64 // on disk, of those whose size is known
	Unmeasured int   // the others
	Cause      error // why the first of those is
}

// AddUsage counts one more topic's size.
func (l *TopicList) AddUsage(usage offsets.DiskUsage) {
	l.Bytes += usage.Bytes.Value
	if !usage.Bytes.Known {
		l.Unmeasured, l.Cause = l.Unmeasured+1, cmp.Or(l.Cause, usage.Err)
	}
}

// MatchTopics returns all the topics that match, those in trouble first.
func (v *View) MatchTopics(f TopicFilter) (matching []*offsets.Topic) {
	words := strings.Fields(strings.ToLower(f.Search))
	for _, t := range v.topicOrder() {
		name := strings.ToLower(t.Name)
		if t.Internal && !f.Internal || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(name, word) }) {
			continue
		}
		matching = append(matching, t)
	}
	return matching
}

func (v *View) orderTopics() []*offsets.Topic {
	trouble := make(map[*offsets.Topic]int, len(v.Topics))
	topics := make([]*offsets.Topic, 0, len(v.Topics))
	for _, t := range v.Topics {
		offline, shrunk := t.CountUnhealthy()
		topics, trouble[t] = append(topics, t), 2*min(offline, 1)+min(shrunk, 1)
	}
	slices.SortFunc(topics, func(a, b *offsets.Topic) int {
		return cmp.Or(cmp.Compare(trouble[b], trouble[a]), cmp.Compare(a.Name, b.Name))
	})
	return topics
}
