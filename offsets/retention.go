package offsets

import (
	"cmp"
	"slices"
	"time"

	"tidemark/internal/human"
)

// RetentionCut is what setting a topic's retention.ms to a time would delete now. Kafka deletes whole segments, from the oldest on,
// and stops at the first with a newer record. So its counts are upper bounds.
type RetentionCut struct {
	Retention time.Duration
	Before    time.Time   // older records go
	Compacted bool        // and not set to delete, so that retention does nothing
	Deleted   int64       // offsets
	Losses    []GroupLoss // those of running groups first, and then the greatest
	Safe      int         // groups that would lose nothing
	Problems  []string    // what the counts leave out
}

// GroupLoss is what a cut in retention would take from one group.
type GroupLoss struct {
	Group       string
	Running     bool
	Lost        int64 // unread offsets, not counting those that retention has deleted already
	Partitions  int   // that those are on
	Uncommitted int   // other partitions that lose records, on which the group has no commit to count from
}

// Count fills in the cut, given the first record from Before on in each of the topic's logs, and the groups that read it.
// The logs' ends must have been read before that lookup.
func (c *RetentionCut) Count(topic *Topic, firstKept map[Partition]TimeOffset, readers []*Group, running func(*Group) bool) {
	deleted := map[Partition]Range{}
	for i := range topic.Logs {
		log := &topic.Logs[i]
		kept := firstKept[log.Partition]
		if err := cmp.Or(log.Err, kept.Err); err != nil {
			c.Problems = append(c.Problems, log.String()+" cannot be read: "+err.Error())
			continue
		}
		doomed := log.Watermarks.Value
		if kept.Offset.Known {
			doomed.End = doomed.Clamp(kept.Offset.Value)
		}
		if doomed.End > doomed.Start {
			deleted[log.Partition] = doomed
			c.Deleted += doomed.End - doomed.Start
		}
	}
	for _, g := range readers {
		switch loss := lossOf(g, deleted); {
		case g.Err != nil:
			c.Problems = append(c.Problems, "group "+g.Name+" cannot be read: "+g.Err.Error())
		case loss.Lost > 0 || loss.Uncommitted > 0:
			loss.Running = running(g)
			c.Losses = append(c.Losses, loss)
		default:
			c.Safe++
		}
	}
	slices.SortFunc(c.Losses, compareLosses)
}

func compareLosses(a, b GroupLoss) int {
	switch {
	case a.Running == b.Running:
		return cmp.Or(cmp.Compare(b.Lost, a.Lost), cmp.Compare(a.Group, b.Group))
	case a.Running:
		return -1
	}
	return 1
}

// Sentence sums the cut up.
func (c *RetentionCut) Sentence() string {
	cut := "A retention of " + human.Duration(c.Retention)
	switch {
	case c.Compacted:
		return cut + " would delete nothing, since the topic is only compacted."
	case c.Deleted == 0:
		return cut + " would delete nothing now."
	}
	cut += " would delete up to " + human.Count(c.Deleted, "offset") + " now. "
	if len(c.Losses) == 0 {
		return cut + "No group is known to lose any."
	}
	return cut + human.Number(len(c.Losses)) + " of " + human.Count(len(c.Losses)+c.Safe, "group") + " may not have read them all."
}

func lossOf(g *Group, deleted map[Partition]Range) GroupLoss {
	loss := GroupLoss{Group: g.Name}
	for p, doomed := range deleted {
		i, found := g.IndexOf(p)
		if !found || !g.Positions[i].Commit.Known {
			loss.Uncommitted++
		} else if lost := doomed.End - doomed.Clamp(g.Positions[i].Next()); lost > 0 {
			loss.Lost, loss.Partitions = loss.Lost+lost, loss.Partitions+1
		}
	}
	return loss
}
