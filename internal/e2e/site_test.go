package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"tidemark/handlers"
	"tidemark/internal/auth"
	. "tidemark/internal/testenv"
)

const password = "correct horse battery"

// site is a browser without JavaScript.
type site struct {
	t      *testing.T
	base   string
	name   string // of the account
	client *http.Client
	header http.Header
	last   *http.Response
}

func visit(t *testing.T, base string) *site {
	t.Helper()
	jar, err := cookiejar.New(nil)
	Check(t, err)
	return &site{t: t, base: base, client: &http.Client{Jar: jar}, header: http.Header{}}
}

// site serves the world's pages, and signs in as the first admin.
func (w *world) site() *site {
	w.t.Helper()
	return w.siteOf(handlers.Config{Clusters: w.clusters, Auth: auth.New(w.store)})
}

func (w *world) siteOf(config handlers.Config) *site {
	w.t.Helper()
	config.Auth.AdminToken = adminToken
	server := httptest.NewServer(handlers.New(config))
	w.t.Cleanup(server.Close)
	secret, err := config.Auth.NewSetupSecret(w.t.Context())
	Check(w.t, err)
	s := visit(w.t, server.URL)
	s.setUp("/setup?secret=" + secret)
	return s
}

func (s *site) setUp(path string) {
	s.t.Helper()
	s.name = oncall.Name
	s.post(path, http.StatusOK, "name", s.name, "password", password, "again", password)
}

func (s *site) do(method, path, contentType string, body io.Reader, status int) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base+path, body)
	Check(s.t, err)
	request.Header, request.Host = s.header.Clone(), s.header.Get("Host")
	request.Header.Set("Content-Type", contentType)
	response, err := s.client.Do(request)
	Check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	Check(s.t, err)
	s.last = response
	if response.StatusCode != status {
		s.t.Fatalf(
			"%s %s: status %d, want %d:\n%s", method, path, response.StatusCode, status,
			page[max(0, strings.Index(string(page), "<main")):],
		)
	}
	return string(page)
}

func (s *site) get(path string) string {
	s.t.Helper()
	return s.do(http.MethodGet, path, "", nil, http.StatusOK)
}

// post sends pairs of field names and values.
func (s *site) post(path string, status int, pairs ...string) string {
	s.t.Helper()
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	return s.do(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()), status)
}

// at is the path of the page that the last request ended on.
func (s *site) at() string { return s.last.Request.URL.Path }

func groupURL(name string) string { return "/group?name=" + url.QueryEscape(name) }
