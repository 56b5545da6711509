package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

func entryAbout(subject string, groups ...string) *audit.Entry {
	return &audit.Entry{Cluster: "default", Actor: "script", Action: "outside.rewind", Subject: subject, Groups: groups}
}

func movesOf(group string, partitions int) []reset.Move {
	moves := make([]reset.Move, partitions)
	for i := range moves {
		moves[i].GroupPartition = row(group, "orders", int32(i))
	}
	return moves
}

func (w *world) appendEntry(entry *audit.Entry) *audit.Entry {
	w.t.Helper()
	Check(w.t, w.store.Audit(w.t.Context(), entry, nil))
	return entry
}

// appendSlowly has another process take an id for an entry, and keeps its transaction waiting to store the rows until commit is called.
func (w *world) appendSlowly(entry *audit.Entry, moves []reset.Move) (commit func()) {
	w.t.Helper()
	other, release := Store(w.t, w.database), Hold(w.t, w.database, "LOCK audit_moves IN SHARE MODE")
	var writing errgroup.Group
	writing.Go(func() error { return other.Audit(context.WithoutCancel(w.t.Context()), entry, moves) })
	Eventually(w.t, "the slow transaction", func() bool {
		return SQL(w.database, `DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'relation'); END $$`) == nil
	})
	return func() { release(); Check(w.t, writing.Wait()) }
}

func subjects(entries []api.Entry) string {
	var all []string
	for _, e := range entries {
		all = append(all, e.Subject)
	}
	return strings.Join(all, " ")
}

func (m *terminal) entries(args ...string) []api.Entry {
	m.t.Helper()
	return decode[[]api.Entry](m.t, m.run(append([]string{"audit", "--json"}, args...)...))
}

func TestTheFeedWaitsForAnEntryThatCommitsLate(t *testing.T) {
	w := fakeWorld(t)
	m := w.terminal()
	first := w.appendEntry(entryAbout("first"))
	commit := w.appendSlowly(entryAbout("slow"), movesOf("billing", 150))
	backdated := entryAbout("backdated")
	backdated.Time = time.Now().Add(-time.Hour)
	w.appendEntry(backdated)
	w.appendEntry(entryAbout("last"))

	Equal(t, "the plain list", subjects(m.entries("--events")), "last backdated first")
	Equal(t, "the feed meanwhile", subjects(m.entries("--events", "--after", "0")), "first")
	Equal(t, "its tail", subjects(decode[api.Feed](t, m.call("GET /audit/feed?tail=true&limit=1", "", http.StatusOK)).Items), "first")
	Equal(t, "where to go on", decode[api.Feed](t, m.call("GET /audit/feed?actor=nobody", "", http.StatusOK)).NextAfter, first.ID)
	commit()
	rest := m.entries("--after", human.ID(first.ID))
	Equal(t, "the feed afterwards", subjects(rest), "slow backdated last")
	Equal(t, "the slow entry's rows", len(rest[0].Moves), 150)
	Equal(t, "the feed at its end", m.run("audit", "--json", "--after", human.ID(rest[2].ID)), "[]\n")
}

func TestTheFeedKeepsToFiltersGrantsAndLimits(t *testing.T) {
	w := fakeWorld(t)
	admin := w.terminal()
	limited := admin.invite("limited", access.Grant{Role: access.Viewer, Groups: []string{"billing"}})
	for _, group := range []string{"billing", "secret", "billing"} {
		Check(t, w.store.Audit(t.Context(), entryAbout(group), movesOf(group, 1)))
	}
	Check(t, SQL(w.database, `INSERT INTO audit (cluster, actor, action, subject, reason, detail, row_count)
		SELECT 'default', 'bulk', 'snapshot.taken', n, '', '', 0 FROM generate_series(1, 450) n`))

	Equal(t, "within grants", subjects(limited.entries("--after", "0", "--events")), "billing billing")
	Equal(t, "of a group", subjects(admin.entries("--after", "0", "--group", "secret")), "secret")
	Equal(t, "by a search", subjects(admin.entries("--after", "0", "--search", "SECR")), "secret")
	Equal(t, "until a while ago", subjects(admin.entries("--after", "0", "--until", "1h ago")), "")
	Equal(t, "over several pages", len(admin.entries("--after", "0", "--actor", "bulk", "--since", "1h")), 450)
	Equal(t, "up to a limit", subjects(admin.entries("--after", "0", "--actor", "bulk", "--limit", "2")), "1 2")
	Contains(t, admin.said, "To go on: --after")
	Contains(t, admin.run("audit", "--follow", "--limit", "10"), "ID ", " 441 ", " 450 ")
	admin.fails("audit --after 99999", "restored from a backup")
	admin.fails("audit --after=", "--after is empty")
	admin.fails("audit --after -1", "after")
	admin.fails("audit --follow --csv", "can't be used together")
}

func TestFollowingTheAuditLogRidesOutARestart(t *testing.T) {
	t.Parallel()
	w, address := idleWorld(t, Fake(t)), FreeAddr(t)
	serve := Tidemark(t, "serve", "--brokers", w.Brokers[0], "--database-url", w.database, "--listen", address)
	serve.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
	server := launch(t, serve)
	w.appendEntry(entryAbout("before"))

	follower := &program{log: filepath.Join(t.TempDir(), "said"), cmd: Tidemark(
		t, "audit", "--follow", "--json", "--events", "--since", "1h", "--url", server.base, "--token", adminToken,
	)}
	said, err := os.Create(follower.log)
	Check(t, err)
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	Check(t, err)
	follower.cmd.Stdout, follower.cmd.Stderr = out, said
	Check(t, follower.cmd.Start())
	t.Cleanup(func() { _, _, _ = follower.end(syscall.SIGKILL), out.Close(), said.Close() })
	printed := func() (entries []api.Entry) {
		text, err := os.ReadFile(out.Name())
		Check(t, err)
		for line := range strings.Lines(string(text)) {
			if strings.HasSuffix(line, "\n") {
				entries = append(entries, decode[api.Entry](t, line))
			}
		}
		return entries
	}
	Eventually(t, "the first entry", func() bool { return len(printed()) > 0 })
	edge := entryAbout("edge") // within the hour before the command began, but not within the hour before the server is back
	edge.Time = time.Now().Add(-time.Hour)

	_ = server.end(syscall.SIGKILL)
	follower.printed(t, "(Waiting for Tidemark)")
	w.appendEntry(edge)
	server.restart(t, syscall.SIGKILL)
	w.appendEntry(entryAbout("after"))
	Eventually(t, "the last entry", func() bool { return strings.HasSuffix(subjects(printed()), "after") })
	Check(t, follower.end(syscall.SIGINT))
	Equal(t, "what was printed", subjects(printed()), "before edge after")
}

func TestFollowingEndsWhenItsTokenIsRevoked(t *testing.T) {
	m := fakeWorld(t).terminal()
	following := &terminal{site: m.site, token: m.token}
	var run errgroup.Group
	run.Go(func() error { _, err := following.try("audit", "--follow"); return err })
	m.post("/account/tokens", http.StatusOK, "revoke", "1")
	Contains(t, fmt.Sprint(run.Wait()), "revoked")
}

func TestAnAlertTellsOfAnEventThatCommitsLate(t *testing.T) {
	w := fakeWorld(t)
	admin, hook := w.terminal(), newHook(t)
	admin.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
	for _, ruleComesFirst := range []bool{false, true} {
		commit := w.appendSlowly(entryAbout("slow"), movesOf("slow", 1))
		if !ruleComesFirst {
			admin.call("POST /alerts/rules", `{"kind":"events","destination":1}`, http.StatusOK)
		}
		w.appendEntry(entryAbout("quick", "quick"))
		w.reads(4)
		commit()
		hook.expect("event slow, event quick")
	}
}
