package overview

import (
	"cmp"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/health"
	"tidemark/offsets/owner"
)

// Read is a timed read of the whole cluster, with all else that goes into its view.
type Read struct {
	offsets.Window
	State   *offsets.ClusterState
	Changes *change.State // up to this read
	Lookups Lookups
}

// Lookups is what was learned between two reads.
type Lookups struct {
	Settings offsets.Settings
	Times    map[offsets.Partition][]health.Lookup
	Probed   map[health.Probe]health.ProbeResult

	CommitLog    commitlog.Progress
	ExpiryClocks map[string]time.Time // by group, from __consumer_offsets
	Owners       owner.Directory
}

// NextRead describes, for package health, a read that follows the view.
func (v *View) NextRead(window offsets.Window) *health.Read {
	read := &health.Read{
		Began: window.From, Ended: window.To, Timelines: v.Timelines, Settings: v.Settings, Changes: v.Changes,
		Interval: v.Interval, ExpiryClocks: v.expiryClocks,
	}
	if len(v.Gaps) == 0 {
		read.Previous = v.Began
	}
	return read
}

// Next builds the view that follows this one. A group that the read missed keeps its last figures.
func (v *View) Next(timed Read) *View {
	state := timed.State
	next := &View{
		ClusterID: state.ClusterID, Brokers: state.Brokers, Topics: state.Topics, Groups: make([]*Group, len(state.Groups)),
		Gaps: state.Gaps, SourceErrors: state.SortedSourceErrors(),
		Settings: timed.Lookups.Settings, Changes: timed.Changes, Provisional: v.Provisional,
		CommitLog: timed.Lookups.CommitLog, expiryClocks: timed.Lookups.ExpiryClocks, owners: timed.Lookups.Owners,
		Began: timed.From, ReadAt: timed.To, Took: timed.To.Sub(timed.From), Interval: v.Interval,
	}
	if v.ClusterID != state.ClusterID {
		v = Empty(v.Interval)
	}
	next.Timelines = v.Timelines.Next(state.Topics, timed.Lookups.Times, timed.To)

	read := v.NextRead(timed.Window)
	read.Topics, read.Timelines, read.Settings = next.Topics, next.Timelines, next.Settings
	read.Changes, read.Probed, read.ExpiryClocks = next.Changes, timed.Lookups.Probed, next.expiryClocks
	sameOwners := next.owners.Equal(v.owners)
	pace.OnEachCore(len(state.Groups), func(i int) {
		g := &state.Groups[i]
		if last := v.Group(g.Name); last != nil && sameOwners {
			next.Groups[i] = last.next(g, read, last.Owner)
		} else {
			next.Groups[i] = last.next(g, read, next.owners.Of(g.Name))
		}
	})
	next.Groups = slices.DeleteFunc(next.Groups, func(g *Group) bool { return g.Bare() && next.Changes.Group(g.Name).Emptied() })
	if len(state.Gaps)+len(state.SourceErrors) > 0 {
		next.keepUnlisted(v.Groups, state)
	}
	return next.finish()
}

// keepUnlisted adds the groups of the last view that an incomplete read may merely have missed.
func (v *View) keepUnlisted(last []*Group, state *offsets.ClusterState) {
	var unlisted []*Group
	for _, g := range last {
		if cause := state.Group(g.Name).Err; cause != nil && v.Group(g.Name) == nil {
			stale := g.Stale(cause)
			stale.Owner = v.owners.Of(g.Name)
			unlisted = append(unlisted, stale)
		}
	}
	v.Groups = append(v.Groups, unlisted...)
	slices.SortFunc(v.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
}

// Failed builds the view that follows a read which brought nothing.
func (v *View) Failed(cause error) *View {
	next := &View{
		ClusterID: v.ClusterID, Topics: v.Topics, Groups: make([]*Group, len(v.Groups)), Gaps: v.Gaps, Err: cause,
		Timelines: v.Timelines, Settings: v.Settings, Changes: v.Changes.Failed(), Provisional: v.Provisional,
		Began: v.Began, ReadAt: v.ReadAt, Interval: v.Interval, CommitLog: v.CommitLog, owners: v.owners,
	}
	for i, g := range v.Groups {
		next.Groups[i] = g.Stale(cause)
	}
	return next.finish()
}
