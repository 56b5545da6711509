// Package change decides why a group's commits have changed: a consumer, one of Tidemark's plans, or something outside.
// Or else it decides that the read is not to be believed yet. Statuses, history, events and waiting plans all take that
// answer, and none works it out again. Like package offsets, it uses no network, database or clock.
package change

import (
	"slices"
	"strings"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// Read is one read of some groups, with what else the classifier needs to know.
type Read struct {
	offsets.Window
	*offsets.ClusterState
	AllGroups bool          // it asked for every group, so one that it lacks has gone
	Interval  time.Duration // between timed reads
	Writes    []Write       // every plan that has been writing since State.Since, oldest first

	// MembersSeen holds when reads that this state does not follow, such as a preview's, last found a group with members.
	MembersSeen map[string]time.Time
	// MayBeStale reports whether the answer for a group came without require_stable. Nil means that none did.
	MayBeStale func(group string) bool
	// Expires returns when Kafka was due to delete a group's commits, or the zero time. It may be nil.
	Expires func(group string) time.Time
}

// Late reports whether timed reads are missing between the end of one read and the start of another.
func Late(ended, began time.Time, interval time.Duration) bool {
	return began.Sub(ended) > 3*interval+time.Second
}

// Write is a plan that has written to Kafka, or is doing so, with its rows.
type Write struct {
	*reset.Plan
	Moves []reset.Move
}

func (w Write) overlaps(read offsets.Window) bool {
	return !w.WrittenAt.After(read.To) && (w.EndedAt.IsZero() || !w.EndedAt.Before(read.From))
}

func byGroup(writes []Write) map[string][]Write {
	groups := map[string][]Write{}
	for _, write := range writes {
		for rows := range reset.ByGroup(write.Moves) {
			groups[rows[0].Group] = append(groups[rows[0].Group], Write{write.Plan, rows})
		}
	}
	return groups
}

// State is what the classifier knows of each group of a cluster. It never changes, and its zero value is an empty one.
type State struct {
	clusterID string
	lastRead  offsets.Window
	partial   bool         // groups may have been missing from that read
	failed    bool         // a read has failed since
	unwatched bool         // Tidemark has been down since
	groups    []GroupState // in name order
}

// Result is what a read calls for.
type Result struct {
	Events   []Event // that are certain by now
	Suspects []Suspect
}

// Suspect is a group whose answer may be old, and matters too much to be believed before a read with require_stable confirms it.
type Suspect struct {
	Group  string
	Topics []string // that it had commits on
	// MakesEvent is set if the answer would make an event. Otherwise it is only the first after the group was missed.
	MakesEvent bool
}

// Group returns one group's state, which is empty for a group that is not known.
func (l *State) Group(group string) *GroupState {
	i, found := slices.BinarySearchFunc(l.groups, group, func(a GroupState, want string) int { return strings.Compare(a.Group, want) })
	if !found {
		return &unknownGroup
	}
	return &l.groups[i]
}

var unknownGroup GroupState

// Since returns the time from which the classifier must be told of plans, to follow the groups of a read.
// It is zero if there is nothing to compare them with.
func (l *State) Since(state *offsets.ClusterState) time.Time {
	since := l.lastRead.To
	for i := range l.groups {
		if a := &l.groups[i]; a.Settled.To.Before(since) && state.Group(a.Group).Err == nil {
			since = a.Settled.To
		}
	}
	return since
}

// Next classifies what has changed up to a read. The state that it returns holds only the groups that the read asked for.
func (l *State) Next(read *Read) (*State, Result) {
	if l.clusterID != read.ClusterID {
		l = &State{}
	}
	next := &State{
		clusterID: read.ClusterID, lastRead: read.Window, partial: len(read.Gaps) > 0, groups: make([]GroupState, 0, len(read.Groups)),
	}
	c := classifier{read: read, writes: byGroup(read.Writes)}
	follow := func(last GroupState, g *offsets.Group) {
		last.missed = last.missed || l.failed
		classified := c.classify(last, g)
		if gone := g.Missing() && classified.SettledBy(read.To); !gone {
			next.groups = append(next.groups, classified)
		}
	}
	rest := l.groups
	followUnlisted := func(a GroupState) {
		if read.AllGroups {
			follow(a, read.Group(a.Group))
		}
	}
	for i := range read.Groups {
		g := &read.Groups[i]
		for ; len(rest) > 0 && rest[0].Group < g.Name; rest = rest[1:] {
			followUnlisted(rest[0])
		}
		if len(rest) > 0 && rest[0].Group == g.Name {
			follow(rest[0], g)
			rest = rest[1:]
		} else {
			follow(l.open(g.Name, read), g)
		}
	}
	for _, a := range rest {
		followUnlisted(a)
	}
	return next, c.result
}

// open returns the state of a group that had no commits at the last read, as far as that read could tell.
func (l *State) open(group string, read *Read) GroupState {
	if l.lastRead.To.IsZero() {
		return GroupState{Group: group, Settled: offsets.Window{From: read.From, To: read.From}, unwatched: true}
	}
	return GroupState{Group: group, Settled: l.lastRead, readAt: l.lastRead.To, missed: l.partial, unwatched: l.partial || l.unwatched}
}

// Failed returns the state after a read that brought nothing.
func (l *State) Failed() *State {
	next := *l
	next.failed = true
	return &next
}

// Held lists the jumps that are being held back.
func (l *State) Held() (held []Event) {
	for i := range l.groups {
		held = append(held, l.groups[i].held...)
	}
	return held
}

// WithMemberless returns a state in which some groups are known to commit without members. Each counts as running
// until it has been still for quiet, from now on. So a queued plan does not depend on what a process has seen since it started.
func (l *State) WithMemberless(clusterID string, groups []string, quiet time.Duration, now time.Time) *State {
	if l.clusterID != clusterID {
		l = &State{clusterID: clusterID}
	}
	next := *l
	next.groups = slices.Clone(l.groups)
	for _, group := range groups {
		if l.Group(group) == &unknownGroup {
			next.groups = append(next.groups, GroupState{Group: group, Settled: offsets.Window{From: now, To: now}, unwatched: true})
		}
	}
	slices.SortFunc(next.groups, func(a, b GroupState) int { return strings.Compare(a.Group, b.Group) })
	for _, group := range groups {
		a := next.Group(group)
		a.Memberless, a.cadence.minQuietPeriod = true, quiet
		if now.After(a.cadence.latest) {
			a.cadence.latest = now
		}
	}
	return &next
}
