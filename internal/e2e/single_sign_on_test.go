package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/config"
	. "tidemark/internal/testenv"
)

// vouched is somebody at the mock provider, with the members of two JSON objects: their ID token, and their UserInfo.
type vouched struct {
	subject, token, userInfo string
	userInfoSubject          string // if it is another
	userInfoFails            bool
}

func (v vouched) ID() string { return v.subject }

func (v vouched) Userinfo([]string) ([]byte, error) {
	if v.userInfoFails {
		return nil, errors.New("out of order")
	}
	return fmt.Appendf(nil, `{"sub": %q, %s}`, cmp.Or(v.userInfoSubject, v.subject), cmp.Or(v.userInfo, `"locale": "en"`)), nil
}

func (v vouched) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	var claims, own jwt.MapClaims
	standard, err := json.Marshal(base)
	err = errors.Join(err, json.Unmarshal(standard, &claims), json.Unmarshal([]byte("{"+v.token+"}"), &own))
	maps.Copy(claims, own)
	return claims, err
}

// singleSignOn serves a world behind a mock provider, and returns its first admin and a way to sign in.
func singleSignOn(t *testing.T) (admin *terminal, signIn func(vouched, int) (*site, string)) {
	t.Helper()
	w := fakeWorld(t)
	provider, err := mockoidc.Run()
	Check(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	file, err := config.Read(fileOf(t, "tidemark.yaml", fmt.Sprintf(`oidc:
  issuer: %s
  client_id: %q
  client_secret: %q
  grants:
    - {members_of: on-call, role: operator}
    - {email: Support@example.net, role: reader}
    - {domain: Example.com, role: viewer}`, provider.Issuer(), provider.ClientID, provider.ClientSecret)))
	Check(t, err)
	accounts := auth.New(w.store)
	accounts.OIDC, err = file.OIDC.Build(&url.URL{})
	Check(t, err)
	admin = w.siteOf(handlers.Config{Clusters: w.clusters, Auth: accounts}).terminal()
	accounts.OIDC.RedirectURL = admin.base + "/signin/callback"
	return admin, func(user vouched, status int) (*site, string) {
		t.Helper()
		provider.QueueUser(user)
		s := visit(t, admin.base)
		return s, s.do(http.MethodGet, "/signin/start?back=/account", "", nil, status)
	}
}

func TestMissingGroupsNeitherWipeGrantsNorSignAnybodyIn(t *testing.T) {
	admin, signIn := singleSignOn(t)
	const name, onCall = `"preferred_username": "engineer"`, `"groups": ["on-call"]`
	const tooMany = `, "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "http://127.0.0.1:1/never-asked"}}`
	operator, page := signIn(vouched{subject: "42", token: name, userInfo: onCall}, http.StatusOK)
	Contains(t, page, "Your access: operator.")
	token, start := operator.terminal(), admin.entries()[0].ID

	for _, c := range []struct {
		user   vouched
		status int
		cause  string
	}{
		{vouched{token: name}, http.StatusForbidden, "sent no &#34;groups&#34; claim"},
		{vouched{token: name + tooMany}, http.StatusForbidden, "more than 200"},
		{vouched{token: name + `, "email": "a@example.com"`}, http.StatusForbidden, "vouched for no email address"},
		{vouched{token: name, userInfoFails: true}, http.StatusServiceUnavailable, "failed when asked"},
		{vouched{token: name, userInfo: onCall, userInfoSubject: "43"}, http.StatusServiceUnavailable, "failed when asked"},
	} {
		c.user.subject = "42"
		refused, page := signIn(c.user, c.status)
		Contains(t, page, c.cause)
		refused.get("/account")
		Equal(t, "where they end up", refused.at(), "/signin")
		token.call("GET /plans", "", http.StatusOK)
	}
	Contains(t, admin.signIns(start),
		"failed|(anonymous)|engineer|127.0.0.1|With single sign-on. The identity provider left the groups out")

	viewer, page := signIn(vouched{subject: "42", token: name + tooMany + `, "email": "a@example.com", "xms_edov": true`}, http.StatusOK)
	Contains(t, page, "Your access: viewer.", "more than 200")
	Contains(t, admin.get("/people/2"), "more than 200")
	token.call("GET /plans", "", http.StatusForbidden)
	if takingScreenshots() {
		b := NewBrowser(t, "UTC")
		b.Open(admin.base + "/signin")
		b.Eval(fmt.Sprintf("document.cookie = %q", viewer.client.Jar.Cookies(viewer.last.Request.URL)[0]))
		b.Open(admin.base + "/account")
		b.Shoot("account-single-sign-on")
	}

	_, page = signIn(vouched{
		subject: "7", token: `"groups": []`, userInfo: `"email": "support@example.net", "email_verified": true`,
	}, http.StatusOK)
	Contains(t, page, "<h1>support@example.net</h1>", "Your access: reader.")
	lacks(t, page, "may be less")
}

func TestATakenNameGivesANewAccountAndNeverTheOldOne(t *testing.T) {
	admin, signIn := singleSignOn(t)
	const claims = `"preferred_username": "OnCall", "email": "oncall@example.com", "email_verified": true, "groups": []`
	for _, c := range [][2]string{{"1", "oncall@example.com</h1>"}, {"2", "OnCall-"}, {"1", "oncall@example.com</h1>"}} {
		s, page := signIn(vouched{subject: c[0], token: claims, userInfoFails: true}, http.StatusOK) // which is not asked
		Contains(t, page, "<h1>"+c[1], "Your access: viewer.", "no password in Tidemark")
		lacks(t, page, "Change password")
		s.post("/account", http.StatusConflict, "current", password, "password", "a new password", "again", "a new password")
	}
	Equal(t, "the accounts", strings.Count(admin.run("accounts", "list"), "viewer"), 2)
	Contains(t, admin.run("audit", "--json"), "Another account has the name OnCall")
	local := visit(t, admin.base)
	local.post("/signin", http.StatusOK, "name", "oncall", "password", password)
	Contains(t, local.get("/account"), "Your access: admin.", "Change password")
}
