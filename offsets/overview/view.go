// Package overview holds the immutable view of a cluster that lists, pages and metrics are served from.
// Like package offsets, it uses no network, database or clock.
package overview

import (
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/health"
	"tidemark/offsets/owner"
)

// View is the cluster as last read. It never changes once it is published.
type View struct {
	ClusterID    string
	Brokers      int
	Topics       map[string]*offsets.Topic
	Timelines    health.Timelines
	Settings     offsets.Settings
	Changes      *change.State
	CommitLog    commitlog.Progress // of the leading process, as of a read or two ago
	Groups       []*Group           // in name order
	Began        time.Time          // the read
	ReadAt       time.Time          // zero until a read has succeeded
	Took         time.Duration      // by that read
	Interval     time.Duration
	Err          error   // why the latest read failed; the rest is then from an earlier one
	Gaps         []error // reasons why groups may be missing
	SourceErrors []error // why sources could not be read

	// Provisional is set while what history remembers of the groups has yet to be taken in.
	Provisional bool

	Tally

	owners       owner.Directory
	expiryClocks map[string]time.Time
	parts        *sync.Map // of views, by access.Scope
	matches      *matches
	orders       map[Order]func() []*Group
	teams        func() []string
	readers      func() map[string][]*Group   // by topic
	streamsUses  func() map[string]StreamsUse // by topic
	topicOrder   func() []*offsets.Topic
}

// Empty returns the view of a cluster that has not been read yet.
func Empty(interval time.Duration) *View {
	return (&View{Interval: interval, Changes: &change.State{}}).finish()
}

// Tried reports whether a read has ended, well or badly.
func (v *View) Tried() bool { return !v.ReadAt.IsZero() || v.Err != nil }

// Current reports whether the latest read succeeded.
func (v *View) Current() bool { return !v.ReadAt.IsZero() && v.Err == nil }

// Group finds a group, or returns nil.
func (v *View) Group(name string) *Group {
	i, found := slices.BinarySearchFunc(v.Groups, name, func(g *Group, want string) int { return strings.Compare(g.Name, want) })
	if !found {
		return nil
	}
	return v.Groups[i]
}

// ExpiryOf returns when Kafka may delete a group's commits, or the zero time.
func (v *View) ExpiryOf(group string) time.Time {
	if g := v.Group(group); g != nil {
		return g.Expires
	}
	return time.Time{}
}

// TopicsMissingFrom lists the view's topics that a later read of the same cluster lacks.
func (v *View) TopicsMissingFrom(state *offsets.ClusterState) (names []string) {
	for name := range v.Topics {
		if state.Topics[name] == nil && state.ClusterID == v.ClusterID {
			names = append(names, name)
		}
	}
	return names
}

func (v *View) finish() *View {
	for _, g := range v.Groups {
		v.add(g)
	}
	v.readers, v.topicOrder = sync.OnceValue(v.indexReaders), sync.OnceValue(v.orderTopics)
	v.teams, v.streamsUses = sync.OnceValue(v.listTeams), sync.OnceValue(v.indexStreamsUses)
	v.orders = lazyOrders(v.Groups)
	v.parts, v.matches = &sync.Map{}, &matches{byFilter: map[Filter][]*Group{}}
	return v
}
