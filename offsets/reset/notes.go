package reset

import (
	"slices"

	"tidemark/offsets"
)

// Notes says what moving these rows cannot do.
func Notes(moves []Move, now FreshState) []string {
	var created, createdShare, stateful, streams, sinks, memberless []string
	for rows := range ByGroup(moves) {
		g := now.Group(rows[0].Group)
		if connector := g.SinkConnector(); connector != "" {
			sinks = append(sinks, connector)
		}
		switch {
		case g.Err != nil || !g.InKafka():
		case g.Missing() && g.Type == offsets.Share:
			createdShare = append(createdShare, g.Name)
		case g.Missing():
			created = append(created, g.Name)
		case g.HasState():
			stateful = append(stateful, g.Name)
		case g.IsStreams():
			streams = append(streams, g.Name)
		case g.Type != offsets.Share && (now.Committing[g.Name] > 0 || g.IsSimple()):
			memberless = append(memberless, g.Name)
		}
	}
	return slices.Concat(
		noteOn(created, "Kafka had no group named %s before this plan, which creates it. Share consumers cannot use that name then."),
		noteOn(createdShare, "Kafka had no group named %s before this plan, which creates it as a share group."),
		noteOn(stateful, "Kafka Streams runs %s, with state. A move changes where it reads. Its state stores, their changelogs "+
			"and its output topics stay as they are, so records that are read again are counted again."),
		noteOn(streams, "Kafka Streams runs %s. A move changes where it reads, not its output or any state stores."),
		internalTopicNotes(moves, now),
		noteOn(sinks, "This moves what the Kafka Connect sink %s has committed to Kafka. "+
			"A connector that stores its own offsets, in the system that it writes to, will not follow. "+
			"For such a one, stop it and use Connect's PATCH /connectors/NAME/offsets, which also tells the connector."),
		noteOn(memberless, "Commits for %s did not come from group members. "+
			"If Flink or Spark made them, the job resumes from its own checkpoint, which a move does not change."),
		noteOn(now.Unread(), "Left out: %s."),
	)
}
