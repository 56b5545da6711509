package change

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
)

const (
	steadyRun  = 10 // commits in a row
	regularRun = 4  // are enough if they come by the clock, as a job's checkpoints do
	// Commits that come faster than this are held back until there are enough of them, so their gaps need not tell.
	shortestRegularGap = 30 * time.Second
)

// run is a group's latest commits that went forward with no member, with nothing else between them.
// It is cadence for a classifier that sees every commit, and so can ask for more evidence.
type run struct {
	times  []time.Time // the last few
	length int
	steady bool // they are a consumer's
}

func (r *run) latest() time.Time {
	if len(r.times) == 0 {
		return time.Time{}
	}
	return r.times[len(r.times)-1]
}

// steadyAt reports whether a consumer without membership is taken to be running.
func (r *run) steadyAt(at time.Time) bool { return r.steady && at.Sub(r.latest()) <= longestGap }

// take extends the run with a change that is no plan's, or ends it. A consumer that is known to be running outlasts a move.
func (r *run) take(change *commitlog.Change) {
	switch {
	case len(change.Members) > 0, !onlyForward(change) && !r.steadyAt(change.Time):
		*r = run{}
	case onlyForward(change) && !change.Transactional && !dropsEpoch(change):
		r.add(change.Time)
	}
}

func onlyForward(change *commitlog.Change) bool {
	return !change.Any(func(s *commitlog.Step) bool { return s.Backward() || !s.To.Known })
}

// dropsEpoch reports whether a commit with a leader epoch was replaced by one without. Kafka's tool commits none,
// and a consumer that did goes on doing so.
func dropsEpoch(change *commitlog.Change) bool {
	return change.Any(func(s *commitlog.Step) bool {
		return s.From.Known && s.From.Value.Epoch != offsets.NoEpoch && s.To.Value.Epoch == offsets.NoEpoch
	})
}

// likeAssignedConsumer reports whether commits have leader epochs, in a group that has never had a member.
// A consumer that has not read a partition yet commits it without one.
func likeAssignedConsumer(change *commitlog.Change) bool {
	hasEpoch := func(s *commitlog.Step) bool { return s.To.Value.Epoch != offsets.NoEpoch }
	return !change.HadMembers && change.Any(hasEpoch)
}

func (r *run) add(at time.Time) {
	if at.Sub(r.latest()) > longestGap {
		*r = run{}
	}
	r.times, r.length = append(r.times[max(len(r.times)-regularRun+1, 0):], at), r.length+1
	r.steady = r.steady || r.length >= steadyRun || r.regular()
}

func (r *run) regular() bool {
	if len(r.times) < regularRun {
		return false
	}
	gaps := make([]time.Duration, regularRun-1)
	for i := range gaps {
		gaps[i] = r.times[i+1].Sub(r.times[i])
	}
	shortest, longest := slices.Min(gaps), slices.Max(gaps)
	return shortest >= shortestRegularGap && longest <= shortest*5/4
}
