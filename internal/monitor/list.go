package monitor

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
)

// Order is a column by which groups are sorted. Each has a natural direction: names from A, numbers from the largest.
type Order string

// The orders.
const (
	ByStatus  Order = "status" // worst first
	ByAge     Order = "behind"
	ByLag     Order = "lag"
	ByName    Order = "name"
	ByState   Order = "state"
	ByType    Order = "type"
	ByMembers Order = "members"
)

// lazyOrders sorts the groups once for each order that somebody asks for. Ties stay in name order.
func lazyOrders(groups []*Group) map[Order]func() []*Group {
	sorted := func(compare func(a, b *Group) int) func() []*Group {
		return sync.OnceValue(func() []*Group { return slices.SortedStableFunc(slices.Values(groups), compare) })
	}
	return map[Order]func() []*Group{
		ByName: func() []*Group { return groups },
		ByStatus: sorted(func(a, b *Group) int {
			return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.Lag.Value, a.Lag.Value))
		}),
		ByAge:     sorted(func(a, b *Group) int { return cmp.Compare(b.Age.Value, a.Age.Value) }),
		ByLag:     sorted(func(a, b *Group) int { return cmp.Compare(b.Lag.Value, a.Lag.Value) }),
		ByState:   sorted(func(a, b *Group) int { return cmp.Compare(a.State, b.State) }),
		ByType:    sorted(func(a, b *Group) int { return cmp.Compare(a.Type, b.Type) }),
		ByMembers: sorted(func(a, b *Group) int { return cmp.Compare(len(b.Members), len(a.Members)) }),
	}
}

// rank puts the groups that have no offsets to worry about, such as those of Kafka Connect's workers, last.
func (g *Group) rank() int {
	if len(g.Positions) == 0 && g.Problem == "" {
		return math.MaxInt
	}
	return g.Status.Rank()
}

// Filter chooses a page of groups.
type Filter struct {
	Search  string // words that must all occur in the group's name or topics, in any letter case
	Show    string // "attention", "running", "stopped", "lagging", or empty for all
	Order   Order
	Reverse bool
	Skip    int
	Limit   int
}

// List returns a page of groups, and how many match.
func (v *View) List(f Filter) (page []*Group, total int) {
	order := v.orders[f.Order]
	if order == nil {
		order = v.orders[ByStatus]
	}
	groups, words := order(), strings.Fields(strings.ToLower(f.Search))
	for i := range groups {
		g := groups[i]
		if f.Reverse {
			g = groups[len(groups)-1-i]
		}
		if !g.matches(words, f.Show) {
			continue
		}
		if total++; total > f.Skip && len(page) < f.Limit {
			page = append(page, g)
		}
	}
	return page, total
}

func (g *Group) matches(words []string, show string) bool {
	for _, word := range words {
		if !strings.Contains(g.searchText, word) {
			return false
		}
	}
	switch show {
	case "attention":
		return g.Status.NeedsAttention()
	case "running":
		return g.Running()
	case "stopped":
		return !g.Running()
	case "lagging":
		return g.Lag.Value > 0
	}
	return true
}
