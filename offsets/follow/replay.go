package follow

import (
	"fmt"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// ReplaySize counts the offsets that the move has the group read again.
func (p *MovedPartition) ReplaySize() int64 {
	if p.From == nil {
		return 0
	}
	return max(*p.From-p.To, 0)
}

// Replayed counts those of them that the group has committed past.
func (p *MovedPartition) Replayed() int64 {
	if !p.DoneAt.IsZero() {
		return p.ReplaySize()
	}
	return min(p.Position()-p.To, p.ReplaySize())
}

// Replay sums up a group's replay.
type Replay struct {
	Size, Done int64
	Left       offsets.Maybe[time.Duration] // until its slowest partition is through, at its pace so far
	Stuck      *MovedPartition              // one whose replay has begun, and stands still; or nil
}

// stuckAfter is longer than a consumer that reads takes between two commits. Streams takes 30 s by default.
const stuckAfter = 90 * time.Second

// Replay sums up the group's replay. How long is left is unknown until each partition has made two commits, and while one is stuck.
func (g *MovedGroup) Replay(now time.Time) Replay {
	r := Replay{Left: offsets.Some[time.Duration](0)}
	for i := range g.Partitions {
		p := &g.Partitions[i]
		r.Size, r.Done = r.Size+p.ReplaySize(), r.Done+p.Replayed()
		left := p.ReplaySize() - p.Replayed()
		switch {
		case left == 0:
		case p.First != nil && now.Sub(p.Latest.At) > stuckAfter:
			r.Left.Known, r.Stuck = false, p
		case p.First == nil || p.Latest.Offset <= p.First.Offset:
			r.Left.Known = false
		default:
			const longest = float64(100 * 365 * 24 * time.Hour)
			perOffset := float64(now.Sub(p.First.At)) / float64(p.Latest.Offset-p.First.Offset)
			r.Left.Value = max(r.Left.Value, time.Duration(min(perOffset*float64(left), longest)))
		}
	}
	if !r.Left.Known || g.Outcome != reset.Following {
		r.Left = offsets.Maybe[time.Duration]{}
	}
	return r
}

const (
	onePoll   = 500 // records, by the default of max.poll.records. A consumer commits nothing within a replay that short.
	farFaster = 10  // times the group's highest rate
)

// ReplayUnseen reports whether the group is through a long replay, and no commit was seen within it.
// That is all that a consumer shows which seeks by itself, and so has read nothing again. A share consumer cannot seek.
func (g *MovedGroup) ReplayUnseen() bool {
	var size int64
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if p.ReplaySize() > 0 && p.First != nil && p.First.Offset < *p.From {
			return false
		}
		size += p.ReplaySize()
	}
	return size > onePoll && !g.Share
}

// Conclude ends the follow-up of a group that is Through. Peak is the most offsets a second that it was seen to read before the move.
func (g *MovedGroup) Conclude(peak float64) {
	at := slices.MaxFunc(g.Partitions, func(a, b MovedPartition) int { return a.DoneAt.Compare(b.DoneAt) }).DoneAt
	size, took := g.Replay(at).Size, max(at.Sub(g.IdleAt), time.Second)
	if !g.ReplayUnseen() || peak == 0 || float64(size)/took.Seconds() < farFaster*peak {
		g.End(reset.FollowUpDone, "", at)
		return
	}
	g.End(reset.FollowUpTooFast, fmt.Sprintf(
		"It was past its whole replay of %s within %s, and has never been seen to read faster than %s. "+
			"Unless it can read that fast, it probably seeks by itself, and has read nothing again.",
		human.Count(size, "offset"), human.Duration(took), human.Rate(peak),
	), at)
}
