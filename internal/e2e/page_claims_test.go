package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	"tidemark/internal/parse"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

func TestTheAuditLogFindsWhatPeopleType(t *testing.T) {
	w, m := twoTeams(t)
	w.move(request(reset.ToEarliest{}, "billing-1"))
	entry, _ := w.lastEntry()
	day := entry.Time.UTC().Format(time.DateOnly)
	for _, query := range []string{"since=" + day + "&until=" + day, "group=+BILL+", "group=billing-1&exact=1"} {
		Contains(t, m.get("/audit?"+query), "plan applied")
	}
	lacks(t, m.get("/audit?group=billing&exact=1")+m.get("/audit?group=secret"), "plan applied")
	Contains(t, m.run("audit", "--search", "bill", "--since", day, "--until", day), "plan.applied")

	limited := m.invite("limited", access.Grant{Role: access.Operator, Groups: access.Patterns{"secret-*"}})
	limited.run("snapshots", "take", "--group", "secret-1")
	Contains(t, limited.run("audit"), "snapshot.taken")
	lacks(t, limited.run("audit", "--search", "bill"), "plan.")
}

func TestNoPageLinksToADeletedSnapshot(t *testing.T) {
	w, m := twoTeams(t)
	w.snapshot("billing-1")
	taken, _ := w.lastEntry()
	m.post("/snapshots/1/edit", http.StatusOK, "chosen.0", "on")
	m.call("DELETE /snapshots/1", "", http.StatusNoContent)
	for _, page := range []string{"/audit/" + human.ID(taken.ID), "/snapshots/2"} {
		Contains(t, m.get(page), "is gone")
		lacks(t, m.get(page), `href="./snapshots/1"`)
	}
}

func TestAnAccountIsDisabledByNameAndItsUsedLinkIsRefusedPlainly(t *testing.T) {
	_, m := twoTeams(t)
	link := decode[api.Account](t, m.run("accounts", "add", "leaver", "--role", "viewer", "--json")).Link
	m.run("accounts", "disable", "Leaver")
	Contains(t, squeezed(m.run("accounts", "list")), "leaver true")
	m.fails("accounts disable nobody", "no account")
	Contains(t, m.do(
		http.MethodGet, strings.TrimPrefix(link, m.base), "", nil, http.StatusUnprocessableEntity,
	), "<h1>This link cannot be used</h1>")
}

func TestASharedPageNamesItsClusterAndWaitsForItsGroupToComeBack(t *testing.T) {
	w, m := twoTeams(t)
	link := decode[api.Share](t, m.call("POST /shares", `{"show":"lagging"}`, http.StatusOK)).URL
	b := NewBrowser(t, "UTC")
	b.Open(link + "?name=billing-1")
	Contains(t, b.Text(), "Cluster default")
	moved := w.move(request(reset.ToLatest{}, "billing-1"))
	b.Await("no such group at the moment")
	b.Shoot("shared-absent")
	w.submit(w.undo(moved), reset.Applied)
	b.Await("orders/0")
}

func TestTheMomentFieldIsInTheZoneBesideIt(t *testing.T) {
	w, m := twoTeams(t)
	at := w.recorded("billing-1")
	tokyo, err := parse.Zone("Asia/Tokyo")
	Check(t, err)
	m.post("/zone", http.StatusOK, "zone", tokyo.String())
	Contains(t, m.get("/group/at?name=billing-1&time="+at.UTC().Format(time.RFC3339Nano)), `value="`+at.In(tokyo).Format(time.DateTime))
}

func TestFurthestBehindCountsStoppedGroups(t *testing.T) {
	w, m := twoTeams(t)
	w.viewed("billing-1", func(g *overview.Group) bool { return g.Age.Known })
	Contains(t, m.get("/"), "-1 (stopped)")
}

func TestARefusedTopicIsNotAuditedAsCreated(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.Sandbox = true })
	m := w.terminal()
	m.fails("topics create orders --replicas 9")
	Contains(t, m.run("audit"), "topic.requested", "topic.failed")
	lacks(t, m.run("audit"), "topic.created")
}

func TestAPhoneShowsTheCommitAndWhoDidWhat(t *testing.T) {
	w, m := twoTeams(t)
	w.move(request(reset.ToOffset{Offset: 3}, "billing-1"))
	b := signedIn(t, m.site)
	b.Resize(390)
	b.Open(m.base + groupURL("billing-1"))
	Contains(t, squeezed(b.Text()), "Partition ↑ Committed Lag", "orders/0 3 7")
	b.Shoot("group-commit")
	b.Resize(390)
	b.Open(m.base + "/audit?group=billing")
	Contains(t, b.Text(), oncall.Name)
	b.Shoot("audit-who")
}
