package monitor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
)

// View is the cluster as last read. It never changes once it is published.
type View struct {
	ClusterID string
	Brokers   int
	Topics    map[string]*offsets.Topic
	Timelines health.Timelines
	Settings  offsets.Settings
	Changes   *change.State
	Groups    []*Group      // in name order
	ReadAt    time.Time     // zero until a read has succeeded
	Took      time.Duration // by that read
	Interval  time.Duration
	Problem   string   // why the latest read failed; the rest is then from an earlier one
	Gaps      []string // reasons why groups may be missing
	Down      []string // why sources could not be read

	Lag        int64 // of all groups
	Incomplete int   // groups whose lag is not wholly known
	Running    int
	Attention  int    // groups whose status calls for it
	Furthest   *Group // behind in time
	Soonest    *Group // to lose unread records to retention

	parts      *sync.Map // of views, by access.Scope
	matches    *matches
	began      time.Time
	outbox     *outbox       // that has its events; nil if the read is not to be recorded
	cold       bool          // what history remembers of the groups has yet to be recalled
	replaced   chan struct{} // closed once there is a newer view
	orders     map[Order]func() []*Group
	readers    func() map[string][]*Group // by topic
	topicOrder func() []*offsets.Topic
}

// Group is a group in a view.
type Group struct {
	health.Health
	Missed string // why the latest read missed the group; the rest is then from an earlier one

	// Row is for the page of groups to keep the group's row in, which is the same for all who look.
	Row *atomic.Pointer[string]

	searchText string
}

func newGroup(h health.Health) *Group {
	return &Group{Health: h, Row: new(atomic.Pointer[string]), searchText: strings.ToLower(h.Name + "\x00" + strings.Join(h.Topics, "\x00"))}
}

// Complete reports whether the group's lag is current and counts every partition.
func (g *Group) Complete() bool { return g.Missed == "" && g.Problem == "" && g.Unknown == 0 }

// Stale returns the group as one that the latest read missed.
func (g *Group) Stale(cause string) *Group {
	kept := *g
	kept.Row = new(atomic.Pointer[string])
	kept.Missed, kept.Status, kept.Reason = cause, health.Unknown, "The latest read missed the group: "+strings.TrimSuffix(cause, ".")+"."
	return &kept
}

// last returns what a new read of the group follows on, if anything.
func (g *Group) last() *health.Health {
	if g == nil || g.Problem != "" {
		return nil
	}
	return &g.Health
}

// next follows a group, which is nil if it is new, to its next read.
func (g *Group) next(now *offsets.Group, read *health.Read) *Group {
	if g.last() != nil && now.Problem != "" {
		return g.Stale(now.Problem)
	}
	return newGroup(health.Observe(g.last(), now, read))
}

func emptyView(interval time.Duration) *View {
	return (&View{Interval: interval, Changes: &change.State{}}).finish()
}

// Tried reports whether a read has ended, well or badly.
func (v *View) Tried() bool { return !v.ReadAt.IsZero() || v.Problem != "" }

// Group finds a group, or returns nil.
func (v *View) Group(name string) *Group {
	i, found := slices.BinarySearchFunc(v.Groups, name, func(g *Group, want string) int { return strings.Compare(g.Name, want) })
	if !found {
		return nil
	}
	return v.Groups[i]
}

// expiryOf returns when Kafka may delete a group's commits, or the zero time.
func (v *View) expiryOf(group string) time.Time {
	if g := v.Group(group); g != nil {
		return g.Expires
	}
	return time.Time{}
}

// topicsMissingFrom lists the view's topics that a later reading of the same cluster lacks.
func (v *View) topicsMissingFrom(state *offsets.ClusterState) (names []string) {
	for name := range v.Topics {
		if state.Topics[name] == nil && state.ClusterID == v.ClusterID {
			names = append(names, name)
		}
	}
	return names
}

// replayed builds the view that follows this one from a past reading, which is believed as it is.
func (v *View) replayed(state *offsets.ClusterState, at time.Time, writes []change.Write) (*View, classified) {
	read := classified{state: state, window: offsets.Window{From: at, To: at}}
	changes, found := v.Changes.Next(&change.Read{Window: read.window, ClusterState: state, AllGroups: true, Interval: v.Interval, Writes: writes})
	read.changes, read.events = changes, found.Events
	return v.next(read, lookupResults{}), read
}

// read describes a read that follows the view.
func (v *View) read(window offsets.Window, probed map[health.Probe]health.ProbeResult) *health.Read {
	read := &health.Read{Began: window.From, Ended: window.To, Timelines: v.Timelines, Probed: probed, Settings: v.Settings, Changes: v.Changes}
	if len(v.Gaps) == 0 {
		read.Previous = v.began
	}
	return read
}

// next builds the view that follows this one. A group that the reading missed keeps its last figures.
func (v *View) next(timed classified, found lookupResults) *View {
	state, window := timed.state, timed.window
	next := &View{
		Changes:   timed.changes,
		ClusterID: state.ClusterID, Brokers: state.Brokers, Topics: state.Topics, Gaps: state.Gaps, Down: slices.Sorted(maps.Values(state.SourceErrors)), Settings: found.settings,
		Groups: make([]*Group, len(state.Groups)), ReadAt: window.To, Took: window.To.Sub(window.From), Interval: v.Interval, began: window.From, cold: v.cold,
	}
	if v.ClusterID != state.ClusterID {
		v = emptyView(v.Interval)
	}
	next.Timelines = v.Timelines.Next(state.Topics, found.lookups, window.To)
	read := v.read(window, found.probed)
	read.Topics, read.Timelines, read.Settings, read.Changes = next.Topics, next.Timelines, next.Settings, next.Changes
	pace.OnEachCore(len(state.Groups), func(i int) { next.Groups[i] = v.Group(state.Groups[i].Name).next(&state.Groups[i], read) })
	if len(state.Gaps)+len(state.SourceErrors) > 0 {
		var unlisted []*Group
		for _, last := range v.Groups {
			if cause := state.Group(last.Name).Problem; cause != "" && next.Group(last.Name) == nil {
				unlisted = append(unlisted, last.Stale(cause))
			}
		}
		next.Groups = append(next.Groups, unlisted...)
		slices.SortFunc(next.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	}
	return next.finish()
}

// failed builds the view that follows a read which brought nothing.
func (v *View) failed(cause string) *View {
	next := &View{
		ClusterID: v.ClusterID, Topics: v.Topics, Timelines: v.Timelines, Settings: v.Settings, Gaps: v.Gaps, Changes: v.Changes.Failed(), outbox: v.outbox,
		Groups: make([]*Group, len(v.Groups)), ReadAt: v.ReadAt, Interval: v.Interval, Problem: cause, began: v.began, cold: v.cold,
	}
	for i, g := range v.Groups {
		next.Groups[i] = g.Stale(cause)
	}
	return next.finish()
}

func (v *View) finish() *View {
	for _, g := range v.Groups {
		v.Lag += g.Lag.Value
		if !g.Complete() {
			v.Incomplete++
		}
		if g.Status.NeedsAttention() {
			v.Attention++
		}
		if g.Running() {
			v.Running++
		}
		if g.Age.Value > 0 && (v.Furthest == nil || g.Age.Value > v.Furthest.Age.Value) {
			v.Furthest = g
		}
		if g.Headroom.Known && (v.Soonest == nil || g.Headroom.Value < v.Soonest.Headroom.Value) {
			v.Soonest = g
		}
	}
	v.readers, v.topicOrder = sync.OnceValue(v.indexReaders), sync.OnceValue(v.orderTopics)
	v.orders, v.replaced, v.parts, v.matches = lazyOrders(v.Groups), make(chan struct{}), &sync.Map{}, &matches{byFilter: map[Filter][]*Group{}}
	return v
}
