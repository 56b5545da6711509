package access_test

import (
	"testing"

	"pgregory.net/rapid"

	"tidemark/offsets/access"
)

func TestATokenMayDoJustWhatItsOwnerAndItsLimitBothAllow(t *testing.T) {
	patterns := rapid.Map(rapid.SliceOfN(rapid.StringMatching(`!?(\*|[ab]){1,2}`), 0, 2), func(p []string) access.Patterns { return p })
	limits := rapid.Custom(func(t *rapid.T) access.Limit {
		return access.Limit{
			Role:     rapid.SampledFrom(append(access.Roles(), "")).Draw(t, "role"),
			Clusters: patterns.Draw(t, "clusters"), Groups: patterns.Draw(t, "groups"), Topics: patterns.Draw(t, "topics"),
		}
	}).Filter(func(l access.Limit) bool { return l.Grant().Check() == nil })
	names := rapid.StringMatching(`[ab]{1,2}`)
	rapid.Check(t, func(t *rapid.T) {
		owner := access.Grants(rapid.SliceOfN(rapid.Map(limits, access.Limit.Grant), 0, 3).Draw(t, "grants"))
		limit := limits.Draw(t, "limit")
		cluster, group, topic := names.Draw(t, "cluster"), names.Draw(t, "group"), names.Draw(t, "topic")
		for _, role := range access.Roles() {
			for question, holds := range map[string]func(access.Grants) bool{
				"IsAdmin":      access.Grants.IsAdmin,
				"Somewhere":    func(g access.Grants) bool { return g.On(cluster).Somewhere(role) },
				"Everywhere":   func(g access.Grants) bool { return g.On(cluster).Everywhere(role) },
				"On":           func(g access.Grants) bool { return g.On(cluster).On(role, group, topic) },
				"OnGroup":      func(g access.Grants) bool { return g.On(cluster).OnGroup(role, group) },
				"OnWholeGroup": func(g access.Grants) bool { return g.On(cluster).OnWholeGroup(role, group) },
				"OnTopic":      func(g access.Grants) bool { return g.On(cluster).OnTopic(role, topic) },
				"internal":     func(g access.Grants) bool { return g.On(cluster).OnTopic(role, "__consumer_offsets") },
			} {
				if want := holds(owner) && holds(access.Grants{limit.Grant()}); holds(owner.Within(limit)) != want {
					t.Fatalf("%s, as %s: want %v", question, role, want)
				}
			}
		}
	})
}

func TestOnlyALimitThatTakesSomethingAwayMakesAnActorLimited(t *testing.T) {
	for _, c := range []struct {
		limit access.Limit
		want  string
	}{
		{access.Limit{}, "none"},
		{access.Limit{Role: access.Admin, Groups: access.Patterns{"*"}}, "none"},
		{access.Limit{Role: access.Operator}, "at most operator"},
		{access.Limit{Clusters: access.Patterns{"!live"}}, "at most admin on clusters !live"},
		{access.Limit{Groups: access.Patterns{"a"}}, "at most operator of groups a"},
	} {
		limited := access.Actor{Token: access.Token{Limit: c.limit}}.Limited()
		if c.limit.String() != c.want || limited != (c.want != "none") {
			t.Errorf("got %q, and limited is %v; want %q", c.limit, limited, c.want)
		}
	}
}
