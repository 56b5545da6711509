package reset

import (
	"fmt"

	"tidemark/internal/human"
	"tidemark/offsets"
)

const connectWorkers = "the group in which Kafka Connect's workers share out their tasks, and reads no topic"

// blockGroups marks the rows whose group cannot be moved. A row's own obstacle comes first, so
// that a plan which shows only Running is sure to be ready once the group stops.
func blockGroups(moves []Move, now FreshState, options Options) {
	for rows := range ByGroup(moves) {
		group := now.Group(rows[0].Group)
		obstacle, cause := groupObstacle(group, now.Committing[group.Name] > 0, options)
		if group.IsConnectWorkers() {
			obstacle, cause = Unmovable, "it is "+connectWorkers
		}
		if obstacle == "" {
			continue
		}
		for topic := range offsets.Runs(rows, func(m *Move) string { return m.Topic }) {
			// Kafka lets a running group's offsets be deleted on a topic that it no longer reads, unless it is a share group.
			deletable := obstacle == Running && group.Type != offsets.Share && group.Unsubscribed(topic[0].Topic)
			for i := range topic {
				m := &topic[i]
				exempt := m.Obstacle != "" || m.Delete && deletable
				if group.Err != nil || !exempt {
					m.block(obstacle, cause)
				}
			}
		}
	}
}

func groupObstacle(g *offsets.Group, committing bool, options Options) (Obstacle, string) {
	switch {
	case g.Err != nil:
		return Unmovable, "the group cannot be read: " + g.Err.Error()
	case !g.InKafka():
		return External, "its offsets live in source " + g.Source + ", which Tidemark does not write to"
	case g.Missing() && !options.CreateGroup:
		return NoGroup, "there is no such group"
	case len(g.Members) > 0:
		names := offsets.MemberLabels(g.Members)
		return Running, fmt.Sprintf("the group is running, with %s: %s", human.Count(len(names), "member"), human.List(names, len(names)))
	case g.HasMembers():
		return Running, fmt.Sprintf("the group is running (its state is %s)", g.State)
	case g.PendingTxnCommit:
		return Running, "an open transaction holds a commit of the group"
	case committing && !options.AssumeStopped:
		return Committing, "the group has no members, but something keeps committing for it"
	}
	return "", ""
}
