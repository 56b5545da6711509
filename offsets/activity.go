package offsets

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// Step is how a group's commits changed between two readings.
type Step struct {
	Forward  bool // a commit rose or appeared
	Backward bool // a commit fell or vanished
}

// StepBetween compares two readings of a group, on the partitions that watch accepts.
func StepBetween(before, after *Group, watch func(Partition) bool) Step {
	var step Step
	for pair := range Pairs(before, after) {
		was, is := OffsetOf(pair.Was.Commit), OffsetOf(pair.Is.Commit)
		switch {
		case was == is || !watch(pair.Partition()):
		case is.Known && (!was.Known || is.Value > was.Value):
			step.Forward = true
		default:
			step.Backward = true
		}
	}
	return step
}

// Anywhere accepts every partition.
func Anywhere(Partition) bool { return true }

// Pair is one partition in two readings of a group. A side that lacks it has no log and no commit.
type Pair struct {
	Was, Is           *Position
	WasIndex, IsIndex int
}

// Partition names the pair's partition.
func (p Pair) Partition() Partition { return cmp.Or(p.Is.Log, p.Was.Log).Partition }

// Pairs matches up the positions of two readings of a group, in order.
func Pairs(before, after *Group) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		var none Position
		was, is := before.Positions, after.Positions
		for i, j := 0, 0; i < len(was) || j < len(is); {
			pair := Pair{Was: &none, Is: &none, WasIndex: i, IsIndex: j}
			switch {
			case i < len(was) && j < len(is) && was[i].Log.Partition == is[j].Log.Partition:
				pair.Was, pair.Is, i, j = &was[i], &is[j], i+1, j+1
			case j == len(is) || i < len(was) && was[i].Log.Compare(is[j].Log.Partition) < 0:
				pair.Was, i = &was[i], i+1
			default:
				pair.Is, j = &is[j], j+1
			}
			if !yield(pair) {
				return
			}
		}
	}
}

// Window is the time between two reads.
type Window struct{ From, To time.Time }

// Activity lists the latest windows in which a group with no members moved forward, oldest first.
// Flink, Spark and assign() consumers commit that way, and would overwrite a move.
type Activity []Window

const (
	advancesToRun = 3 // fewer could be outside moves
	advancesKept  = 8
	gapsToStop    = 3
	longestGap    = 15 * time.Minute // advances further apart than this are not one consumer's rhythm
)

// Observe returns the activity after one more read. It does not change its receiver.
func (a Activity) Observe(before, after *Group, window Window) Activity {
	if before.HasMembers() || after.HasMembers() {
		return nil
	}
	if len(a) > 0 && window.To.Sub(a[len(a)-1].To) > gapsToStop*longestGap {
		a = nil
	}
	if !StepBetween(before, after, Anywhere).Forward {
		return a
	}
	return a.With(window)
}

// With returns the activity after one more advance.
func (a Activity) With(window Window) Activity {
	if len(a) > 0 && window.To.Sub(a[len(a)-1].To) > longestGap {
		a = nil
	}
	return append(slices.Clone(a[max(len(a)-advancesKept+1, 0):]), window)
}

// Without drops the advances that Tidemark's own writes, made in the given windows, explain.
func (a Activity) Without(writes []Window) Activity {
	return slices.DeleteFunc(slices.Clone(a), func(advance Window) bool {
		return slices.ContainsFunc(writes, func(w Window) bool {
			return !w.To.Before(advance.From) && !w.From.After(advance.To)
		})
	})
}

// Steady reports whether the advances are too many to be outside moves.
func (a Activity) Steady() bool { return len(a) >= advancesToRun }

// Quiet returns how long the group must be still to count as stopped: a few of its usual commit gaps.
// It is 0 if, as of the last read, nothing commits for the group.
func (a Activity) Quiet(lastRead time.Time) time.Duration {
	if !a.Steady() {
		return 0
	}
	gaps := make([]time.Duration, len(a)-1)
	for i := range gaps {
		gaps[i] = a[i+1].To.Sub(a[i].To)
	}
	slices.Sort(gaps)
	if quiet := gapsToStop * gaps[len(gaps)/2]; lastRead.Sub(a[len(a)-1].To) < quiet {
		return quiet
	}
	return 0
}
