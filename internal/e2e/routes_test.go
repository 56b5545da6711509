package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/handlers"
	"tidemark/internal/api"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// whoMay lists every route under the weakest caller who may use it. A route is followed by a query and a body
// that get it as far as its operation, in which $G is a group, $T its topic and $N the time.
func whoMay() map[string][]string {
	const log, edits = "?topic=$T&partition=0&offset=0", `{"edits":[]}`
	return map[string][]string{
		"anyone": {
			"GET /healthz", "GET /readyz", "GET /static/*", "GET /signin", "POST /signin", "GET /signin/start", "GET /signin/callback",
			"GET /setup", "POST /setup", "GET /welcome", "POST /welcome", "POST /signout",
			"GET /api/v1/openapi.json", "GET /api/v1/openapi.yaml", "GET /api/v1/openapi-3.0.json", "GET /api/v1/openapi-3.0.yaml",
		},
		"link": {"GET /s/:secret", "GET /s/:secret/chart ?name=$G"},
		"viewer": {
			"GET /account", "POST /account", "GET /account/tokens", "POST /account/tokens",
			"POST /zone ? zone=UTC", "GET /switch ?cluster=default",
			"GET /", "GET /jump ?to=wide", "GET /group ?name=$G", "GET /group/chart ?name=$G",
			"GET /group/at ?name=$G&time=$N", "GET /gone", "GET /lag.csv", "GET /topics", "GET /topic ?name=$T",
			"GET /audit", "GET /audit.csv", "GET /audit/:id", "GET /share", "POST /share", "GET /shares", "POST /shares", "GET /metrics",
			"GET /api/v1/groups", "GET /api/v1/group ?name=$G",
			"GET /api/v1/group/history ?name=$G", "GET /api/v1/groups/gone", "GET /api/v1/lag.csv",
			"GET /api/v1/topics", "GET /api/v1/topic ?name=$T", "GET /api/v1/audit", "GET /api/v1/audit/:id", "GET /api/v1/audit.csv",
			"GET /api/v1/audit/feed", "GET /api/v1/shares", "POST /api/v1/shares ? {}", "DELETE /api/v1/shares/:id",
			"GET /api/v1/clusters", "GET /api/v1/tokens", `POST /api/v1/tokens ? {"name":"new"}`, "DELETE /api/v1/tokens/:id",
		},
		"reader": {
			"GET /log " + log, "GET /log.jsonl " + log, "GET /log/batches " + log, "GET /log/record " + log, "GET /log/download " + log,
			"GET /api/v1/records " + log, "GET /api/v1/records/search " + log, "GET /api/v1/batches " + log,
			"GET /log/formats ?topic=$T", "POST /log/formats ?topic=$T do=preview",
			"GET /api/v1/formats", `POST /api/v1/formats/try ? {"topic":"$T"}`,
		},
		"operator": {
			"POST /group/at ?name=$G&time=2020-01-01", "POST /log/record " + log + " group=$G",
			"GET /move ?group=$G", "POST /move ?group=$G strategy=latest&topic=$T",
			"GET /groups/delete ?group=$G", "POST /groups/delete ?group=$G name=$G",
			"GET /plans", "GET /plans/:id", "POST /plans/:id", "GET /plans/:id/export", "GET /plans/:id/records", "POST /audit/:id",
			"GET /snapshots", "GET /snapshots/new", "POST /snapshots/new",
			"GET /snapshots/import", "POST /snapshots/import", "GET /snapshots/:id",
			"GET /snapshots/:id/export", "GET /snapshots/:id/compare", "GET /snapshots/:id/edit",
			"POST /snapshots/:id/edit", "GET /snapshots/:id/restore",
			"POST /snapshots/:id/restore", "GET /snapshots/:id/delete", "POST /snapshots/:id/delete", "GET /alerts", "POST /alerts",
			"GET /api/v1/plans",
			`POST /api/v1/plans ? {"strategy":"latest","groups":["$G"],"all_topics":true}`, "POST /api/v1/plans/from-file ? $G,$T,0,1",
			"GET /api/v1/plans/:id", "POST /api/v1/plans/:id/revise ? " + edits,
			"POST /api/v1/plans/:id/apply", "POST /api/v1/plans/:id/approve",
			"POST /api/v1/plans/:id/cancel", "GET /api/v1/plans/:id/export",
			"GET /plans/:id/records.jsonl", "GET /api/v1/plans/:id/records", "GET /api/v1/plans/:id/follow-up",
			"GET /api/v1/snapshots", "POST /api/v1/snapshots ? {}",
			"POST /api/v1/snapshots/import ? $G,$T,0,1", "GET /api/v1/snapshots/:id", "DELETE /api/v1/snapshots/:id",
			"POST /api/v1/snapshots/:id/edit ? " + edits, "GET /api/v1/snapshots/:id/compare", "GET /api/v1/snapshots/:id/export",
			"GET /api/v1/alerts", `POST /api/v1/alerts/rules ? {"kind":"events","destination":9}`,
			"DELETE /api/v1/alerts/rules/:id", `POST /api/v1/alerts/rules/:id/silence ? {"for":"1h"}`,
			`PUT /api/v1/alerts/rules/:id ? {"kind":"events","destination":9}`, "GET /api/v1/destinations", "GET /owners", "POST /owners",
			"GET /api/v1/owners", `POST /api/v1/owners ? {"groups":[]}`,
			`PUT /api/v1/owners/:id ? {"groups":[]}`, "DELETE /api/v1/owners/:id",
			"POST /log/formats ?topic=$T do=save", `POST /api/v1/formats ? {"topic":"$T"}`,
		},
		"admin": {
			"GET /topics/new", "POST /topics/new", "GET /topic/delete ?name=$T", "POST /topic/delete ?name=$T",
			"GET /topic/produce ?name=$T", "POST /topic/produce ?name=$T",
			"GET /people", "POST /people", "GET /people/:id", "POST /people/:id ? do=enable", "POST /alerts/destinations",
			`POST /api/v1/topics ? {"name":"$T"}`, "DELETE /api/v1/topic ?name=$T&confirm=no",
			`POST /api/v1/records ? {"topic":"$T","partition":0,"value":"v"}`,
			`POST /api/v1/destinations ? {"url":"none"}`, "DELETE /api/v1/destinations/:id", "POST /api/v1/destinations/:id/test",
			"GET /api/v1/accounts", `POST /api/v1/accounts ? {"name":"","grants":[]}`, "POST /api/v1/accounts/:id ? {}",
		},
	}
}

// letIn sends a request as it is, and reports whether it got past every check of who is asking.
func (m *terminal) letIn(method, path, body string) bool {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.base+path, strings.NewReader(body))
	Check(m.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + m.token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	client := http.Client{Jar: m.client.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	Check(m.t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	Check(m.t, err)
	if response.StatusCode == http.StatusInternalServerError {
		m.t.Errorf("%s %s failed: %s", method, path, page)
	}
	toSignIn := strings.HasPrefix(response.Header.Get("Location"), "/signin") && path != "/signout" && path != "/setup"
	noLink := strings.HasPrefix(path, "/s/") && response.StatusCode == http.StatusNotFound
	return response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden && !toSignIn && !noLink
}

func TestEachRouteLetsInJustThoseWhoMayUseIt(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.Sandbox = true })
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	w.preview(request(reset.ToEarliest{}, group))
	w.snapshot(group)
	w.nextRead()
	accounts := auth.New(w.store)
	accounts.OIDC = &auth.OIDC{Issuer: "http://127.0.0.1:1"}
	config := handlers.Config{Clusters: w.clusters, Auth: accounts}
	admin := w.siteOf(config).terminal()
	secret := strings.TrimPrefix(decode[api.Share](t, admin.call("POST /shares", "{}", http.StatusOK)).URL, admin.base+"/s/")

	link := &terminal{site: visit(t, admin.base), token: secret}
	link.client.Jar.SetCookies(admin.last.Request.URL, []*http.Cookie{{Name: "tidemark_sign_in", Value: secret, Path: "/"}})
	ranks := []string{"anyone", "link", "viewer", "reader", "operator", "admin"}
	callers := []*terminal{{site: visit(t, admin.base)}, link}
	for _, role := range access.Roles() {
		callers = append(callers, admin.invite(string(role), access.Grant{Role: role}))
	}

	listed := map[string]bool{}
	for rank, caller := range callers {
		names := strings.NewReplacer(
			"$G", group, "$T", topic, "$N", fmt.Sprint(time.Now().UnixMilli()), ":id", "1", "*", "app.css",
			":secret", map[bool]string{true: secret, false: "guess"}[caller == link],
		)
		for _, needed := range slices.Backward(ranks) { // signing out comes last
			for _, line := range whoMay()[needed] {
				words := append(strings.SplitN(line, " ", 4), "", "")
				listed[words[0]+" "+words[1]] = true
				want := rank >= slices.Index(ranks, needed) && (needed != "link" || caller == link)
				if got := caller.letIn(words[0], names.Replace(words[1]+words[2]), names.Replace(words[3])); got != want {
					t.Errorf("%s, as %s: let in is %v", line, ranks[rank], got)
				}
			}
		}
	}
	for _, route := range handlers.New(config).(*echo.Echo).Routes() {
		if name := fmt.Sprint(route.Method, " ", route.Path); !listed[name] && route.Method != echo.RouteNotFound {
			t.Errorf("%s is not in the table", name)
		}
	}
	admin.header.Del("Authorization")
	admin.do(http.MethodGet, api.Prefix+"/groups", "", nil, http.StatusUnauthorized) // a cookie is no token
}
