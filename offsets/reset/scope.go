package reset

import (
	"slices"
	"strings"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Scope chooses groups and partitions. A strategy that brings its own rows is only narrowed by it.
type Scope struct {
	Groups    []string      `json:"groups,omitempty"`
	AllGroups bool          `json:"all_groups,omitempty"`
	Topics    []TopicChoice `json:"topics,omitempty"`
	Committed bool          `json:"committed,omitempty"` // the partitions with a commit, within Topics if any
}

// TopicChoice is some partitions of a topic, or all of them when none is listed.
type TopicChoice struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions,omitempty"`
}

// ParseTopicChoices reads topics as Kafka's tool takes them: "orders", or "orders:0,1".
func ParseTopicChoices(texts []string) ([]TopicChoice, error) {
	var choices []TopicChoice
	partitions := 0
	for _, text := range texts {
		topic, list, listed := strings.Cut(text, ":")
		ids, err := parse.Partitions(list)
		if err != nil {
			return nil, err
		}
		if listed && len(ids) == 0 { // as from an empty shell variable, which must not mean all of them
			return nil, usererr.Invalid.Errorf("%.260q lists no partition after its colon.", text)
		}
		partitions += len(ids)
		if partitions > offsets.MaxRows { // a short range stands for many
			return nil, offsets.ErrTooManyRows
		}
		choices = append(choices, TopicChoice{Topic: strings.TrimSpace(topic), Partitions: ids})
	}
	return choices, nil
}

// First returns the first partition that is listed.
func (c TopicChoice) First() offsets.Partition {
	return offsets.Partition{Topic: c.Topic, ID: c.Partitions[0]}
}

// TopicNames lists the topics that the scope names.
func (s Scope) TopicNames() []string {
	names := make([]string, len(s.Topics))
	for i, choice := range s.Topics {
		names[i] = choice.Topic
	}
	return names
}

// WholeTopics returns the scope with every partition of its topics.
func (s Scope) WholeTopics() Scope {
	s.Topics = slices.Clone(s.Topics)
	for i := range s.Topics {
		s.Topics[i].Partitions = nil
	}
	return s
}

// Matcher returns a test for the rows that the scope lets through.
func (s Scope) Matcher() func(offsets.GroupPartition) bool {
	groups, topics, partitions := map[string]bool{}, map[string]bool{}, map[offsets.Partition]bool{}
	for _, name := range s.Groups {
		groups[name] = true
	}
	for _, choice := range s.Topics {
		if len(choice.Partitions) == 0 {
			topics[choice.Topic] = true
		}
		for _, id := range choice.Partitions {
			partitions[offsets.Partition{Topic: choice.Topic, ID: id}] = true
		}
	}
	return func(r offsets.GroupPartition) bool {
		return (len(s.Groups) == 0 || groups[r.Group]) && (len(s.Topics) == 0 || topics[r.Topic] || partitions[r.Partition])
	}
}

// Narrow keeps the commits in scope. It reuses the set's memory.
func (s Scope) Narrow(set snapshot.Set) (snapshot.Set, error) {
	inScope := s.Matcher()
	set.Offsets = slices.DeleteFunc(set.Offsets, func(saved snapshot.Saved) bool { return !inScope(saved.GroupPartition) })
	groups, topics := offsets.Names(set.Offsets)
	for _, name := range s.Groups {
		if _, found := slices.BinarySearch(groups, name); !found {
			return set, usererr.InField(
				"groups", usererr.NotFound.Errorf("None of the chosen offsets belongs to a group named %s.", name),
			)
		}
	}
	for _, name := range s.TopicNames() {
		if _, found := slices.BinarySearch(topics, name); !found {
			return set, usererr.InField("topics", usererr.NotFound.Errorf("None of the chosen offsets is on a topic named %s.", name))
		}
	}
	return set, nil
}
