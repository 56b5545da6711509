package change

import (
	"slices"
	"time"

	"tidemark/offsets"
)

// Checkpoint is a state as the database has it. Every event up to it is in the audit log, or among Held.
type Checkpoint struct {
	ClusterID string
	At        time.Time
	Groups    []Recorded // in name order
	Held      []Event    // oldest first
}

// Recorded is a group as history last saw it.
type Recorded struct {
	*offsets.Group
	At         time.Time
	Memberless bool
}

// Resume returns a state that goes on from a checkpoint, so that no event is recorded twice or not at all.
// It keeps what this state knows of plans and of how often groups commit. This process has been reading since started.
func (l *State) Resume(from *Checkpoint, started, now time.Time) *State {
	if from.At.IsZero() {
		return l
	}
	if l.clusterID != from.ClusterID {
		l = &State{}
	}
	held := map[string][]Event{}
	for _, jump := range from.Held {
		held[jump.Group()] = append(held[jump.Group()], jump)
	}
	// A time after now was recorded before the clock was set back.
	instant := func(at time.Time) offsets.Window {
		if at.After(now) {
			at = now
		}
		return offsets.Window{From: at, To: at}
	}
	unwatched := from.At.Before(started) || from.At.After(now.Add(offsets.ClockSkew))
	next := &State{
		clusterID: from.ClusterID, lastRead: instant(from.At), unwatched: unwatched, groups: make([]GroupState, len(from.Groups)),
	}
	for i, g := range from.Groups {
		known, settled := l.Group(g.Name), instant(g.At)
		a := GroupState{
			Group: g.Name, Settled: settled, Memberless: g.Memberless, positions: g.Positions, readAt: settled.To,
			share: g.Type == offsets.Share, hadMembers: g.HasMembers(), unwatched: unwatched, missed: g.At.Before(from.At),
			ours: known.ours, oursUntil: known.oursUntil, held: held[g.Name], recent: slices.Clone(held[g.Name]),
			cadence: known.cadence.upTo(settled.To), StillSince: known.StillSince,
		}
		if len(a.held) > len(a.cadence.advances) {
			a.cadence = cadence{}
			for _, jump := range a.held {
				a.cadence = a.cadence.with(instant(jump.Window.To).To)
			}
		}
		next.groups[i] = a
	}
	return next
}
