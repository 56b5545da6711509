package overview

import (
	"cmp"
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

// compare orders two groups. An order that is not known is by status.
func (o Order) compare(a, b *Group) int {
	switch o {
	case ByName:
		return cmp.Compare(a.Name, b.Name)
	case ByAge:
		return cmp.Compare(b.Age.Value, a.Age.Value)
	case ByLag:
		return cmp.Compare(b.Lag.Value, a.Lag.Value)
	case ByState:
		return cmp.Compare(a.State, b.State)
	case ByType:
		return cmp.Compare(a.Type, b.Type)
	case ByMembers:
		return cmp.Compare(len(b.Members), len(a.Members))
	default:
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.Lag.Value, a.Lag.Value))
	}
}

// lazyOrders sorts the groups once for each order that somebody asks for. Ties stay in name order.
func lazyOrders(groups []*Group) map[Order]func() []*Group {
	orders := map[Order]func() []*Group{ByName: func() []*Group { return groups }}
	for _, order := range []Order{ByStatus, ByAge, ByLag, ByState, ByType, ByMembers} {
		orders[order] = sync.OnceValue(func() []*Group { return slices.SortedStableFunc(slices.Values(groups), order.compare) })
	}
	return orders
}

// Filter chooses a page of groups.
type Filter struct {
	Search  string // words that must all occur in the group's name or topics, in any letter case
	Show    string // "attention", "running", "stopped", "lagging", "abandoned", or empty for all
	Team    string // or owner.NoTeam
	Order   Order
	Reverse bool
	Skip    int
	Limit   int
}

// matches remembers the groups that the first few filters let through. Each open page asks again every few seconds.
type matches struct {
	sync.Mutex
	byFilter map[Filter][]*Group
}

const maxCachedFilters = 100

// List returns a page of groups, and how many match.
func (v *View) List(f Filter) (page []*Group, total int) {
	all := v.matching(Filter{Search: f.Search, Show: f.Show, Team: f.Team, Order: f.Order, Reverse: f.Reverse})
	return slices.Clone(cut(all, f)), len(all)
}

func cut[T any](all []T, f Filter) []T {
	rest := all[min(f.Skip, len(all)):]
	return rest[:min(f.Limit, len(rest))]
}

func (v *View) listTeams() (teams []string) {
	for _, g := range v.Groups {
		if team := g.Owner.Team; team != "" && !slices.Contains(teams, team) {
			teams = append(teams, team)
		}
	}
	return teams
}

func (v *View) matching(f Filter) []*Group {
	v.matches.Lock()
	groups, known := v.matches.byFilter[f]
	v.matches.Unlock()
	if known {
		return groups
	}
	order, words := v.orders[f.Order], strings.Fields(strings.ToLower(f.Search))
	if order == nil {
		order = v.orders[ByStatus]
	}
	for _, g := range order() {
		if g.Owner.Is(f.Team) && g.matches(words, f.Show) {
			groups = append(groups, g)
		}
	}
	if f.Reverse {
		slices.Reverse(groups)
	}
	v.matches.Lock()
	defer v.matches.Unlock()
	if len(v.matches.byFilter) < maxCachedFilters {
		v.matches.byFilter[f] = groups
	}
	return groups
}
