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
}

// Describe adds to a read of a topic, which may be newer than the view.
func (v *View) Describe(t *offsets.Topic) *Topic {
	topic := &Topic{
		Topic: t, Settings: v.Settings.Topics[t.Name], Readers: v.readers()[t.Name], Rates: make([]offsets.Maybe[float64], len(t.Logs)),
	}
	for i := range t.Logs {
		topic.Rates[i] = v.Timelines.Of(&t.Logs[i]).Rate(v.ReadAt)
		if topic.Rates[i].Known {
			topic.Rate = offsets.Some(topic.Rate.Value + topic.Rates[i].Value)
		}
	}
	return topic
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

// ListTopics returns a page of topics, those in trouble first, and how many match.
func (v *View) ListTopics(f TopicFilter) (page []*Topic, total int) {
	words := strings.Fields(strings.ToLower(f.Search))
	for _, t := range v.topicOrder() {
		name := strings.ToLower(t.Name)
		if t.Internal && !f.Internal || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(name, word) }) {
			continue
		}
		total++
		if total > f.Skip && len(page) < f.Limit {
			page = append(page, v.Describe(t))
		}
	}
	return page, total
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
