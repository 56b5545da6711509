package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tidemark/offsets"
)

// View is the cluster as last read. It never changes once it is published.
type View struct {
	ClusterID string
	Topics    map[string]*offsets.Topic
	Groups    []*Group  // in name order
	ReadAt    time.Time // zero until a read has succeeded
	Interval  time.Duration
	Problem   string   // why the latest read failed; the rest is then from an earlier one
	Gaps      []string // reasons why groups may be missing

	Lag        int64 // of all groups
	Incomplete int   // groups whose lag is not wholly known
	Running    int
	Losing     int // groups that retention has overtaken
	Furthest   *Group

	orders map[Order]func() []*Group
}

// Group is a group in a view.
type Group struct {
	offsets.Group
	offsets.Totals
	ReadAt   time.Time
	Missed   string // why the latest read missed the group; the rest is then from an earlier one
	Activity offsets.Activity

	searchText string
	readBegan  time.Time
}

// Summarize prepares one reading of a group for display.
func Summarize(g *offsets.Group, readAt time.Time) *Group {
	totals := g.Totals()
	searchText := strings.ToLower(g.Name + "\x00" + strings.Join(totals.Topics, "\x00"))
	return &Group{Group: *g, Totals: totals, ReadAt: readAt, searchText: searchText}
}

// Complete reports whether the group's lag is current and counts every partition.
func (g *Group) Complete() bool { return g.Missed == "" && g.Problem == "" && g.Unknown == 0 }

func emptyView(interval time.Duration) *View {
	v := &View{Interval: interval}
	v.finish()
	return v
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

// next builds the view that follows this one. A group that the reading missed keeps its last figures.
func (v *View) next(reading *offsets.Reading, started, ended time.Time) *View {
	next := &View{
		ClusterID: reading.ClusterID, Topics: reading.Topics, Gaps: reading.Gaps,
		Groups: make([]*Group, 0, len(reading.Groups)), ReadAt: ended, Interval: v.Interval,
	}
	if v.ClusterID != reading.ClusterID {
		v = emptyView(v.Interval)
	}
	for i := range reading.Groups {
		read := &reading.Groups[i]
		last := v.Group(read.Name)
		if last != nil && last.Problem == "" && read.Problem != "" {
			next.Groups = append(next.Groups, last.missed(read.Problem))
			continue
		}
		g := Summarize(read, ended)
		g.readBegan = started
		if last != nil && last.Problem == "" {
			// The commits were read somewhere within each of the two reads.
			g.Activity = last.Activity.Observe(&last.Group, read, offsets.Window{From: last.readBegan, To: ended})
		}
		next.Groups = append(next.Groups, g)
	}
	if len(reading.Gaps) > 0 {
		var unlisted []*Group
		for _, last := range v.Groups {
			if next.Group(last.Name) == nil {
				unlisted = append(unlisted, last.missed(reading.Gaps[0]))
			}
		}
		next.Groups = append(next.Groups, unlisted...)
		slices.SortFunc(next.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	}
	next.finish()
	return next
}

func (g *Group) missed(cause string) *Group {
	kept := *g
	kept.Missed = cause
	return &kept
}

func (v *View) finish() {
	for _, g := range v.Groups {
		v.Lag += g.Lag.Value
		if !g.Complete() {
			v.Incomplete++
		}
		if g.HasMembers() {
			v.Running++
		}
		if g.Lost > 0 {
			v.Losing++
		}
		if g.Lag.Value > 0 && (v.Furthest == nil || g.Lag.Value > v.Furthest.Lag.Value) {
			v.Furthest = g
		}
	}
	v.orders = lazyOrders(v.Groups)
}
