package access_test

import (
	"strings"
	"testing"

	"tidemark/offsets/access"
)

func TestGrantsWarnOfWhatTheyLeaveOpenAndOfWhatMatchesNothing(t *testing.T) {
	clusters := []access.Inventory{
		{Cluster: "east", Groups: []string{"billing-1", "ledger"}, Topics: []string{"orders"}},
		{Cluster: "west", Groups: []string{"search"}, Topics: []string{"clicks"}},
		{Cluster: "dark", Partial: true},
	}
	for _, c := range []struct {
		role                           access.Role
		clusters, groups, topics, want string
	}{
		{access.Admin, "", "", "", ""},
		{access.Viewer, "", "billing-*", "", ""},
		{access.Reader, "", "*", "", ""},
		{access.Operator, "e*", "billing-*, !ledger", "orders", ""},
		{access.Reader, "", "!ledger", "*", "as reader of !ledger, this account can read those of all topics"},
		{access.Viewer, "eats", "billing-*", "", "No cluster matches eats. There are: east, west, dark."},
		{access.Viewer, "east", "ledger, search", "", "No group matches search at present."},
		{access.Viewer, "east", "", "!payrol", "No topic matches the exclusion !payrol at present."},
		{access.Viewer, "east", "ledger, !l*", "", "No group matches the list ledger, !l* at present."},
		{access.Viewer, "", "", "payroll", "But cluster dark could not be read in full."},
	} {
		parse := access.ParsePatterns
		grant := access.Grant{Role: c.role, Clusters: parse(c.clusters), Groups: parse(c.groups), Topics: parse(c.topics)}
		got := access.Grants{grant, grant}.Warnings(clusters)
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, want %q", grant, got, c.want)
		}
	}
}
