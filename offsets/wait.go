package offsets

import (
	"fmt"
	"slices"
	"time"
)

// Wait follows the groups of a queued plan from reading to reading.
type Wait struct {
	plan       *Plan
	moves      []Move          // the chosen ones
	committers map[string]bool // groups known to commit without members
	before     *Reading
	stillSince time.Time // of the committers
}

// NewWait starts following a queued plan.
func NewWait(plan *Plan, moves []Move, start time.Time) *Wait {
	w := &Wait{plan: plan, moves: Chosen(moves), committers: map[string]bool{}, stillSince: start}
	for i := range w.moves {
		if w.moves[i].Obstacle == Committing {
			w.committers[w.moves[i].Group] = true
		}
	}
	return w
}

// Observe takes the next reading. It reports whether every group has stopped, or else the cause
// if something other than ordinary progress has moved the plan's partitions.
func (w *Wait) Observe(now Present, at time.Time) (stopped bool, stale string) {
	if slices.ContainsFunc(now.Groups, func(g Group) bool { return g.Problem != "" || g.Pending }) {
		return false, "" // some commits are hidden
	}
	before := w.before
	w.before = now.Reading
	for rows := range ByGroup(w.moves) {
		if name := rows[0].Group; before != nil && !w.progressed(rows, before.Group(name), now.Group(name), at) {
			return false, fmt.Sprintf("Something else moved %s while the plan was queued.", name)
		}
	}
	for i := range w.moves {
		w.moves[i].block("", "")
	}
	blockGroups(w.moves, now, w.plan.Options)
	running := slices.ContainsFunc(w.moves, func(m Move) bool { return m.Obstacle.Passes() })
	// The stillness is timed here too, because a monitor that has just started knows of no committers.
	return !running && (len(w.committers) == 0 || at.Sub(w.stillSince) >= w.plan.Quiet), ""
}

// progressed reports whether a group's own consumers explain how its commits changed, if they did.
func (w *Wait) progressed(rows []Move, was, is *Group, at time.Time) bool {
	if w.committers[is.Name] && StepBetween(was, is, Anywhere).Forward {
		w.stillSince = at
	}
	step := StepBetween(was, is, func(p Partition) bool { return FindMove(rows, Row{is.Name, p}) != nil })
	return !step.Backward && (!step.Forward || was.HasMembers() || is.HasMembers() || w.committers[is.Name])
}
