package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
)

// groupNames lists groups through the API, like "east/billing-1".
func (m *terminal) groupNames(query string) string {
	m.t.Helper()
	var names []string
	for _, g := range decode[api.Groups](m.t, m.call("GET /groups?"+query, "", http.StatusOK)).Items {
		names = append(names, strings.TrimPrefix(g.Cluster+"/"+g.Name, "/"))
	}
	return strings.Join(names, " ")
}

func TestOwnersRouteAlertsAndFilterTheList(t *testing.T) {
	w, admin := twoTeams(t)
	platform, billing := admin.hookNamed("platform"), admin.hookNamed("billing")
	for range 2 {
		admin.run("owners", "set", "billing-*", "--team", "Billing", "--runbook", "https://wiki.example.com/b", "--destination", "billing")
	}
	Equal(t, "the owners", len(decode[[]api.Owner](t, admin.run("owners", "list", "--json"))), 1)
	admin.run("alerts", "add", "lag", "--limit", "1", "--hold", "0", "--to-owners", "--destination", "platform")
	item := billing.expect("firing billing-1").Items[0]
	Equal(t, "its owner", item.Team+" "+item.Runbook, "Billing https://wiki.example.com/b")
	platform.expect("firing secret-1")

	w.viewed("billing-1", func(g *overview.Group) bool { return g.Owner.Team != "" })
	Equal(t, "a team's groups", admin.groupNames("team=billing"), "billing-1")
	Equal(t, "those of no team", admin.groupNames("team=-"), "secret-1")
	shared := visit(t, admin.base).get(admin.sharePath("--team", "Billing"))
	for _, list := range []string{
		admin.get("/?team=Billing"), admin.get("/lag.csv?team=Billing"), admin.run("groups", "list", "--team", "Billing"), shared,
	} {
		Contains(t, list, "billing-1")
		lacks(t, list, "secret-1")
	}
	Contains(t, admin.get(groupURL("billing-1")), `href="https://wiki.example.com/b"`)
	Equal(t, "a fresh read's team", decode[api.Group](t, admin.run("groups", "describe", "billing-1", "--json")).Team, "Billing")

	admin.run("alerts", "add", "events", "--to-owners")
	w.Commit("secret-1", "orders", 1)
	w.Commit("billing-1", "orders", 1)
	billing.expect("event billing-1")

	admin.run("owners", "set", "secret-*", "--ignore")
	w.viewed("secret-1", func(g *overview.Group) bool { return g.Owner.Ignore })
	Contains(t, admin.get("/"), "without 1 abandoned or ignored group")
	Eventually(t, "its alert to go", func() bool { return !strings.Contains(admin.run("alerts", "list"), "secret-1") })
	Equal(t, "further notices", len(platform.accepted), 0)

	limited := admin.invite("limited", access.Grant{Role: access.Operator, Groups: access.Patterns{"billing-*"}})
	lacks(t, limited.run("owners", "list")+limited.get("/owners"), "secret")
	limited.fails("owners set secret-* --team mine", "every group")
	limited.fails("owners delete 1", "every group")
	admin.fails("owners set a --runbook javascript:alert(1)", "starts with https://")
	admin.fails("destinations delete billing", "still sends to billing")
}

func TestSettingsFileDeclaresAlertsForSeveralClusters(t *testing.T) {
	t.Parallel()
	east, west, hook, database := Fake(t), Fake(t), newHook(t), Database(t)
	for i, c := range []*Cluster{east, west} {
		topic := c.Topic(1, 10)
		c.Commit("billing-1", topic, int64(4-i))
		c.Commit("other", topic, 10)
	}
	file := fileOf(t, "t.yaml", "")
	declare := func(alerting string) {
		clusters := fmt.Sprintf("clusters: [{name: east, brokers: %q}, {name: west, brokers: %q}]\n", east.Brokers[0], west.Brokers[0])
		Check(t, os.WriteFile(file, []byte(clusters+alerting), 0o600))
	}
	const alerting = `
destinations: [{name: chat, kind: webhook, url: {env: HOOK}}]
owners: [{groups: "billing-*, !billing-test", team: Billing, destination: chat}]
rules: [{name: Lag, kind: lag, limit: %s, hold: 0, to_owners: true, clusters: west}]`
	declare(fmt.Sprintf(alerting, "5"))
	serve := Tidemark(t, "serve", "--interval", "300ms", "--database-url", database, "--config", file)
	serve.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken, "HOOK="+hook.URL+"/hush")
	server := launch(t, serve)
	Equal(t, "the cluster", hook.expect("firing billing-1").Cluster, "west")
	Equal(t, "no secret is stored", holds(database, "NOT EXISTS (SELECT FROM destinations WHERE endpoint IS NOT NULL)"), true)

	server.setUp(server.setupPath())
	m := &terminal{site: server.site, token: adminToken}
	Eventually(t, "the owners", func() bool {
		return m.groupNames("all_clusters=true&team=Billing&sort=lag") == "west/billing-1 east/billing-1"
	})
	Equal(t, "the second page", m.groupNames("all_clusters=true&skip=1&limit=2"), "west/billing-1 east/other")
	Contains(t, squeezed(m.run("groups", "list", "--all-clusters", "--show", "lagging")), "east billing-1", "west billing-1", "TEAM")
	m.fails("alerts delete 1 --cluster west", "settings file")
	m.fails("alerts edit 1 --limit 7 --cluster west", "settings file")
	m.fails("destinations delete chat --cluster west", "settings file")
	m.run("owners", "set", "other", "--team", "Search", "--cluster", "west")
	lacks(t, m.get("/c/west/alerts"), "Edit", "Remove")

	onlyWest := m.invite("west", access.Grant{
		Role: access.Operator, Clusters: access.Patterns{"west"}, Groups: access.Patterns{"billing-*"},
	})
	Equal(t, "the groups within a grant", onlyWest.groupNames("all_clusters=true"), "west/billing-1")
	onlyWest.fails("alerts silence 1", "more than your groups")
	onlyWest.run("alerts", "silence", "1", "--group", "billing-1")

	b := signedIn(t, server.site)
	b.Open(server.base + "/c/east/?all_clusters=1&team=Billing")
	b.Shoot("groups-of-all-clusters")
	b.Follow("tbody a")
	Contains(t, b.Eval("location.pathname"), "/c/west/group")
	b.Open(server.base + "/c/west/alerts")
	b.Shoot("alerts-declared")
	b.Open(server.base + "/c/west/owners")
	b.Shoot("owners-declared")

	restart := func() string {
		server = server.restart(t, syscall.SIGTERM)
		m.site = server.site
		return m.run("audit", "--cluster", "west")
	}
	Equal(t, "entries after a restart with the same file", strings.Count(restart(), "(settings file)"), 3)
	declare(fmt.Sprintf(alerting, "1000"))
	Contains(t, restart(), "alert.changed")
	hook.expect("resolved billing-1")
	declare("")
	Contains(t, restart(), "alert.deleted", "owner.deleted", "destination.undeclared")
	Equal(t, "the destinations", m.run("destinations", "list", "--json"), "[]\n")
	Contains(t, m.run("owners", "list", "--cluster", "west"), "Search")
}

func TestOnCallIsSetUpInABrowserAmongDeadGroups(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, ConnectShared(t))
	old, prefix := Name("old"), Name("team")
	w.CreateTopic(old, 1, 1, map[string]*string{"retention.ms": new("-1")})
	w.ProduceStamped(old, 0, time.Now().AddDate(-1, 0, 0).UnixMilli())
	for i := range 300 {
		w.Commit(fmt.Sprintf("%s-dead-%d", prefix, i), old, 0)
	}
	topic, group := w.Topic(1, 10), prefix+"-billing"
	w.Commit(group, topic, 4)
	w.start()
	mail, s := StartMail(t), w.site()
	b := signedIn(t, s)

	b.Open(s.base + "/alerts")
	b.Follow(`a[href*="medium=email"]`)
	b.Type("url", mail.URL)
	b.Type("from", MailFrom)
	b.Type("to", MailTo+"; ")
	b.Shoot("alerts-new-destination")
	b.Press("Add destination")
	b.Follow(`a[href="./owners"]`)
	b.Type("groups", prefix+"-*")
	b.Type("team", "Billing")
	b.Type("runbook", "wiki/billing")
	b.Eval(`document.querySelector("[name=destination]").value = "1"`)
	b.Press("Save the owner")
	b.Await("starts with https://")
	b.Type("runbook", "https://wiki.example.com/billing")
	b.Press("Save the owner")
	b.Shoot("owners")

	b.Open(s.base + "/alerts")
	b.Type("lag", "100")
	b.Type("groups", prefix+"-*, !*-dead-*")
	b.Click("[name=to_owners]")
	b.Eval(`document.querySelector("[name=destination]").value = "0"`)
	b.Press("Add the rule")
	b.Follow(`a[href*="edit="]`)
	b.Shoot("alerts-edit")
	b.Type("lag", "0")
	b.Type("hold", "0")
	b.Press("Save the rule")
	Contains(t, b.Text(), "lags by more than 0", "each group's owner", "No rule watches the cluster")
	Eventually(t, "the mail", func() bool { return len(mail.Received()) > 0 })
	body := mail.Received()[0].Body
	Contains(t, body, group, "Billing", "https://wiki.example.com/billing")
	lacks(t, body, prefix+"-dead")

	b.Open(s.base + "/?team=Billing")
	b.Await("without 300 abandoned or ignored groups")
	facts := b.Eval(`document.querySelector("#facts").innerText`)
	Contains(t, facts, "of 301 groups", group)
	lacks(t, facts, "dead")
	b.Shoot("groups-of-a-team")
	Equal(t, "the abandoned groups", strings.Count(s.terminal().groupNames("team=Billing&show=abandoned&limit=1000"), "dead"), 300)
}
