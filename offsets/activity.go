package offsets

import (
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
	note := func(p Partition, was, is Maybe[Commit]) {
		if OffsetOf(was) == OffsetOf(is) || !watch(p) {
			return
		}
		if is.Known && (!was.Known || is.Value.Offset > was.Value.Offset) {
			step.Forward = true
		} else {
			step.Backward = true
		}
	}
	was, is := before.Positions, after.Positions
	for len(was) > 0 || len(is) > 0 {
		switch {
		case len(was) > 0 && len(is) > 0 && was[0].Log.Partition == is[0].Log.Partition:
			note(is[0].Log.Partition, was[0].Commit, is[0].Commit)
			was, is = was[1:], is[1:]
		case len(is) == 0 || len(was) > 0 && was[0].Log.Compare(is[0].Log.Partition) < 0:
			note(was[0].Log.Partition, was[0].Commit, Maybe[Commit]{})
			was = was[1:]
		default:
			note(is[0].Log.Partition, Maybe[Commit]{}, is[0].Commit)
			is = is[1:]
		}
	}
	return step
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
	if !StepBetween(before, after, func(Partition) bool { return true }).Forward {
		return a
	}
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

// Quiet returns how long the group must be still to count as stopped: a few of its usual commit gaps.
// It is 0 if, as of the last read, nothing commits for the group.
func (a Activity) Quiet(lastRead time.Time) time.Duration {
	if len(a) < advancesToRun {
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
