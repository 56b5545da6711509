// Package mirror knows how MirrorMaker 2 names its copies of topics, and reads its checkpoints.
// Like package offsets, it uses no network, database or clock.
package mirror

import (
	"slices"
	"strings"
)

const checkpointsSuffix = ".checkpoints.internal"

// RemoteTopic names the copy of a topic of the cluster with an alias, as MirrorMaker's default replication policy does.
func RemoteTopic(alias, topic string) string { return alias + "." + topic }

// AliasOf undoes RemoteTopic. It reports whether remote is named like a copy of the topic.
func AliasOf(remote, topic string) (alias string, ok bool) {
	return strings.CutSuffix(remote, "."+topic)
}

// CheckpointsTopic names the topic, on a mirror, with the checkpoints of the cluster with an alias.
func CheckpointsTopic(alias string) string { return alias + checkpointsSuffix }

// Aliases lists, in order, the clusters whose checkpoints are among some topics.
func Aliases[T any](topics map[string]T) (aliases []string) {
	for name := range topics {
		if alias, found := strings.CutSuffix(name, checkpointsSuffix); found {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	return aliases
}

// Pair is the aliases that the two clusters of a move may have in MirrorMaker, the likeliest first.
type Pair struct{ From, To []string }

// Candidates lists the names that a topic of the first cluster may have on the second, each with the mapping that gives it.
func (p Pair) Candidates(topic string) (names []string, mappings TopicMap) {
	for _, alias := range p.To {
		if original, found := strings.CutPrefix(topic, RemoteTopic(alias, "")); found && original != "" {
			names, mappings = append(names, original), append(mappings, Mapping{RemoteTopic(alias, "*"), "*"})
		}
	}
	for _, alias := range p.From {
		names, mappings = append(names, RemoteTopic(alias, topic)), append(mappings, Mapping{"*", RemoteTopic(alias, "*")})
	}
	return names, mappings
}

// Suggest returns the mappings that lead from some topics of the first cluster to topics that exist on the second.
func (p Pair) Suggest(topics []string, exists func(string) bool) (suggested TopicMap) {
	for _, topic := range topics {
		names, mappings := p.Candidates(topic)
		i := slices.IndexFunc(names, exists)
		if i >= 0 && !slices.ContainsFunc(suggested, func(m Mapping) bool { return m.From == mappings[i].From }) {
			suggested = append(suggested, mappings[i])
		}
	}
	return suggested
}
