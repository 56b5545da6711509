package change

import (
	"slices"
	"time"
)

const (
	steadyAdvances = 3 // fewer could be outside moves
	advancesKept   = 8
	gapsToStop     = 3
	longestGap     = 15 * time.Minute // advances further apart than this are not one consumer's
)

// cadence is when a group's commits have lately advanced with no member, and not through a plan.
// Flink, Spark and assign() consumers commit that way. It never changes.
type cadence struct {
	advances       []time.Time // the reads that found them, oldest first
	latest         time.Time
	minQuietPeriod time.Duration
}

// with returns the cadence after one more advance.
func (r cadence) with(at time.Time) cadence {
	if at.Sub(r.latest) > longestGap {
		r.advances = nil
	}
	kept := r.advances[max(len(r.advances)-advancesKept+1, 0):]
	r.advances, r.latest = append(slices.Clip(kept), at), at
	return r
}

// upTo leaves out the advances after a time.
func (r cadence) upTo(end time.Time) (earlier cadence) {
	for _, at := range r.advances {
		if !at.After(end) {
			earlier = earlier.with(at)
		}
	}
	return earlier
}

// steady reports whether the advances are too many to be outside moves.
func (r cadence) steady() bool { return len(r.advances) >= steadyAdvances }

// quietPeriod returns how long the group must be still to count as stopped: a few of its usual gaps. It is 0 once it has been.
func (r cadence) quietPeriod(now time.Time) time.Duration {
	quiet := r.minQuietPeriod
	if r.steady() {
		var memory [advancesKept]time.Duration
		gaps := memory[:len(r.advances)-1]
		for i := range gaps {
			gaps[i] = r.advances[i+1].Sub(r.advances[i])
		}
		slices.Sort(gaps)
		quiet = max(quiet, gapsToStop*gaps[len(gaps)/2])
	}
	if now.Sub(r.latest) >= quiet {
		return 0
	}
	return quiet
}
