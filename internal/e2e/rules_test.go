package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// hookNamed adds a webhook as a destination.
func (m *terminal) hookNamed(name string) *hook {
	m.t.Helper()
	h := newHook(m.t)
	m.run("destinations", "add", name, "--kind", "webhook", "--endpoint", h.URL)
	return h
}

func (m *terminal) rules() []api.Rule {
	m.t.Helper()
	return decode[[]api.Rule](m.t, m.run("alerts", "rules", "--json"))
}

func TestRuleExcludesGroupsAndIsMadeOnceAndEdited(t *testing.T) {
	w, admin := twoTeams(t)
	hook := admin.hookNamed("chat")
	for range 2 {
		admin.run("alerts", "add", "lag", "--limit", "1", "--hold", "0", "--groups", "!secret-*", "--destination", "chat")
		admin.call("POST /alerts/rules", `{"kind":"lag","lag":1,"groups":["!secret-*"],"destination":1}`, http.StatusOK)
	}
	Equal(t, "the rules", len(admin.rules()), 1)
	Equal(t, "their audit entries", strings.Count(admin.run("audit"), "alert.created"), 1)
	hook.expect("firing billing-1")

	Contains(t, admin.run("alerts", "edit", "1", "--groups", "*"), "* lags by more than 1")
	hook.expect("firing secret-1") // and billing-1 is not told again
	admin.run("alerts", "edit", "1", "--limit", "8")
	hook.expect("resolved secret-1")
	Contains(t, admin.run("audit"), "alert.changed")

	admin.fails("alerts add lag --destination chat", "needs a limit")
	admin.fails("alerts add status --statuses stuck --destination chat", `"stuck" is not a status`)
	admin.fails("alerts add status", "Give the rule a destination")
	admin.fails("alerts edit 1 --destination nowhere", `no destination with the name or id "nowhere"`)
	admin.call("PUT /alerts/rules/7", `{"kind":"events","destination":1}`, http.StatusNotFound)
	other := admin.invite("other", access.Grant{Role: access.Operator, Groups: access.Patterns{"billing-*"}})
	other.call("PUT /alerts/rules/1", `{"kind":"events","destination":1}`, http.StatusNotFound)
	w.reads(2)
	Equal(t, "further notices", len(hook.accepted), 0)
}

func TestIncidentsCloseWhenNothingWatchesThemAnyMore(t *testing.T) {
	w, admin := twoTeams(t)
	manager, hook := StartAlertmanager(t), admin.hookNamed("chat")
	open := func(want string) {
		t.Helper()
		Eventually(t, "the incidents "+want, func() bool {
			groups := map[string]int{}
			for _, a := range manager.Active() {
				groups[a.Labels["consumergroup"]]++
			}
			return fmt.Sprint(groups) == "map["+want+"]"
		})
	}
	admin.run("destinations", "add", "pager", "--kind", "alertmanager", "--endpoint", manager.URL)
	admin.run("alerts", "add", "lag", "--limit", "1", "--hold", "0", "--destination", "pager")
	open("billing-1:1 secret-1:1")
	admin.run("alerts", "edit", "1", "--name", "Renamed", "--groups", "billing-*")
	open("billing-1:1")
	admin.run("owners", "set", "billing-*", "--ignore")
	open("")
	admin.run("owners", "delete", "1")
	open("billing-1:1")
	admin.run("alerts", "edit", "1", "--destination", "chat")
	open("")
	hook.expect("firing billing-1")
	admin.run("alerts", "edit", "1", "--destination", "pager")
	open("billing-1:1")

	w.stop()
	admin.run("alerts", "delete", "1")
	admin.fails("destinations delete pager", "yet to close 1 incident")
	w.start()
	open("")
	admin.run("destinations", "delete", "pager")
	Equal(t, "notices that claim an end", len(hook.accepted), 0)
}

func TestEachOfHundredsOfAlertsOpensAnIncident(t *testing.T) {
	w := fakeWorld(t)
	topic, admin, manager := w.Topic(1, 10), w.terminal(), StartAlertmanager(t)
	for range 120 {
		w.Group(topic, 1)
	}
	w.nextRead()
	hook := admin.hookNamed("chat")
	admin.run("destinations", "add", "pager", "--kind", "alertmanager", "--endpoint", manager.URL)
	for _, to := range []string{"chat", "pager"} {
		admin.run("alerts", "add", "lag", "--limit", "1", "--hold", "0", "--destination", to)
	}
	Contains(t, hook.next(), `"more":70`)
	Eventually(t, "the incidents", func() bool { return len(manager.Active()) == 120 })
}

func TestClusterThatCannotBeReadIsTold(t *testing.T) {
	w := fakeWorld(t)
	admin := w.terminal()
	hook := admin.hookNamed("chat")
	admin.run("alerts", "add", "cluster", "--hold", "1s", "--destination", "chat")
	w.restart(func(*cluster.Config) { w.Brokers = []string{FreeAddr(t)} }) // so that it has never been read
	notice := hook.expect("firing ")
	Contains(t, notice.Rule+notice.Items[0].Text, "the cluster cannot be read", w.Brokers[0])
	Contains(t, admin.get("/alerts"), "Cluster default", "firing")
	w.restart(func(*cluster.Config) { w.Brokers = w.Fake.ListenAddrs() })
	hook.expect("resolved ")
	w.Fake.Close()
	hook.expect("firing ")
}

func TestRetentionThatIsAboutToDeleteUnreadRecordsIsTold(t *testing.T) {
	w := apacheWorld(t)
	admin, topic := w.terminal(), Name("short")
	w.nextRead()
	w.CreateTopic(topic, 1, 1, map[string]*string{"retention.ms": new("7200000")})
	w.Produce(topic, 1, 0, 10)
	group, hook := w.Group(topic, 2), admin.hookNamed("chat")
	admin.run("alerts", "add", "retention", "--limit", "2h", "--hold", "0", "--groups", group, "--destination", "chat")
	Contains(t, hook.expect("firing " + group).Items[0].Text, "Retention may delete unread records in")
	w.Trim(topic, 0, 10)
	Eventually(t, "the loss", func() bool {
		return strings.Contains(admin.run("alerts", "list"), "Retention deleted 8 unread offsets")
	})
	w.reads(2)
	Equal(t, "notices once the records are gone", len(hook.accepted), 0)
	w.Commit(group, topic, 10)
	hook.expect("resolved " + group)
}

func TestPlanThatFailsOrIsOverwrittenIsToldOnce(t *testing.T) {
	w := fakeWorld(t)
	topic, admin := w.Topic(1, 100), w.terminal()
	group, hook := w.Group(topic, 20), admin.hookNamed("chat")
	w.recorded(group)
	admin.run("alerts", "add", "plans", "--destination", "chat")
	w.move(request(reset.ToOffset{Offset: 50}, group))
	w.recorded(group)
	w.Commit(group, topic, 20)
	Contains(t, hook.expect("event " + group).Items[0].Text, "overwritten")
	Eventually(t, "both entries", func() bool { return strings.Count(admin.run("audit"), ".overwritten") == 2 })

	w.Fake.Fault(commitFault(kfake.Fault{Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1}))
	plan := w.submit(w.preview(request(reset.ToLatest{}, group)), reset.Failed)
	item := hook.expect("event " + group).Items[0]
	Contains(t, item.Text+item.URL, fmt.Sprintf("Plan %d", plan.ID), "failed", fmt.Sprintf("plans/%d", plan.ID))
}

func TestADestinationThatHangsHoldsUpNoOther(t *testing.T) {
	w, admin := twoTeams(t)
	stuck, hook := admin.hookNamed("stuck"), admin.hookNamed("chat")
	for range cap(stuck.accepted) {
		stuck.accepted <- ""
	}
	t.Cleanup(func() {
		for len(stuck.accepted) > 0 {
			<-stuck.accepted
		}
	})
	for _, to := range []string{"stuck", "chat"} {
		admin.run("alerts", "add", "lag", "--limit", "10", "--hold", "0", "--destination", to)
	}
	hook.expect("firing billing-1")
	w.Commit("billing-1", "orders", 10)
	hook.expect("resolved billing-1")
	lacks(t, admin.run("destinations", "list"), "cannot be reached") // its first request has yet to time out
}

func TestDeadGroupRaisesNoAlarmWhenItsDeletionIsUndone(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(1, 10)
	dead := w.Group(topic, 2)
	w.Trim(topic, 0, 6)
	w.start()
	admin := w.terminal()
	hook := admin.hookNamed("chat")
	admin.run("alerts", "add", "status", "--hold", "0", "--destination", "chat")
	w.recorded(dead)
	deleted := w.move(deletion(dead))
	w.awaitGone(dead)
	w.submit(w.undo(deleted), reset.Applied)
	w.viewed(dead, func(g *overview.Group) bool { return g.Lost > 0 })
	w.reads(4)
	Equal(t, "it is abandoned", w.group(dead).Abandoned, true)
	Equal(t, "the notices", len(hook.accepted), 0)
}
