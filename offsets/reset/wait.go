package reset

import (
	"slices"

	"tidemark/offsets"
)

// BeginWait readies a plan's rows for a wait, in which the members that its preview named may come and go.
func BeginWait(plan *Plan, moves []Move) {
	for i := range moves {
		if moves[i].Obstacle == Running {
			moves[i].Cause = "the group was running at the preview"
		}
	}
	plan.Summary = Summarize(moves)
}

// MemberlessGroups lists the groups that were found to commit without members when some rows were last checked.
func MemberlessGroups(moves []Move) []string {
	groups, _ := offsets.Names(slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return m.Obstacle != Committing }))
	return groups
}

// StillRunning returns the running groups that a queued plan has to wait for. It overwrites the obstacles of the rows.
func StillRunning(chosen []Move, now FreshState, options Options) []Blocker {
	for i := range chosen {
		chosen[i].block("", "")
	}
	blockGroups(chosen, now, options)
	return slices.DeleteFunc(Summarize(chosen).Blockers, func(b Blocker) bool { return !b.Obstacle.EndsWithConsumers() })
}
