package access_test

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"tidemark/offsets/access"
)

func TestScopeMatchesWhereTheRoleIsHeld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := func(expression string) access.Patterns {
			return rapid.SliceOfN(rapid.StringMatching(expression), 0, 2).Draw(t, "patterns")
		}
		roles := rapid.SampledFrom(access.Roles())
		var rights access.Rights
		for range rapid.IntRange(0, 3).Draw(t, "grants") {
			rights = append(rights, access.Grant{
				Role: roles.Draw(t, "role"), Groups: patterns(`[ab*./\\\n]{1,4}`), Topics: patterns(`[ab*.]{1,3}`),
			})
		}
		role := roles.Draw(t, "asked")
		group, topic := rapid.StringMatching(`[ab*./\\\n]{0,4}`).Draw(t, "group"), rapid.StringMatching(`[ab.]{1,3}`).Draw(t, "topic")
		if got := regexp.MustCompile(string(rights.Scope(role))).MatchString(topic + "/" + group); got != rights.On(role, group, topic) {
			t.Fatalf("the scope %q says %v", rights.Scope(role), got)
		}
	})
}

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
