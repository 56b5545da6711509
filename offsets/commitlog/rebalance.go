package commitlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// Rebalance is a new generation of a group, or a new epoch. It is stored as JSON, and the API gives it as it is.
type Rebalance struct {
	Group      string    `json:"-"`
	Time       time.Time `json:"time"`
	Members    int       `json:"members" doc:"Afterwards."`
	Joined     int       `json:"joined"`
	Left       int       `json:"left"`
	SomeJoined []string  `json:"some_joined,omitempty" doc:"The first three."`
	SomeLeft   []string  `json:"some_left,omitempty"`
}

const namedMembers = 3

// changeMembers takes in a record of a group's membership.
func (l *Log) changeMembers(r *Record) {
	g := l.group(r.Group)
	joined, left := g.changeMembers(r)
	// A group's own tombstone and the empty generation that a commit from outside may create are no rebalance.
	noRebalance := len(joined)+len(left) == 0 && (r.Kind == Member || r.Tombstone || g.size() == 0)
	if r.Offset < l.followFrom || noRebalance {
		return
	}
	n := len(l.news.Rebalances) - 1
	if n < 0 || l.memberBatch != r.Batch || l.news.Rebalances[n].Group != r.Group {
		l.news.Rebalances, n = append(l.news.Rebalances, Rebalance{Group: r.Group, Time: r.Time.UTC()}), n+1
	}
	l.memberBatch = r.Batch
	rebalance := &l.news.Rebalances[n]
	rebalance.Members, rebalance.Joined, rebalance.Left = g.size(), rebalance.Joined+len(joined), rebalance.Left+len(left)
	rebalance.SomeJoined, rebalance.SomeLeft = withSome(rebalance.SomeJoined, joined), withSome(rebalance.SomeLeft, left)
}

func withSome(labels []string, members []offsets.Member) []string {
	return append(labels, offsets.MemberLabels(members[:min(len(members), namedMembers-len(labels))])...)
}

func (g *group) changeMembers(r *Record) (joined, left []offsets.Member) {
	switch {
	case r.Kind == Generation:
		joined, left = without(r.Members, g.classic), without(g.classic, r.Members)
		g.classic, g.hadMembers, g.emptySince = r.Members, r.Protocol != "" || len(g.members) > 0, time.Time{}
		if g.hadMembers && g.size() == 0 {
			g.emptySince = r.Time
		}
	case r.Kind == Epoch:
		g.hadMembers = !r.Tombstone || len(g.classic) > 0
	case r.Tombstone:
		if member, known := g.members[r.Members[0].ID]; known {
			left = []offsets.Member{member}
			delete(g.members, member.ID)
		}
	default:
		if _, known := g.members[r.Members[0].ID]; !known {
			joined = r.Members
		}
		if g.members == nil {
			g.members = map[string]offsets.Member{}
		}
		g.members[r.Members[0].ID], g.hadMembers = r.Members[0], true
	}
	return joined, left
}

// without returns the members that are not among some others. A static member stays the same when it gets a new id.
func without(members, others []offsets.Member) []offsets.Member {
	known := make(map[string]bool, len(others))
	for _, m := range others {
		known[cmp.Or(m.InstanceID, m.ID)] = true
	}
	return slices.DeleteFunc(slices.Clone(members), func(m offsets.Member) bool { return known[cmp.Or(m.InstanceID, m.ID)] })
}

// Sentence words the rebalance.
func (r *Rebalance) Sentence() string {
	var parts []string
	if r.Joined > 0 {
		parts = append(parts, human.List(r.SomeJoined, r.Joined)+" joined")
	}
	if r.Left > 0 {
		parts = append(parts, human.List(r.SomeLeft, r.Left)+" left")
	}
	if len(parts) == 0 {
		parts = []string{"The same members rebalanced"}
	}
	return strings.Join(parts, "; ") + ". " + human.Count(r.Members, "member") + " now."
}

const (
	// ChurnWindow is how far back a group's rebalances count towards a warning.
	ChurnWindow = 10 * time.Minute
	churnLimit  = 5
)

// Churn warns of a group that keeps rebalancing, given its rebalances in order. It is empty for any other.
// Members that only join are a group starting up, and rebalances within a second of each other are one.
func Churn(rebalances []Rebalance, now time.Time) string {
	var count int
	var last time.Time
	for _, r := range rebalances {
		onlyJoins := r.Joined > 0 && r.Left == 0
		if now.Sub(r.Time) <= ChurnWindow && !onlyJoins && r.Time.Sub(last) >= time.Second {
			count, last = count+1, r.Time
		}
	}
	if count < churnLimit {
		return ""
	}
	return fmt.Sprintf("The group keeps rebalancing: %d times in the last %s, beside those in which members only joined.",
		count, human.Duration(ChurnWindow))
}
