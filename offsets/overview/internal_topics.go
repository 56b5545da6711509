package overview

import (
	"slices"

	"tidemark/offsets"
)

// StreamsUse says that a topic is an internal one of a Streams application. Its zero value says that it is not known to be.
type StreamsUse struct {
	Application string // its group
	Kind        offsets.InternalTopic
}

func (v *View) indexStreamsUses() map[string]StreamsUse {
	uses := map[string]StreamsUse{}
	for _, g := range v.Groups {
		if g.Topology == nil {
			continue
		}
		for _, topic := range slices.Concat(g.Topology.Repartitions, g.Topology.Changelogs) {
			uses[topic] = StreamsUse{Application: g.Name, Kind: g.InternalTopic(topic)}
		}
	}
	return uses
}
