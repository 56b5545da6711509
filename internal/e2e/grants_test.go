package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	Check(t, err)
	return string(encoded)
}

// invite has an admin create an account, and returns its owner, signed in and with a token.
func (m *terminal) invite(name string, grants ...access.Grant) *terminal {
	m.t.Helper()
	account := decode[api.Account](m.t, m.call("POST /accounts", asJSON(m.t, api.NewAccount{Name: name, Grants: grants}), http.StatusOK))
	s := visit(m.t, m.base)
	s.name = name
	s.post(strings.TrimPrefix(account.Link, m.base), http.StatusOK, "password", password, "again", password)
	invited := s.terminal()
	invited.account = account.ID
	return invited
}

func (m *terminal) change(other *terminal, change string) {
	m.t.Helper()
	m.call(fmt.Sprint("POST /accounts/", other.account), change, http.StatusOK)
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Fatalf("%q shows in: %s", part, text[max(0, i-300):min(len(text), i+300)])
		}
	}
}

// twoTeams has billing-1 on the topics orders and payroll, and secret-1 on both too.
func twoTeams(t *testing.T) (*world, *terminal) {
	t.Helper()
	w := fakeWorld(t)
	for _, topic := range []string{"orders", "payroll"} {
		w.CreateTopic(topic, 1, 1, nil)
		w.Produce(topic, 1, 0, 10)
		w.Commit("billing-1", topic, 4)
		w.Commit("secret-1", topic, 7)
	}
	w.recorded("secret-1")
	return w, w.terminal()
}

func TestLimitedGrantShowsNothingBeyondIt(t *testing.T) {
	w, admin := twoTeams(t)
	w.snapshot()
	everything := w.move(&reset.Request{
		Strategy: reset.ShiftBy{Offsets: 1}, AllGroups: true, Committed: true, Reason: "for secret-1",
	})
	entry, _ := w.lastEntry()
	w.nextRead()
	m := admin.invite("limited", access.Grant{
		Role: access.Operator, Groups: access.Patterns{"billing-*"}, Topics: access.Patterns{"orders"},
	})
	m.header.Set("Authorization", "Bearer "+m.token)
	for _, path := range []string{
		"/", "/group?name=billing-1", "/lag.csv", "/topic?name=orders", "/log?topic=orders",
		"/move?group=billing-1", "/snapshots", "/snapshots/1", "/snapshots/1/export",
		"/snapshots/1/compare", "/snapshots/1/restore", "/audit", "/audit.csv", "/audit/" + human.ID(entry.ID), "/metrics",
		"/api/v1/groups?partitions=true", "/api/v1/snapshots/1", "/api/v1/audit", "/api/v1/topic?name=orders",
	} {
		page := m.get(path)
		Contains(t, page, "billing-1")
		lacks(t, page, "secret-1", "payroll")
	}
	for _, path := range []string{"/topics", "/plans", "/gone", "/alerts", "/group/chart?name=billing-1", "/api/v1/topics?internal=true"} {
		lacks(t, m.get(path), "secret-1", "payroll", "__consumer")
	}
	Equal(t, "the lag on the one topic", *decode[api.Group](t, m.run("groups", "describe", "billing-1", "--json")).Lag, 5)
	m.fails("groups describe secret-1", "needs the viewer role")
	m.fails("records payroll", "needs the")
	m.fails("plans show "+human.ID(everything.ID), "no plan")
	m.fails("plans undo "+human.ID(everything.ID), "no plan")
	m.fails("reset --group billing-1 --all-topics --to-earliest", "lack the operator role")
	m.fails("reset --group billing-1 --topic orders --from-group secret-1", "needs the viewer role")
	m.call("DELETE /snapshots/1", "", http.StatusForbidden)

	m.run("snapshots", "restore", "1", "--execute")
	Equal(t, "the commits", w.Commits("billing-1", "orders")+w.Commits("billing-1", "payroll")+w.Commits("secret-1", "orders"), "0:40:50:8")
}

func TestReadingRecordsIsAuditedForAdminsAndTheReader(t *testing.T) {
	_, admin := twoTeams(t)
	reader := admin.invite("reader", access.Grant{Role: access.Reader})
	reader.run("records", "orders", "--search", "record 3")
	reader.get("/log/download?topic=orders&partition=0&offset=2")
	Contains(t, admin.run("audit", "--actor", "reader"), "records.searched", "records.downloaded")
	Contains(t, reader.run("audit"), "records.searched", "token.created")
	lacks(t, admin.invite("other", access.Grant{Role: access.Reader}).run("audit"), "records.", "account.created", "reader")
}

func TestQueuedPlanDoesNotFireForSomeoneWhoLostTheRight(t *testing.T) {
	for name, change := range map[string]string{"demoted": `{"grants":[{"role":"reader"}]}`, "disabled": `{"disabled":true}`} {
		t.Run(name, func(t *testing.T) {
			w, admin := twoTeams(t)
			m, member := admin.invite("operator", access.Grant{Role: access.Operator}), w.Member("billing-1", "orders")
			m.run(strings.Fields("reset --group billing-1 --topic orders --to-earliest --execute --when-stopped --no-wait")...)
			admin.change(m, change)
			member.Close()
			Contains(t, w.await(&reset.Plan{ID: 1}, reset.Cancelled).Detail, "no longer has the right")
			w.expectCommits("billing-1", "orders", "0:4")
		})
	}
}

func TestDisablingAnAccountEndsItsSignInsAndTokensForGood(t *testing.T) {
	admin := fakeWorld(t).terminal()
	m := admin.invite("leaver", access.Grant{Role: access.Admin})
	for _, change := range []string{`{"disabled":true}`, `{"disabled":false}`} {
		admin.change(m, change)
		m.get("/")
		Equal(t, "the page", m.at(), "/signin")
		m.call("GET /groups", "", http.StatusUnauthorized)
	}
	admin.call("POST /accounts/1", `{"disabled":true}`, http.StatusConflict)
}

func TestSecondApproverApprovesTheExactPlan(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	topic, admin, hook := w.Topic(1, 10), w.terminal(), newHook(t)
	group := w.Group(topic, 5)
	first, second := admin.invite("first", access.Grant{Role: access.Operator}), admin.invite("second", access.Grant{Role: access.Operator})
	ask := func(m *terminal, to string) string {
		plan := decode[api.Plan](t, m.run("reset", "--group", group, "--all-topics", "--to-offset", to, "--execute", "--no-wait", "--json"))
		Equal(t, "the state", plan.State, reset.Awaiting)
		return human.ID(plan.ID)
	}

	id := ask(first, "1")
	first.fails("plans approve "+id, "another operator must approve")
	first.fails("plans approve "+id+" --override --reason now", "admin role")
	first.call("POST /plans/"+id+"/revise", fmt.Sprintf(
		`{"edits":[{"group":%q,"topic":%q,"partition":0,"chosen":true,"offset":9}]}`, group, topic,
	), http.StatusOK)
	second.fails("plans approve "+id, "its state is cancelled")
	w.expectCommits(group, topic, "0:5")

	id = ask(first, "2")
	b := signedIn(t, second.site)
	b.Open(second.base + "/plans/" + id)
	b.Shoot("approval")
	b.Press("Approve")
	w.expectCommits(group, topic, "0:2")
	Contains(t, admin.run("audit", "--actor", "second"), "plan.approved")

	admin.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
	teamsPager := newHook(t)
	admin.run("destinations", "add", "pager", "--kind", "alertmanager", "--endpoint", teamsPager.URL)
	admin.run("owners", "set", "other-*", "--destination", "pager")
	id = ask(admin, "3")
	admin.fails("plans approve "+id+" --override", "Say why")
	admin.run("plans", "approve", id, "--override", "--reason", "payments are down")
	w.expectCommits(group, topic, "0:3")
	Contains(t, hook.next(), "no second approver", "payments are down")
	Contains(t, admin.run("audit"), "plan.overridden")
	Eventually(t, "every notice to be sent", func() bool { return holds(w.database, "NOT EXISTS (TABLE notices)") })
	Equal(t, "notices to another team's pager", len(teamsPager.accepted), 0)
}

func TestAdminManagesPeopleInTheBrowser(t *testing.T) {
	_, admin := twoTeams(t)
	b := signedIn(t, admin.site)
	b.Open(admin.base + "/people")
	b.Type("name", "analyst")
	b.Type("groups.0", "billing-*")
	b.Shoot("people")
	b.Enter()
	b.Shoot("person")
	link := b.Eval(`document.querySelector("#secret").innerText`)
	b.Open(link)
	b.Type("password", password)
	b.Type("again", password)
	b.Enter()
	Contains(t, b.Text(), "billing-1")
	lacks(t, b.Text(), "secret-1")
	visit(t, "").do(http.MethodGet, link, "", nil, http.StatusUnprocessableEntity)
}
