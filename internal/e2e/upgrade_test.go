package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"tidemark/handlers"
	"tidemark/internal/auth"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
)

// release is what a released version said of the database that it wrote, with the secrets of that database.
type release struct {
	Token        string         `json:"token"`
	LimitedToken string         `json:"limited_token"`
	FrozenLink   string         `json:"frozen_link"`
	LiveLink     string         `json:"live_link"`
	Answers      map[string]any `json:"answers"` // of the API, by path
}

// expectKept fails unless a JSON value holds all that an older one did. It may have gained fields.
func expectKept(t *testing.T, at string, old, now any) {
	t.Helper()
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range old {
			// The test puts off each expiry, evidence is that of the latest read, and an unwritten row no longer has a change.
			if name != "expires_at" && name != "evidence" && (name != "change" || fields[name] != nil || fields["after"] != nil) {
				expectKept(t, at+"."+name, value, fields[name])
			}
		}
	case []any:
		items, _ := now.([]any)
		Equal(t, "the length of "+at, len(items), len(old))
		for i := range old {
			expectKept(t, fmt.Sprintf("%s[%d]", at, i), old[i], items[i])
		}
	default:
		Equal(t, at, now, old)
	}
}

func TestAllThatSchema5HeldOpensAndIsUsed(t *testing.T) {
	t.Parallel()
	file := func(name string) string {
		content, err := os.ReadFile(filepath.Join("testdata", "schema5", name))
		Check(t, err)
		return string(content)
	}
	old, database := decode[release](t, file("release.json")), Database(t)
	Check(t, SQL(database, file("dump.sql")))
	Check(t, SQL(
		database, `UPDATE shares SET expires_at = now() + interval '1 day'; UPDATE plans SET expires_at = now() + interval '1 day'`,
	))
	w := idleWorldOn(t, Fake(t), database)
	server := httptest.NewServer(handlers.New(handlers.Config{Clusters: w.clusters, Auth: auth.New(w.store)}))
	t.Cleanup(server.Close)
	m := &terminal{site: visit(t, server.URL), token: old.Token}
	for path, answer := range old.Answers {
		expectKept(t, path, answer, decode[any](t, m.call("GET "+path, "", http.StatusOK)))
	}
	m.post("/signin", http.StatusOK, "name", oncall.Name, "password", password)
	Contains(t, m.get("/plans/1"), "has undone it since")
	Contains(t, m.get("/audit?group=vanish"), "Offsets deleted")
	Contains(t, visit(t, server.URL).get(old.FrozenLink), "Frozen at", "payroll/0")
	Contains(t, visit(t, server.URL).get(old.LiveLink), "matching billing")
	limited := &terminal{site: visit(t, server.URL), token: old.LimitedToken}
	lacks(t, limited.run("snapshots", "show", "1"), "secret-1")

	// These topics are new ones with the old names, so a plan that waited must not write, and saved numbers need --same-offsets.
	for _, topic := range []string{"orders", "payroll"} {
		w.CreateTopic(topic, 1, 1, nil)
		w.Produce(topic, 1, 0, 10)
	}
	w.Commit("waiting", "orders", 6)
	w.Commit("secret-1", "orders", 9)
	w.start()
	Contains(t, w.await(&reset.Plan{ID: 8}, reset.Stale).Detail, "re-created")
	Contains(t, w.await(&reset.Plan{ID: 12}, reset.Applied).Detail, "interrupted")
	w.recorded("waiting")
	m.stdin = file("snapshot.json")
	m.run("reset", "--group", "billing-1", "--from-file", "-", "--same-offsets", "--execute")
	w.expectCommits("billing-1", "payroll", "0:4")
	m.run("snapshots", "restore", "2", "--group", "billing-1", "--same-offsets", "--execute")
	w.expectCommits("billing-1", "orders", "0:2")
}
