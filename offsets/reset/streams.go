package reset

import (
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// A Streams application writes what it reads to its repartition topics, and reads it again from there. Replaying the input fills
// those anew. If they are rewound as well, each record is processed once from the old copy, and once from the new.

const noteInternal = "internal to Kafka Streams, so not moved unless chosen"

// leavesOutInternal reports whether a row starts unselected because it is on an internal topic that the user has not named.
func (r *Request) leavesOutInternal(m *Move, g *offsets.Group) bool {
	if g.InternalTopic(m.Topic) == "" || slices.Contains(r.TopicNames(), m.Topic) {
		return false
	}
	switch r.Strategy.(type) {
	case ToOffsets, Undo, Finish, PutBack: // each row was given, or has been moved before
		return false
	case ToCurrent, DeleteGroups: // the rows stay, or go together
		return false
	case Restore, AsOf, FromCluster, CopyGroup: // without a commit there, the application would read the topic from its start
		return m.Change().Value < 0
	}
	return true
}

// internalTopicNotes names the internal topics that a plan leaves out, and warns of those that it rewinds.
func internalTopicNotes(moves []Move, now FreshState) []string {
	var leftOut, rewound []string
	for rows := range offsets.ByGroupAndTopic(moves) {
		topic := rows[0].Topic
		if now.Group(rows[0].Group).InternalTopic(topic) == "" {
			continue
		}
		if slices.ContainsFunc(rows, func(m Move) bool { return !m.Chosen && m.Note == noteInternal }) {
			leftOut = append(leftOut, topic)
		}
		if slices.ContainsFunc(rows, func(m Move) bool { return m.Chosen && (m.Change().Value < 0 || m.Delete) }) {
			rewound = append(rewound, topic)
		}
	}
	return slices.Concat(
		noteOn(leftOut, "Left out, as internal to Kafka Streams: %s. The application goes on there from where it stands."),
		noteOn(rewound, "This rewinds an internal topic of Kafka Streams: %s. What that still holds is processed again, "+
			"on top of what a replay of the input writes to it."),
	)
}

// StateResetAdvice comes before a plan's StateResets.
const StateResetAdvice = "To start from empty state, stop every instance and apply this plan. Then run the command below, " +
	"and delete the application's folder under state.dir on each instance. The command deletes the internal topics, " +
	"which no undo brings back. It leaves the input offsets alone, so the new state holds only what is read from there on."

// maxStateResets is for how many applications one plan gives the command.
const maxStateResets = 20

// StateResets returns a command that clears the state of each Streams application that has some, and that the plan has read again.
// If the brokers need TLS or a sign-in, it names a client.properties for the user to provide.
func StateResets(moves []Move, now FreshState, brokers []string, secured bool) (commands []string) {
	for rows := range ByGroup(moves) {
		g := now.Group(rows[0].Group)
		replays := slices.ContainsFunc(rows, func(m Move) bool { return m.Chosen && (m.Change().Value < 0 || !m.Change().Known) })
		if !g.HasState() || !replays || len(commands) == maxStateResets {
			continue
		}
		// Left to itself, the tool also deletes the topics of any application whose id starts with this one's.
		// It moves only the input topics that it is given.
		internal := slices.DeleteFunc(slices.Concat(g.Topology.Changelogs, g.Topology.Repartitions), func(topic string) bool {
			return !strings.HasPrefix(topic, g.Name+"-")
		})
		if len(internal) == 0 {
			continue
		}
		slices.Sort(internal)
		command := "kafka-streams-application-reset.sh --bootstrap-server=" + human.ShellWord(strings.Join(brokers, ",")) +
			" --application-id=" + human.ShellWord(g.Name) + " --internal-topics=" + human.ShellWord(strings.Join(internal, ","))
		if secured {
			command += " --config-file=client.properties"
		}
		commands = append(commands, command)
	}
	return commands
}
