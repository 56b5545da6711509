package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"tidemark/handlers"
	"tidemark/internal/api"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

// signIns writes the sign-ins after an entry, one to a line.
func (m *terminal) signIns(after int64) string {
	m.t.Helper()
	var lines strings.Builder
	for _, e := range m.entries("--after", human.ID(after)) {
		if outcome, found := strings.CutPrefix(e.Action, "sign-in."); found {
			fmt.Fprintf(&lines, "%s|%s|%s|%s|%s\n", outcome, e.Actor, e.Subject, e.Address, e.Detail)
		}
	}
	return lines.String()
}

func TestSignInsAreAuditedWithNothingThatWasTyped(t *testing.T) {
	admin := fakeWorld(t).terminal()
	viewer := admin.invite("viewer", access.Grant{Role: access.Viewer})
	admin.change(admin.invite("gone", access.Grant{Role: access.Viewer}), `{"disabled":true}`)
	Contains(t, admin.signIns(0), "succeeded|oncall|oncall|127.0.0.1|By setting a password.")
	start, s := admin.entries()[0].ID, visit(t, admin.base)
	s.header.Set("X-Forwarded-For", "192.0.2.1") // from no trusted proxy
	unknown := []string{password, "tidemark", "oncall (token runbook)", "(outside)", "on\x00call", "\xff", strings.Repeat("x", 60<<10), ""}
	for _, name := range append(unknown, " Viewer", "gone") {
		Contains(t, s.post("/signin", http.StatusUnprocessableEntity, "name", name, "password", "wrong"), "name or the password is wrong")
	}
	s.post("/signin", http.StatusOK, "name", "ONCALL", "password", password)
	Equal(t, "the sign-ins", admin.signIns(start),
		strings.Repeat("failed|(anonymous)|(unknown account)|127.0.0.1|With a password. No account has that name.\n", len(unknown))+
			"failed|(anonymous)|viewer|127.0.0.1|With a password. The password is wrong.\n"+
			"failed|(anonymous)|gone|127.0.0.1|With a password. The account is disabled.\n"+
			"succeeded|oncall|oncall|127.0.0.1|With a password.\n")
	Equal(t, "what a viewer sees", viewer.signIns(0), "succeeded|viewer|viewer|127.0.0.1|By setting a password.\n")
}

func TestSingleSignOnIsAuditedAndItsFailuresAreLimited(t *testing.T) {
	w := fakeWorld(t)
	provider, err := mockoidc.Run()
	Check(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	accounts := auth.New(w.store)
	accounts.OIDC = &auth.OIDC{
		Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret, GroupsClaim: "groups",
		Scopes: []string{"openid", "profile", "groups"}, Grants: map[string]access.Grants{"staff": {{Role: access.Viewer}}},
	}
	admin := w.siteOf(handlers.Config{Clusters: w.clusters, Auth: accounts}).terminal()
	accounts.OIDC.RedirectURL = admin.base + "/signin/callback"
	start := admin.entries()[0].ID
	signIn := func(status int, name, group string) {
		provider.QueueUser(&mockoidc.MockUser{Subject: name, PreferredUsername: name, Groups: []string{group}})
		visit(t, admin.base).do(http.MethodGet, "/signin/start", "", nil, status)
	}
	signIn(http.StatusForbidden, "engineer", "others")
	signIn(http.StatusOK, "engineer", "staff")
	signIn(http.StatusForbidden, "engineer", "others")
	stranger := &terminal{site: visit(t, admin.base)}
	stranger.do(http.MethodGet, "/signin/callback?error=typed%00", "", nil, http.StatusForbidden)
	Equal(t, "the sign-ins", admin.signIns(start), ""+
		"failed|(anonymous)|(unknown account)|127.0.0.1|With single sign-on. No grant matches them.\n"+
		"succeeded|engineer|engineer|127.0.0.1|With single sign-on.\n"+
		"failed|(anonymous)|engineer|127.0.0.1|With single sign-on. No grant matches them.\n"+
		"failed|(anonymous)|(unknown account)|127.0.0.1|With single sign-on. The provider refused.\n")

	for range 100 {
		stranger.letIn(http.MethodGet, "/signin/callback?state=made-up", "")
		stranger.letIn(http.MethodPost, "/signin", "name=oncall")
	}
	if recorded := strings.Count(admin.signIns(start), "\n"); recorded < 15 || recorded > 40 {
		t.Errorf("%d of 204 tries were recorded, where the limit lets about 20 through", recorded)
	}
}

func TestAddressesAreShownToAdminsAndTheActorAlone(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	group := w.Group(w.Topic(1, 10), 5)
	admin := w.siteOf(handlers.Config{
		Clusters: w.clusters, Auth: auth.New(w.store), TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
	}).terminal()
	operator := access.Grant{Role: access.Operator}
	asker, approver := admin.invite("asker", operator), admin.invite("second", operator)
	asker.header.Set("X-Forwarded-For", "198.51.100.9, 192.0.2.1")
	approver.header.Set("X-Forwarded-For", "2001:db8::2")
	asker.call("POST /plans", fmt.Sprintf(`{"strategy":"earliest","groups":[%q],"all_topics":true}`, group), http.StatusOK)
	asker.call("POST /plans/1/apply", `{"revision":1}`, http.StatusOK)
	approver.call("POST /plans/1/approve", `{}`, http.StatusOK)

	entries := admin.entries("--group", group, "--after", "0")[:3]
	for m, want := range map[*terminal][]string{
		admin: {"192.0.2.1", "2001:db8::2", ""}, asker: {"192.0.2.1", "", ""}, approver: {"", "2001:db8::2", ""},
	} {
		sheet, err := csv.NewReader(strings.NewReader(m.run("audit", "--csv", "--group", group))).ReadAll()
		Check(t, err)
		Equal(t, "the last columns", strings.Join(sheet[0][14:], " "), "target address basis origin")
		for i, e := range entries {
			id, what := human.ID(e.ID), e.Action+" for "+m.name
			Equal(t, what+" in the feed", m.entries("--group", group, "--after", "0")[i].Address, want[i])
			Equal(t, what+" in the API", decode[api.Entry](t, m.call("GET /audit/"+id, "", http.StatusOK)).Address, want[i])
			Equal(t, what+" in CSV", sheet[slices.IndexFunc(sheet, func(line []string) bool { return line[0] == id })][15], want[i])
			if e.Address != "" {
				Equal(t, what+" on the page", strings.Contains(m.get("/audit/"+id), e.Address), want[i] != "")
			}
		}
	}
	visit(t, admin.base).post("/signin", http.StatusUnprocessableEntity, "name", "asker")
	b := signedIn(t, admin.site)
	b.Open(admin.base + "/audit/" + human.ID(entries[1].ID))
	b.Shoot("audit-address")
	b.Open(admin.base + "/audit?since=2h")
	b.Shoot("audit-sign-ins")
}
