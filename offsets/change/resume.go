package change

import (
	"slices"
	"time"

	"tidemark/offsets"
)

// Checkpoint is a ledger as the database has it. Every event up to it is in the audit log, or among Held.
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

// Resume returns a ledger that goes on from a checkpoint, so that no event is recorded twice or not at all.
// It keeps what this ledger knows of plans and of how often groups commit. This process has been reading since started.
func (l *Ledger) Resume(from *Checkpoint, started, now time.Time) *Ledger {
	if from.At.IsZero() {
		return l
	}
	if l.clusterID != from.ClusterID {
		l = &Ledger{}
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
	next := &Ledger{clusterID: from.ClusterID, lastRead: instant(from.At), unwatched: unwatched, accounts: make([]Account, len(from.Groups))}
	for i, g := range from.Groups {
		known, settled := l.Account(g.Name), instant(g.At)
		a := Account{
			Group: g.Name, Settled: settled, Memberless: g.Memberless, positions: g.Positions, readAt: settled.To,
			hadMembers: g.HasMembers(), unwatched: unwatched, missed: g.At.Before(from.At),
			ours: known.ours, oursUntil: known.oursUntil, held: held[g.Name], recent: slices.Clone(held[g.Name]),
			rhythm: known.rhythm.upTo(settled.To),
		}
		if len(a.held) > len(a.rhythm.advances) {
			a.rhythm = rhythm{}
			for _, jump := range a.held {
				a.rhythm = a.rhythm.with(instant(jump.Window.To).To)
			}
		}
		next.accounts[i] = a
	}
	return next
}
