package follow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets/reset"
)

// Report is how a plan's groups have fared.
type Report struct {
	Outcomes map[reset.FollowUp]int // how many groups have each
	Groups   []*MovedGroup          // some of them, those that call for attention first
}

// Outcomes lists them all, those that call for attention first.
func Outcomes() []reset.FollowUp {
	return []reset.FollowUp{
		reset.FollowUpOverwritten, reset.Following, reset.FollowUpTooFast,
		reset.FollowUpTimedOut, reset.FollowUpSuperseded, reset.FollowUpDone,
	}
}

// Outcome is the plan's: that of the group which calls for attention most. It is Following until the groups are known.
func (r *Report) Outcome() reset.FollowUp {
	for _, outcome := range Outcomes() {
		if r.Outcomes[outcome] > 0 {
			return outcome
		}
	}
	return reset.Following
}

// Started reports whether any of the report's groups has been seen to run, or is no longer followed.
func (r *Report) Started() bool {
	return slices.ContainsFunc(r.Groups, func(g *MovedGroup) bool {
		return len(g.Members) > 0 || g.Committed() || g.Outcome != reset.Following
	})
}

// Total counts the groups.
func (r *Report) Total() (total int) {
	for _, n := range r.Outcomes {
		total += n
	}
	return total
}

// Sentence words the report.
func (r *Report) Sentence(now time.Time) string {
	switch {
	case len(r.Groups) == 0:
		return "Nothing has been seen yet."
	case r.Total() == 1:
		return r.Groups[0].Sentence(now)
	}
	var counts []string
	for _, outcome := range Outcomes() {
		if n := r.Outcomes[outcome]; n > 0 {
			counts = append(counts, human.Number(n)+" "+outcome.Words())
		}
	}
	sentence := human.Count(r.Total(), "group") + ": " + strings.Join(counts, ", ") + "."
	if first := r.Groups[0]; first.Detail != "" {
		sentence += " " + first.Name + ": " + first.Detail
	}
	return sentence
}

// Sentence says how far the group has come.
func (g *MovedGroup) Sentence(now time.Time) string {
	replay, after := g.Replay(now), human.Duration(g.EndedAt.Sub(g.MovedAt))+" after the move"
	switch {
	case g.Outcome == reset.FollowUpOverwritten:
		return "The move was overwritten. " + g.Detail
	case g.Detail != "":
		return g.Detail
	case g.Outcome == reset.FollowUpDone && g.ReplayUnseen():
		return "The group was past its old position " + after + ". No commit was seen within the replay."
	case g.Outcome == reset.FollowUpDone && replay.Size > 0:
		return "The replay is done: the group was past its old position " + after + "."
	case g.Outcome == reset.FollowUpDone && g.Committed():
		return "The group has gone on: it committed past the target, as seen " + after + "."
	case g.Outcome == reset.FollowUpDone:
		return "The group is running, and has nothing to read past the target."
	case !g.Committed() && len(g.Members) == 0:
		return "No member and no commit has been seen since the move."
	case !g.Committed():
		return "The group has members, and has committed nothing past the target yet."
	case replay.Done < replay.Size:
		return replay.sentence()
	}
	done := 0
	for i := range g.Partitions {
		if !g.Partitions[i].DoneAt.IsZero() {
			done++
		}
	}
	return fmt.Sprintf("The group has gone on, on %s of %s.", human.Number(done), human.Count(len(g.Partitions), "partition"))
}

func (r Replay) sentence() string {
	sentence := fmt.Sprintf("The replay is %d%% done: %s of %s.", r.Percent(), human.Number(r.Done), human.Count(r.Size, "offset"))
	if r.Stuck != nil {
		sentence += " The commit on " + r.Stuck.String() + " has stopped at " + human.Number(r.Stuck.Position()) + "."
	}
	if r.Left.Known {
		sentence += " At this pace it ends in " + human.Duration(max(r.Left.Value, time.Second)) + "."
	}
	return sentence
}

// Percent is how much of the replay is done, rounded down.
func (r Replay) Percent() int { return int(100 * float64(r.Done) / float64(max(r.Size, 1))) }

// MemberCount says how many members have joined since the move.
func (g *MovedGroup) MemberCount() string {
	if g.Removed == 0 {
		return "Joined: " + human.Count(len(g.Members), "member")
	}
	return "Rejoined: " + human.Number(len(g.Members)) + " of " + human.Count(g.Removed, "member")
}
