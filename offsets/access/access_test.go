package access_test

import (
	"slices"
	"strings"
	"testing"

	"tidemark/offsets/access"
)

func TestPatternsMatchWholeNames(t *testing.T) {
	patterns := access.ParsePatterns(" billing-*,\n ledger, *.eu.*x ,")
	for name, want := range map[string]bool{
		"billing-": true, "billing-1": true, "ledger": true, "a.eu.x": true,
		"old-billing-1": false, "ledger2": false, "aeu.x": false, "": false,
	} {
		if patterns.Match(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}

func TestPatternsExcludeInAnyOrder(t *testing.T) {
	for _, c := range []struct{ patterns, matched, unmatched string }{
		{`!console-*`, `billing !console-1`, `console-1 console-`},
		{`billing-*, !*-test, !billing-old`, `billing-1 billing-older`, `ledger billing-test billing-old`},
		{`*, !a`, `b`, `a`},
		{`a, !a`, ``, `a b`},
		{`\!urgent*`, `!urgent !urgent-1`, `urgent \!urgent other`},
		{`!\!a, !!b`, `a b`, `!a !b`},
		{`\\!a, \b, c!`, `\!a \b c!`, `!a b`},
	} {
		patterns := access.ParsePatterns(c.patterns)
		for range 2 {
			for name := range strings.FieldsSeq(c.matched + " " + c.unmatched) {
				if want := slices.Contains(strings.Fields(c.matched), name); patterns.Match(name) != want {
					t.Errorf("%s on %q: want %v", patterns, name, want)
				}
			}
			slices.Reverse(patterns)
		}
	}
}

func TestAnExclusionIsALimit(t *testing.T) {
	for _, but := range []access.Patterns{{"!x"}, {"*", "!x"}} {
		admin := access.Grants{{Role: access.Admin, Clusters: but}}
		if admin.IsAdmin() || len(admin.On("x")) != 0 || !admin.On("y").Everywhere(access.Admin) {
			t.Errorf("%s is an admin on just the other clusters", admin)
		}
		for _, grant := range []access.Grant{{Role: access.Operator, Groups: but}, {Role: access.Operator, Topics: but}} {
			rights := access.Rights{grant}
			if rights.Everywhere(access.Viewer) || rights.OnWholeGroup(access.Viewer, "x") || rights.Scope(access.Viewer) == "" {
				t.Errorf("%s is taken for having no limit", grant)
			}
			if err := grant.Check(); err != nil || !strings.Contains(grant.String(), "!x") {
				t.Errorf("%s: %v", grant, err)
			}
			grant.Role = access.Admin
			if grant.Check() == nil {
				t.Errorf("%s is accepted", grant)
			}
		}
	}
}

func TestSlipsInExclusionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{"a, !": "right after", "! a": "right after", "a, !*": "every name"} {
		if err := access.ParsePatterns(text).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, topics := range []string{"!a/b", `\!a`, "!!a"} {
		if (access.Grant{Role: access.Viewer, Topics: access.Patterns{topics}}).Check() == nil {
			t.Errorf("the topics %q are accepted", topics)
		}
	}
}

func TestAnOperatorOfGroupsAloneSetsNoFormats(t *testing.T) {
	billing, orders := access.Patterns{"billing"}, access.Patterns{"orders"}
	for _, c := range []struct {
		groups, topics access.Patterns
		token          access.Limit
		want           bool
	}{
		{want: true}, {topics: orders, want: true}, {groups: billing, topics: orders, want: true}, {topics: billing}, {groups: billing},
		{token: access.Limit{Topics: orders}, want: true}, {token: access.Limit{Groups: billing}},
		{groups: billing, token: access.Limit{Topics: orders}}, // a token adds nothing to its owner's rights
	} {
		grants := access.Grants{{Role: access.Operator, Groups: c.groups, Topics: c.topics}, {Role: access.Reader}}.Within(c.token)
		if err := (access.Actor{Grants: grants}).On("default").NeedToSetFormats("orders"); (err == nil) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
