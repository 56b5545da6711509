package e2e

import (
	"net/http"
	"testing"

	"tidemark/internal/auth"
	. "tidemark/internal/testenv"
)

func TestSignInAndOut(t *testing.T) {
	w := fakeWorld(t)
	first := w.site()
	second := visit(t, first.base)
	secret, err := auth.New(w.store).NewSetupSecret(t.Context())
	Check(t, err)
	second.post("/setup?secret="+secret, http.StatusUnprocessableEntity, "name", "second", "password", password, "again", password)
	for _, wrong := range [][]string{{"name", "oncall", "password", "wrong"}, {"name", "nobody", "password", password}} {
		Contains(t, second.post("/signin", http.StatusUnprocessableEntity, wrong...), "The name or the password is wrong")
	}
	for back, want := range map[string]string{
		"/plans": "/plans", "//elsewhere.invalid/": "/", "https://elsewhere.invalid/plans": "/", "/%5Celsewhere.invalid": "/",
	} {
		second.post("/signin?back="+back, http.StatusOK, "name", " OnCall", "password", password)
		Equal(t, "the page after signing in", second.last.Request.URL.String(), second.base+want)
	}

	first.post("/account", http.StatusUnprocessableEntity, "current", "wrong", "password", "another password", "again", "another password")
	first.post("/account", http.StatusUnprocessableEntity, "current", password, "password", "short", "again", "short")
	first.post("/account", http.StatusOK, "current", password, "password", "another password", "again", "another password")
	second.get("/")
	Equal(t, "the other browser's page", second.at(), "/signin")

	cookies := first.client.Jar.Cookies(first.last.Request.URL)
	first.post("/signout", http.StatusOK)
	first.client.Jar.SetCookies(first.last.Request.URL, cookies)
	first.get("/")
	Equal(t, "the page with the old cookie", first.at(), "/signin")
}

func TestGuessingPasswordsIsSlowedDown(t *testing.T) {
	s := fakeWorld(t).site()
	for range 19 {
		s.post("/setup", http.StatusUnprocessableEntity)
	}
	s.post("/signin", http.StatusTooManyRequests, "name", "oncall", "password", password)
}

func TestRequestFromAnotherSiteIsRefused(t *testing.T) {
	w := fakeWorld(t)
	w.Group(w.Topic(1, 1), 1)
	s := w.site()
	Contains(t, s.last.Header.Get("Content-Security-Policy"), "default-src 'self'", "frame-ancestors 'none'")
	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://elsewhere.invalid"} {
		s.header = http.Header{name: {value}}
		s.post("/snapshots/new", http.StatusForbidden)
	}
	Contains(t, s.get("/snapshots"), "No snapshots yet")
}
