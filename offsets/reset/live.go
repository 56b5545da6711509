package reset

import (
	"fmt"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/access"
)

const (
	// RejoinWait is how long removed members get to come back. On default settings, a classic group takes up to 10 s:
	// a heartbeat's interval, and then the broker's delay of an initial rebalance, twice.
	RejoinWait = 15 * time.Second

	maxLiveGroups = 100 // that are running, in one plan
	tooManyGroups = "one plan removes the members of at most 100 groups"
)

// whyMembersStay says why a running group cannot be emptied by removing its members. It is empty if it can.
func whyMembersStay(g *offsets.Group) string {
	switch {
	case !g.HasMembers():
		return "it has no members to remove, and whatever commits for it would go on"
	case g.Type != offsets.Classic && g.Type != offsets.Consumer:
		return "Kafka lets nobody else remove the members of a " + string(g.Type) + " group"
	case g.MembersHidden:
		return "Kafka does not tell Tidemark who its members are"
	case g.Type == offsets.Classic && g.Protocol != "consumer":
		return fmt.Sprintf("its members are no consumers: their protocol is %q", g.Protocol)
	case !g.MembersRemovable:
		return "its coordinator is older than Kafka 2.4, and cannot remove all members at once"
	}
	return ""
}

// liveRefusal says why somebody cannot move a running group live. Its members drop all their partitions, moved or not.
func liveRefusal(g *offsets.Group, rights access.Rights) string {
	foreign := func(p offsets.Position) bool { return !rights.On(access.Operator, g.Name, p.Log.Topic) }
	if slices.ContainsFunc(g.Positions, foreign) {
		return "its members also read topics on which you lack the operator role"
	}
	return whyMembersStay(g)
}

// runningGroups returns the rows of each group that holds up a chosen row by running.
func runningGroups(moves []Move) (groups [][]Move) {
	for rows := range ByGroup(moves) {
		if slices.ContainsFunc(rows, func(m Move) bool { return m.Chosen && m.Obstacle.EndsWithConsumers() }) {
			groups = append(groups, rows)
		}
	}
	return groups
}

// unblockRunning clears the obstacles that removing members does away with, if those are all that there are.
// Otherwise the groups that cannot be moved live say why.
func unblockRunning(moves []Move, now FreshState, rights access.Rights) {
	running, possible := runningGroups(moves), true
	for _, rows := range running {
		refusal := liveRefusal(now.Group(rows[0].Group), rights)
		if len(running) > maxLiveGroups {
			refusal = tooManyGroups
		}
		for i := range rows {
			if refusal != "" && rows[i].Obstacle.EndsWithConsumers() {
				rows[i].Cause, possible = "it cannot be moved live: "+refusal, false
			}
		}
	}
	otherObstacle := func(m Move) bool { return m.Chosen && m.Obstacle != "" && !m.Obstacle.EndsWithConsumers() }
	if !possible || slices.ContainsFunc(moves, otherObstacle) {
		return
	}
	for i := range moves {
		if moves[i].Obstacle == Running {
			moves[i].block("", "")
		}
	}
}

// NeedsRemoval reports whether one group's rows, which Recheck has let through, can be written only once its members are removed.
func NeedsRemoval(rows []Move, g *offsets.Group) bool {
	return g.HasMembers() && slices.ContainsFunc(rows, func(m Move) bool {
		return m.ShouldWrite() && (!m.Delete || !g.Unsubscribed(m.Topic))
	})
}

// TakeLastCommits gives one group's unwritten rows the commits that its removed members left, as their old offsets.
// It goes by the rows as they were previewed, which tell whether each was to skip ahead.
func TakeLastCommits(plan *Plan, rows, previewed []Move, checked *offsets.ClusterState, last *offsets.Group) {
	for i := range rows {
		m := &rows[i]
		if !m.Chosen || m.Result.MayHaveWritten() {
			continue
		}
		*m = previewed[i]
		m.block("", "")
		m.refresh(last, checked.Log(m.Partition), DefinitionOf(plan.Strategy).SkipsToEnd)
		// A busy group has read records that came after the log end was checked.
		m.Watermarks.Value.End = max(m.Watermarks.Value.End, m.From.Value.Offset)
	}
}

// MarkAttemptFailed gives the cause to one group's due rows that an attempt did not write.
func MarkAttemptFailed(rows []Move, cause string) {
	for i := range rows {
		if m := &rows[i]; m.ShouldWrite() && (m.InFlight() || !m.Result.MayHaveWritten()) {
			m.Result, m.Cause = Refused, cause
		}
	}
}

// MarkNeverSent marks the chosen rows that an interrupted live move had not got to.
func MarkNeverSent(moves []Move) {
	for i := range moves {
		if m := &moves[i]; m.Chosen && m.Result == "" {
			m.Obstacle, m.Result, m.Cause = "", Refused, "not sent: Tidemark was interrupted"
		}
	}
}

// ReadBackLive is ReadBack for a group whose members were removed. It also finds a row on which one of those has committed
// its old position. Resumed tells whether a member may have read on from the target, and committed that.
func (m *Move) ReadBackLive(group *offsets.Group, resumed bool) {
	if group.Err != nil || !m.Result.MayHaveWritten() {
		return
	}
	m.ReadBack(group)
	held, target := offsets.OffsetOf(group.CommitOn(m.Partition)), offsets.OffsetOf(m.To)
	if !m.Landed() && m.Result != Acknowledged || held == target {
		return
	}
	behind := !m.Delete && (!held.Known || held.Value < target.Value)
	pastSkip := m.From.Known && !m.Delete && m.From.Value.Offset <= target.Value
	if behind || !resumed && !pastSkip {
		m.Result, m.Cause = Overwritten, "a client committed "+offsets.OrNone(held)+" over the target"
	}
}
