package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// newToken runs tokens create, and returns a terminal that has only that token.
func (m *terminal) newToken(args string) *terminal {
	m.t.Helper()
	secret := m.run(strings.Fields("tokens create " + args)...)
	return &terminal{site: visit(m.t, m.base), token: strings.TrimSpace(secret)}
}

func (m *terminal) tokens() []api.Token {
	m.t.Helper()
	return decode[[]api.Token](m.t, m.run("tokens", "list", "--json"))
}

func (m *terminal) sharePath(args ...string) string {
	m.t.Helper()
	return strings.TrimPrefix(strings.TrimSpace(m.run(append([]string{"share"}, args...)...)), m.base)
}

func TestTokensAreCreatedListedAndRevokedByCommand(t *testing.T) {
	m := fakeWorld(t).terminal()
	made := m.newToken("deploy --role operator --groups billing-*,!*-test")
	revoke := m.suggested()
	made.run("groups", "list")
	token := m.tokens()[1]
	Equal(t, "the default life", token.ExpiresAt.Sub(token.CreatedAt).Round(time.Hour), 90*24*time.Hour)
	Equal(t, "used, with no secret", token.UsedAt != nil && token.Secret == "", true)
	for _, shown := range []string{m.run("tokens", "list"), m.get("/account"), m.run("audit", "--json")} {
		Contains(t, shown, "deploy", "at most operator of groups billing-*, !*-test")
		lacks(t, shown, made.token)
	}
	m.run(revoke...)
	made.fails("groups list", "revoked")
	m.newToken("deploy --expires never")
	m.run("tokens", "revoke", "Deploy")
	Equal(t, "tokens left", len(m.tokens()), 1)

	m.fails("tokens revoke deploy", "no token with the name")
	m.fails("tokens create runbook", "already")
	m.fails("tokens create x --expires soon", "not a duration")
	m.fails("tokens create x --expires 0s", "write never")
	m.fails("tokens create x --groups ,", "would limit nothing")
	m.fails("tokens create x --role admin --groups a", "not to groups or topics")
	m.fails("tokens create x --topics a/b", "pattern of topics")
	viewer := m.invite("viewer", access.Grant{Role: access.Viewer})
	viewer.fails("tokens create x --role reader", "do not have the reader role")
	viewer.call("DELETE /tokens/1", "", http.StatusNotFound)
	(&terminal{site: m.site, token: adminToken}).fails("tokens create x", "admin token has none")
}

func TestLimitedTokenHasWhatItsLimitsAndItsOwnerHaveInCommon(t *testing.T) {
	w, admin := twoTeams(t)
	owner := admin.invite("owner", access.Grant{Role: access.Admin})
	m := owner.newToken("deploy --groups !secret-* --topics orders")
	owner.run("snapshots", "take")
	for _, line := range []string{"groups list", "groups describe billing-1", "snapshots show 1"} {
		shown := m.run(strings.Fields(line)...)
		Contains(t, shown, "billing-1")
		lacks(t, shown, "secret-1", "payroll")
	}
	lacks(t, m.metrics(), "secret-1", "payroll")
	m.fails("records payroll", "role on topic payroll")
	m.fails("accounts list", "admin role")
	m.fails("reset --group secret-1 --topic orders --to-earliest", "operator role")
	m.run(strings.Fields("reset --group billing-1 --topic orders --to-earliest --execute")...)
	w.expectCommits("billing-1", "orders", "0:0")
	owner.newToken("scraper --role viewer").fails("records orders", "reader role")
	owner.newToken("elsewhere --clusters !default").fails("groups list", "viewer role")

	admin.change(owner, `{"grants":[{"role":"viewer","groups":["*-1"]}]}`)
	m.fails("reset --group billing-1 --topic orders --to-latest", "operator role")
	Contains(t, m.run("groups", "list"), "billing-1")
	admin.change(owner, `{"grants":[{"role":"operator","groups":["secret-*"]}]}`)
	lacks(t, m.run("groups", "list"), "billing-1", "secret-1")
}

func TestLimitedTokenManagesOnlyItselfAndItsOwnLinks(t *testing.T) {
	_, owner := twoTeams(t)
	owners := owner.sharePath("--group", "secret-1")
	m := owner.newToken("deploy --groups billing-* --expires never")
	m.fails("tokens create wider", "cannot make tokens")
	m.call("DELETE /tokens/1", "", http.StatusForbidden)
	Equal(t, "the tokens that it sees", len(m.tokens()), 1)

	links := []string{m.sharePath(), m.sharePath("--frozen")}
	for _, link := range links {
		Contains(t, m.get(link), "billing-1")
		lacks(t, m.get(link), "secret-1")
		m.do(http.MethodGet, link+"/chart?name=secret-1", "", nil, http.StatusNotFound)
	}
	lacks(t, m.run("shares", "list"), "secret-1")
	m.fails("shares revoke 1", "no link 1")

	m.run("tokens", "revoke", "deploy")
	for _, link := range links {
		m.do(http.MethodGet, link, "", nil, http.StatusNotFound)
	}
	owner.run("tokens", "revoke", "runbook")
	Contains(t, m.get(owners), "secret-1") // a token with neither limits nor expiry leaves its links to the account
}

func TestExpiringTokenLeavesNoSecretThatOutlastsIt(t *testing.T) {
	w, owner := twoTeams(t)
	m := owner.newToken("hour --expires 1h")
	m.fails("tokens create longer --expires 2h", "cannot make one that lasts longer")
	m.fails("tokens create longer --expires never", "cannot make one that lasts longer")
	m.fails("accounts add spare --role admin", "cannot get a password link")
	m.call("POST /accounts/1", `{"new_link":true}`, http.StatusForbidden)
	m.newToken("same")
	m.newToken("shorter --expires 30m")
	link, tokens := m.sharePath("--expires", "30d"), m.tokens()
	Equal(t, "the new token's expiry", *tokens[2].ExpiresAt, *tokens[1].ExpiresAt)
	Equal(t, "the link's expiry", decode[[]api.Share](t, m.run("shares", "list", "--json"))[0].ExpiresAt, *tokens[1].ExpiresAt)

	Check(t, SQL(w.database, `UPDATE tokens SET expires_at = now() WHERE name = 'hour'`))
	m.fails("groups list", "token hour expired at")
	m.do(http.MethodGet, link, "", nil, http.StatusNotFound)
	Contains(t, owner.run("tokens", "list"), "(expired)")
	Contains(t, owner.get("/account"), "expired ")
}

func TestTokenCannotApproveItsOwnersPlanOrOneBeyondItsLimits(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	topic, owner := w.Topic(1, 10), w.terminal()
	group, other := w.Group(topic, 5), owner.invite("other", access.Grant{Role: access.Operator})
	owner.run("reset", "--group", group, "--topic", topic, "--to-earliest", "--execute", "--no-wait")
	m := owner.newToken("deploy --role operator")
	m.fails("plans approve 1", "another operator")
	m.fails("plans approve 1 --override --reason now", "admin role")
	other.newToken("beside --groups other").fails("plans approve 1", "no plan 1")
	other.newToken("within --groups "+group).run("plans", "approve", "1")
	w.await(&reset.Plan{ID: 1}, reset.Applied)
}

func TestTheAccountPageMakesALimitedToken(t *testing.T) {
	_, owner := twoTeams(t)
	b := signedIn(t, owner.site)
	b.Open(owner.base + "/account")
	b.Type("token", "deploy")
	b.Type("expires", "30 days")
	b.Type("groups", "billing-*, !")
	b.Press("Create token")
	Contains(t, b.Text(), "right after the !")
	b.Type("groups", "billing-*, !*-test")
	b.Press("Create token")
	Contains(t, b.Text(), "at most operator of groups billing-*, !*-test")
	b.Shoot("account-tokens")
	shown := b.Eval(`document.querySelector("#secret").innerText`)
	m := &terminal{site: owner.site, token: strings.TrimPrefix(shown, "export TIDEMARK_TOKEN=")}
	lacks(t, m.run("groups", "list"), "secret-1")
	token := m.tokens()[0]
	Equal(t, "its life", token.ExpiresAt.Sub(token.CreatedAt).Round(time.Hour), 30*24*time.Hour)
}
