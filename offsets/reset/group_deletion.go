package reset

import (
	"fmt"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// DeleteGroups removes every commit of a group, whatever the plan's rows are. So such a plan is held to the stricter rules here.

// Activity is what is known of a group's past, beyond one read.
type Activity struct {
	Idle            time.Duration // for which Tidemark has watched it without members or commits
	LastActive      time.Time     // when it is last known to have had a member, or committed
	MayBeCommitting bool          // without members; that is not certain enough to hold up a move
	HiddenCommits   bool          // it has some on a topic that Tidemark may not describe
	MayHideCommits  bool          // Tidemark may not describe every topic, and __consumer_offsets has not told which the group has
}

// DeletesGroups reports whether a plan with this strategy deletes whole groups.
func DeletesGroups(strategy string) bool { return strategy == DeleteGroups{}.Name() }

// DeletesGroups reports whether the plan deletes whole groups.
func (p *Plan) DeletesGroups() bool { return DeletesGroups(p.Strategy) }

// NoOffset reports whether the row stands for a deleted group that has no commit, and so names no partition.
func (m *Move) NoOffset() bool { return m.Topic == "" }

func deletionObstacle(g *offsets.Group, now FreshState) (Obstacle, string) {
	if obstacle, cause := groupObstacle(g, now.Committing[g.Name] > 0, Options{}); obstacle != "" {
		return obstacle, cause
	}
	if now.Activity[g.Name].MayBeCommitting {
		return Committing, "the group has no members, but something has lately committed for it, and may go on"
	}
	if now.Activity[g.Name].HiddenCommits || g.TopicsHidden {
		return Unmovable, "it has commits on a topic that Tidemark may not describe, and so cannot save"
	}
	if now.Activity[g.Name].MayHideCommits {
		return Unmovable, "it may have commits on topics that Tidemark may not describe, and so cannot save; delete its offsets instead"
	}
	return "", ""
}

// blockDeletions gives each row the obstacle of its group, or none.
func blockDeletions(moves []Move, now FreshState) {
	for rows := range ByGroup(moves) {
		obstacle, cause := deletionObstacle(now.Group(rows[0].Group), now)
		for i := range rows {
			rows[i].block(obstacle, cause)
		}
	}
}

// chooseWholeGroups leaves out each group of which any row is left out.
func chooseWholeGroups(moves []Move) {
	for rows := range ByGroup(moves) {
		whole := !slices.ContainsFunc(rows, func(m Move) bool { return !m.Chosen })
		for i := range rows {
			rows[i].Chosen = whole
		}
	}
}

// recheckDeletions is Recheck for whole groups. Unlike a move, a deletion that has waited for approval takes no progress in its stride.
func recheckDeletions(plan *Plan, moves []Move, now FreshState) (stale string) {
	for rows := range ByGroup(moves) {
		if !rows[0].Chosen {
			continue
		}
		g := now.Group(rows[0].Group)
		blockDeletions(rows, now)
		switch {
		case g.Missing():
			return fmt.Sprintf("Group %s has gone since the preview.", g.Name)
		case rows[0].Obstacle != "":
		case !holdsExactly(g, rows) || rows[0].Share != (g.Type == offsets.Share):
			return fmt.Sprintf("The commits of %s have changed since the preview.", g.Name)
		case now.Activity[g.Name].LastActive.After(plan.PreviewedAt):
			return fmt.Sprintf("Group %s has been in use since the preview.", g.Name)
		}
	}
	return ""
}

// holdsExactly reports whether a group's commits are those of its rows, with their metadata, and no others.
func holdsExactly(g *offsets.Group, rows []Move) bool {
	if rows[0].NoOffset() {
		return !g.HasCommits()
	}
	commits := slices.DeleteFunc(slices.Clone(g.Positions), func(p offsets.Position) bool { return !p.Commit.Known })
	return slices.EqualFunc(commits, rows, func(p offsets.Position, m Move) bool {
		recreated := p.Log.TopicID != "" && m.TopicID != "" && p.Log.TopicID != m.TopicID
		return p.Log.Partition == m.Partition && p.Commit == m.From && !recreated
	})
}

// ReadBackDeletion is ReadBack for a row that goes with its group. Only a group that Kafka no longer lists is verified.
func (m *Move) ReadBackDeletion(group *offsets.Group) bool {
	if group.Err != nil || group.PendingTxnCommit {
		return false
	}
	unmoved := !group.Missing() && !group.HasMembers() && group.CommitOn(m.Partition) == m.From
	return m.settle(group.Missing(), unmoved, func() string { return "a client has created the group again" })
}

// toDeletedOffset is toOldOffset for a deleted group. That comes back as it was, also where retention had passed its commit.
func toDeletedOffset(m *Move, now *offsets.Group) (target, bool) {
	t, taken := toOldOffset(m, now)
	t.exact = !now.CommitOn(m.Partition).Known
	return t, taken && !m.NoOffset()
}

// DeletionNotes says what the undo of a deletion of groups cannot do.
func DeletionNotes(moves []Move) []string {
	if share := Summarize(moves).Share; share.Rows > 0 {
		return []string{share.undoCaution()}
	}
	return nil
}

// GroupResults counts in words the groups that a plan has deleted.
func GroupResults(moves []Move) string {
	chosen, deleted := 0, 0
	for rows := range ByGroup(moves) {
		if rows[0].Chosen {
			chosen++
		}
		if rows[0].Result.Written() {
			deleted++
		}
	}
	if deleted == chosen {
		return "Deleted " + human.Count(deleted, "group") + "."
	}
	return fmt.Sprintf("Kafka confirmed the deletion of %s of %s.", human.Number(deleted), human.Count(chosen, "group"))
}
