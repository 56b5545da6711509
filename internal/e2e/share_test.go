package e2e

import (
	"net/http"
	"strings"
	"testing"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// share makes a link, and returns a visitor who has nothing else.
func (m *terminal) share(flags ...string) *site {
	m.t.Helper()
	return visit(m.t, decode[api.Share](m.t, m.run(append([]string{"share", "--json"}, flags...)...)).URL)
}

func TestShareLinkWorksSignedOutUntilItIsRevoked(t *testing.T) {
	_, admin := twoTeams(t)
	b := signedIn(t, admin.site)
	b.Open(admin.base + "/?q=billing")
	b.Press("Share")
	b.Shoot("share")
	b.Press("Make the link")
	b.Shoot("shares")
	link := b.Eval(`document.querySelector("#secret").innerText`)
	b.Press("oncall")
	b.Press("Sign out")

	b.Open(link)
	lacks(t, b.Text(), "secret-1")
	b.Shoot("shared-list")
	b.Press("billing-1")
	Contains(t, b.Text(), "orders/0", "12")
	b.Shoot("shared-group")
	admin.call("DELETE /shares/1", "", http.StatusNoContent)
	b.Await("This link")
	lacks(t, b.Text(), "orders/0")
}

func TestShareLinkShowsItsScopeAndNothingElse(t *testing.T) {
	w, admin := twoTeams(t)
	w.move(request(reset.ToEarliest{}, "billing-1"))
	w.Member("billing-1", "orders")
	w.nextRead()
	one, list := admin.share("--group", "billing-1"), admin.share("--search", "billing")
	for _, path := range []string{"", "?name=secret-1", "?q=secret&group=secret-1&cluster=other", "/chart?name=secret-1"} {
		lacks(t, one.get(path), ">secret-1", "It has no members", "oncall", "127.0.0.1", "record 0", "member")
	}
	lacks(t, list.get("?q=&show=")+list.get("/chart?name=billing-1"), "secret-1", "oncall")
	for _, path := range []string{"?name=secret-1", "/chart?name=secret-1"} {
		list.do(http.MethodGet, path, "", nil, http.StatusNotFound)
	}
	Equal(t, "the referrer policy", list.last.Header.Get("Referrer-Policy"), "no-referrer")
	secret := one.base[strings.LastIndex(one.base, "/")+1:]
	Check(t, SQL(w.database, `DO $$ BEGIN ASSERT (SELECT secret_hash FROM shares WHERE id = 1) = sha256('`+secret+`'); END $$`))
	lacks(t, admin.get("/audit")+admin.get("/shares"), secret)

	brief := strings.TrimPrefix(admin.share("--expires", "1s").base, admin.base)
	Eventually(t, "the link to expire", func() bool { return !admin.letIn(http.MethodGet, brief, "") })
}

func TestShareLinkFollowsItsMakersRights(t *testing.T) {
	w, admin := twoTeams(t)
	maker := admin.invite("maker", access.Grant{Role: access.Viewer})
	live, frozen := maker.share(), maker.share("--frozen")
	w.Commit("billing-1", "orders", 9)
	w.nextRead()
	Contains(t, live.get("?name=billing-1"), ">7<")
	Contains(t, frozen.get("?name=billing-1"), ">12<", "Frozen at")

	admin.change(maker, `{"grants":[{"role":"viewer","groups":["billing-*"]}]}`)
	for _, link := range []*site{live, frozen} {
		Contains(t, link.get(""), "billing-1")
		lacks(t, link.get(""), "secret-1")
	}
	admin.change(maker, `{"disabled":true}`)
	admin.change(maker, `{"disabled":false}`)
	live.do(http.MethodGet, "", "", nil, http.StatusNotFound)
	frozen.do(http.MethodGet, "", "", nil, http.StatusNotFound)
}
