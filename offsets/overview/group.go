package overview

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/owner"
)

// Group is a group in a view.
type Group struct {
	health.Health
	Owner  owner.Owner
	Missed error // why the latest read missed the group; the rest is then from an earlier one

	searchText string
}

func newGroup(h health.Health, o owner.Owner) *Group {
	return &Group{Health: h, Owner: o, searchText: strings.ToLower(h.Name + "\x00" + strings.Join(h.Topics, "\x00"))}
}

// NewGroup returns a group that a later read found, with its owner.
func (v *View) NewGroup(h health.Health) *Group { return newGroup(h, v.owners.Of(h.Name)) }

// SetAside reports whether the group is abandoned or ignored, and so counts in no tally.
func (g *Group) SetAside() bool { return g.Abandoned || g.Owner.Ignore }

// NeedsAttention reports whether somebody should look at the group.
func (g *Group) NeedsAttention() bool { return g.Health.NeedsAttention() && !g.Owner.Ignore }

// rank puts last the groups that have no offsets to worry about: those set aside, and such as those of Kafka Connect's workers.
func (g *Group) rank() int {
	if g.SetAside() || len(g.Positions) == 0 && g.Err == nil && !g.TopicsHidden {
		return math.MaxInt
	}
	return g.Status.Rank()
}

func (g *Group) matches(words []string, show string) bool {
	for _, word := range words {
		if !strings.Contains(g.searchText, word) {
			return false
		}
	}
	switch show {
	case "attention":
		return g.NeedsAttention()
	case "running":
		return g.Running()
	case "stopped":
		return !g.Running()
	case "abandoned":
		return g.Abandoned
	case "lagging":
		return g.Lag.Value > 0
	}
	return true
}

// On returns the group's positions on one topic.
func (g *Group) On(topic string) *offsets.Group {
	from, _ := slices.BinarySearchFunc(g.Positions, topic, func(p offsets.Position, want string) int {
		return cmp.Compare(p.Log.Topic, want)
	})
	to := from
	for to < len(g.Positions) && g.Positions[to].Log.Topic == topic {
		to++
	}
	return &offsets.Group{Name: g.Name, Positions: g.Positions[from:to]}
}

// Complete reports whether the group's lag is current and counts every partition.
func (g *Group) Complete() bool { return g.Missed == nil && g.Err == nil && !g.Partial() }

var errTopicHidden = errors.New("the group also reads a topic that Tidemark may not describe")

// Shortfall says why the group's rows are old, or are not all that it has. It is nil if neither is so.
func (g *Group) Shortfall() error {
	if g.Missed == nil && g.TopicsHidden {
		return errTopicHidden
	}
	return g.Missed
}

// Stale returns the group as one that the latest read missed.
func (g *Group) Stale(cause error) *Group {
	kept := *g
	kept.Missed, kept.Status, kept.Reason = cause, health.Unknown, "The latest read missed the group: "+
		strings.TrimSuffix(cause.Error(), ".")+"."
	return &kept
}

// Baseline returns what a new read of the group follows on, if anything.
func (g *Group) Baseline() *health.Health {
	if g == nil || g.Err != nil {
		return nil
	}
	return &g.Health
}

// next follows a group, which is nil if it is new, to its next read.
func (g *Group) next(now *offsets.Group, read *health.Read, o owner.Owner) *Group {
	if g.Baseline() != nil && now.Err != nil {
		stale := g.Stale(now.Err)
		stale.Owner = o
		return stale
	}
	return newGroup(health.Observe(g.Baseline(), now, read), o)
}
