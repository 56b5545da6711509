package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

const adminToken = "a-token-for-unattended-set-up"

func fileOf(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serveWith starts a server with a new database and the admin token.
func serveWith(t *testing.T, args ...string) (*program, *terminal) {
	t.Helper()
	return serveOn(t, Database(t), append([]string{"--interval", "300ms"}, args...)...)
}

func TestClustersAreKeptApart(t *testing.T) {
	t.Parallel()
	east, west := Fake(t), Fake(t)
	for _, c := range []*Cluster{east, west} {
		c.CreateTopic("orders", 1, 1, nil)
		c.Produce("orders", 1, 0, 10)
		c.Commit("billing", "orders", 5)
	}
	frozen, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // it never answers
	Check(t, err)
	t.Cleanup(func() { _ = frozen.Close() })
	cmd := Tidemark(
		t, "serve", "--database-url", Database(t), "--interval", "300ms", "--config", fileOf(t, "tidemark.yaml", fmt.Sprintf(`clusters:
  - {name: east, brokers: [%q]}
  - {name: west, brokers: %q, read_only: true}
  - {name: down, brokers: %q}`, east.Brokers[0], west.Brokers[0], frozen.Addr())),
	)
	cmd.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
	m := &terminal{site: start(t, cmd).site, token: adminToken}

	var clusters []api.Cluster
	Eventually(t, "a read", func() bool {
		clusters = decode[[]api.Cluster](t, m.run("clusters", "--json"))
		return clusters[0].Groups+clusters[1].Groups == 2
	})
	Equal(t, "the frozen cluster is still being waited for", clusters[2].Problem, "")
	const reset = "reset --group billing --all-topics --to-earliest --execute"
	m.fails(reset, "Name the cluster: east, west, down")
	m.fails(reset+" --cluster west", "read-only")
	m.run(strings.Fields(reset + " --cluster east")...)
	Equal(t, "the commits", east.Commits("billing", "orders")+" "+west.Commits("billing", "orders"), "0:0 0:5")
	m.fails("plans undo 2 --cluster west", "no plan")

	limited := m.invite("eastern", access.Grant{Role: access.Admin, Clusters: access.Patterns{"east"}})
	limited.fails("groups list --cluster west", "no cluster named west")
	limited.fails("accounts list", "on all clusters")
	lacks(t, limited.get("/c/east/group?name=billing")+limited.metrics(), "west")
}

func TestBehindAProxyUnderAPrefix(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	topic := c.Topic(1, 10)
	group := c.Group(topic, 5)
	addr := FreeAddr(t)
	routes := http.NewServeMux()
	routes.Handle("/tools/lag/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: addr})
	}})
	routes.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s is outside the prefix", r.URL) })
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)
	p, _ := serveWith(t, "--brokers", c.Brokers[0], "--listen", addr, "--public-url", proxy.URL+"/tools/lag")

	b := NewBrowser(t, "UTC")
	b.Open(p.base + p.setupPath())
	b.Type("name", "oncall")
	b.Type("password", password)
	b.Type("again", password)
	b.Enter()
	b.Press(group)
	b.Press("Move offsets")
	b.Type("offset", "2")
	b.Press("Preview")
	b.Await(Value(0, 2))
	b.Press("Apply now")
	Equal(t, "the commits", c.Commits(group, topic), "0:2")
}

func TestServesHTTPS(t *testing.T) {
	t.Parallel()
	ca := NewAuthority(t)
	cert, key := ca.Issue("tidemark")
	p := start(t, Tidemark(
		t, "serve", "--brokers", Fake(t).Brokers[0], "--database-url", Database(t), "--tls-cert", cert, "--tls-key", key,
	))
	p.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool()}}
	p.setUp(p.setupPath())
	Contains(t, p.base+p.last.Request.Response.Header.Get("Set-Cookie"), "https://", "Secure")
}

func TestLockedOutAdminRecoversFromTheShell(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	p := launch(t, Tidemark(t, "serve", "--brokers", Fake(t).Brokers[0], "--data-dir", dataDir))
	p.setUp(p.setupPath())
	out, err := Tidemark(t, "recover", "oncall", "--data-dir", dataDir).CombinedOutput()
	Check(t, err)
	other := visit(t, p.base)
	other.post(
		regexp.MustCompile(`/welcome\S+`).FindString(string(out)), http.StatusOK, "password", "a new password", "again", "a new password",
	)
	Contains(t, other.get("/audit"), "account recovered")
}

func TestSingleSignOnGivesRolesByGroup(t *testing.T) {
	t.Parallel()
	provider, err := mockoidc.Run()
	Check(t, err)
	t.Cleanup(func() { _ = provider.Shutdown() })
	c := Fake(t)
	group := c.Group(c.Topic(1, 5), 3)
	p, admin := serveWith(t, "--brokers", c.Brokers[0], "--config", fileOf(t, "tidemark.yaml", fmt.Sprintf(`oidc:
  issuer: %s
  client_id: %q
  client_secret: {file: %s}
  scopes: [groups]
  grants:
    - {members_of: on-call, role: operator}
    - {members_of: staff, role: viewer}`, provider.Issuer(), provider.ClientID, fileOf(t, "secret", provider.ClientSecret+"\n"))))
	signIn := func(status int, groups ...string) *site {
		provider.QueueUser(&mockoidc.MockUser{Subject: "42", PreferredUsername: "engineer", Groups: groups})
		s := visit(t, p.base)
		s.do(http.MethodGet, "/signin/start?back="+url.QueryEscape(groupURL(group)), "", nil, status)
		return s
	}

	operator := signIn(http.StatusOK, "staff", "on-call")
	Equal(t, "the page after signing in", operator.at(), "/group")
	token := operator.terminal()
	token.run("snapshots", "take")
	signIn(http.StatusOK, "staff").do(http.MethodGet, "/plans", "", nil, http.StatusForbidden)
	token.fails("snapshots take", "needs the operator role")
	signIn(http.StatusForbidden, "contractors")
	token.call("GET /groups", "", http.StatusForbidden)
	Contains(t, admin.run("accounts", "list"), "engineer", "no access")

	visit(t, p.base).do(http.MethodGet, "/signin/callback?state=&code=x", "", nil, http.StatusUnprocessableEntity)
	visit(t, p.base).post("/signin", http.StatusUnprocessableEntity, "name", "engineer", "password", "")
}
