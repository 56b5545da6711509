package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// hook is a webhook that keeps what it accepts.
type hook struct {
	*httptest.Server
	t        *testing.T
	failures atomic.Int32 // to answer with first
	accepted chan string
}

func newHook(t *testing.T) *hook {
	t.Helper()
	h := &hook{t: t, accepted: make(chan string, 100)}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); h.failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			h.accepted <- string(body)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) next() string {
	h.t.Helper()
	Eventually(h.t, "a notice", func() bool { return len(h.accepted) > 0 })
	return <-h.accepted
}

// expect checks the next notice, written like "firing billing-1".
func (h *hook) expect(want string) alert.Notice {
	h.t.Helper()
	notice := decode[alert.Notice](h.t, h.next())
	var told []string
	for _, item := range notice.Items {
		told = append(told, string(item.State)+" "+item.Group)
	}
	Equal(h.t, "the notice", strings.Join(told, ", "), want)
	return notice
}

func TestAlertFiresOnceAfterItsHoldAndResolves(t *testing.T) {
	w, admin := twoTeams(t)
	hook := newHook(t)
	hook.failures.Store(1)
	admin.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
	admin.call("POST /alerts/rules", `{"kind":"lag","lag":5,"groups":["billing-*"],"hold_seconds":1,"destination":1}`, http.StatusOK)
	notice := hook.expect("firing billing-1")
	held := decode[api.Alerting](t, admin.call("GET /alerts", "", http.StatusOK)).Alerts[0]
	Equal(t, "it held for a second", notice.Time.Sub(held.Since).Seconds() >= 0.999, true)
	Contains(t, notice.Items[0].Text+notice.Items[0].URL, "Its lag is 12", "group?name=billing-1")

	w.restart(func(*cluster.Config) {})
	w.recorded("billing-1")
	w.Commit("billing-1", "orders", 10)
	w.Commit("billing-1", "payroll", 10)
	hook.expect("resolved billing-1")

	admin.call("POST /alerts/rules/1/silence", `{"for":"1h"}`, http.StatusNoContent)
	w.Produce("orders", 1, 10, 20)
	Eventually(t, "the silent alert", func() bool {
		return strings.Contains(admin.call("GET /alerts", "", http.StatusOK), `"firing":true`)
	})
	w.reads(3)
	Equal(t, "notices in the silence", len(hook.accepted), 0)
	admin.call("POST /alerts/rules/1/silence", `{"for":"0s"}`, http.StatusNoContent)
	hook.expect("firing billing-1")
}

func TestAnAlertDoesNotResolveWhenItsOwnerLosesSightOfTheLag(t *testing.T) {
	w, admin := twoTeams(t)
	hook, owner := newHook(t), admin.invite("owner", access.Grant{Role: access.Operator})
	admin.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
	owner.call("POST /alerts/rules", `{"kind":"lag","lag":10,"destination":1}`, http.StatusOK)
	hook.expect("firing billing-1")
	for _, limit := range []string{`"topics":["orders"]`, `"groups":["secret-*"]`} {
		admin.change(owner, `{"grants":[{"role":"operator",`+limit+`}]}`)
		w.reads(4)
		Contains(t, admin.run("alerts", "list"), "billing-1")
	}
	admin.change(owner, `{"grants":[{"role":"operator"}]}`)
	w.Commit("billing-1", "orders", 10)
	Contains(t, hook.expect("resolved billing-1").Items[0].Text, "6 offsets unread")
}

func TestASilenceForAGroupOutlastsItsAlertAndThePageKeepsUp(t *testing.T) {
	w, admin := twoTeams(t)
	hook, b := newHook(t), signedIn(t, admin.site)
	admin.call("POST /destinations", fmt.Sprintf(`{"url":%q}`, hook.URL), http.StatusOK)
	admin.call("POST /alerts/rules", `{"kind":"lag","lag":10,"destination":1}`, http.StatusOK)
	hook.expect("firing billing-1")
	admin.fails("alerts silence 1 --group biling-1", "no group named biling-1")
	admin.run("alerts", "silence", "1", "--group", "billing-1", "--for", "8h")
	b.Open(admin.base + "/alerts")
	b.Type("title", "half typed")
	w.move(request(reset.ToLatest{}, "billing-1"))
	hook.expect("resolved billing-1")
	w.move(request(reset.ToEarliest{}, "billing-1"))
	b.Await("Its lag is 20")
	w.Produce("orders", 1, 10, 11)
	b.Await("Its lag is 21")
	Contains(t, b.Text(), "Silenced for billing-1")
	Equal(t, "the form", b.Eval(`document.querySelector("[name=title]").value`), "half typed")
	b.Shoot("alerts-silenced")
	Equal(t, "notices in the silence", len(hook.accepted), 0)
}

func TestOutsideMoveIsSentToSlackAsText(t *testing.T) {
	w := fakeWorld(t)
	topic, group, hook, admin := w.Topic(1, 10), "<!channel> <http://127.0.0.1|click>", newHook(t), w.site()
	w.Commit(group, topic, 8)
	w.recorded(group)
	b := signedIn(t, admin)
	b.Open(admin.base + "/alerts")
	b.Type("url", hook.URL+"/T0/B0/hush")
	b.Press("Add destination")
	b.Press("Send a test")
	Contains(t, hook.next(), "[test]")
	b.Click("#on-events")
	b.Press("Add the rule")
	b.Type("lag", "1")
	b.Type("hold", "0")
	b.Press("Add the rule")
	Contains(t, hook.next(), "[firing]")
	b.Open(admin.base + "/alerts")
	b.Shoot("alerts")

	w.Commit(group, topic, 2)
	text := decode[struct{ Text string }](t, hook.next()).Text
	Contains(t, text, "[event] &lt;!channel&gt;", "audit/")
	lacks(t, text, "<!channel>", "<http://127.0.0.1|")
	lacks(t, admin.get("/alerts")+admin.get("/audit"), "hush")
}

func (m *terminal) metrics() string {
	m.t.Helper()
	m.header.Set("Authorization", "Bearer "+m.token)
	return m.get("/metrics")
}

func TestMetricsAreWellFormedAndHaveTheExportersNames(t *testing.T) {
	w := fakeWorld(t)
	topic, group, m := w.Topic(2, 10), "a \"quoted\"\\\nname", w.terminal()
	w.Commit(group, topic, 4, 7)
	w.nextRead()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(m.metrics()))
	Check(t, err)
	for name, want := range map[string]string{
		"kafka_consumergroup_lag":                "cluster consumergroup partition topic: 6 3",
		"kafka_consumergroup_lag_sum":            "cluster consumergroup topic: 9",
		"kafka_consumergroup_current_offset":     "cluster consumergroup partition topic: 4 7",
		"kafka_consumergroup_current_offset_sum": "cluster consumergroup topic: 11",
		"kafka_consumergroup_members":            "cluster consumergroup: 0",
		"kafka_topic_partition_current_offset":   "cluster partition topic: 10 10",
		"kafka_brokers":                          "cluster: 3",
		"tidemark_consumergroup_status":          "cluster consumergroup status: 1",
		"tidemark_kafka_up":                      "cluster: 1",
	} {
		labels, values := model.LabelNames{}, ""
		for _, label := range families[name].GetMetric()[0].GetLabel() {
			labels = append(labels, model.LabelName(label.GetName()))
			if label.GetName() == "consumergroup" {
				Equal(t, "the group's label", label.GetValue(), group)
			}
		}
		for _, metric := range families[name].GetMetric() {
			values += fmt.Sprint(" ", metric.GetGauge().GetValue())
		}
		slices.Sort(labels)
		Equal(t, name, strings.ReplaceAll(labels.String(), ",", "")+":"+values, want)
	}
}

func TestMetricsGiveNoSumThatLacksAPartition(t *testing.T) {
	w := fakeWorld(t)
	full, empty, m := w.Topic(2, 10), w.Topic(2, 0), w.terminal()
	w.Produce(empty, 1, 0, 10)
	group := w.Group(full, 6)
	w.Commit(group, empty, 7)
	w.Member(group, full, empty)
	w.viewed(group, func(g *overview.Group) bool { return len(g.Positions) == 4 })
	sum := fmt.Sprintf(`kafka_consumergroup_lag_sum{cluster="default",consumergroup=%q,topic=`, group)
	Contains(t, m.metrics(), fmt.Sprintf("%s%q} 3", sum, empty))
	lacks(t, m.metrics(), fmt.Sprintf("%s%q", sum, full))
}
