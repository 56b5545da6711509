package reset

import (
	"slices"
	"time"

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

// silentFor is how long members must have committed nothing to look dead: two automatic commits, on default settings.
const silentFor = 10 * time.Second

// LookDead reports whether a group's members may be gone, though Kafka still lists them. A static member stays until its session
// times out, and so does any that was killed. Kafka does not tell when it last heard from them, so this goes by their commits.
func LookDead(g *offsets.Group, unchangedFor time.Duration, behind bool) bool {
	dynamic := slices.ContainsFunc(g.Members, func(m offsets.Member) bool { return m.InstanceID == "" })
	return whyMembersStay(g) == "" && unchangedFor >= silentFor && (behind || !dynamic)
}
