package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/owner"
)

const shippedRules = "deploy/prometheus/tidemark.rules.yml"

func TestTheShippedRulesPassPromtool(t *testing.T) {
	t.Parallel()
	Promtool(t, "check", "rules", "--lint-fatal", root+shippedRules)
	const cases = "deploy/prometheus/tidemark.rules.test.yml"
	Promtool(t, "test", "rules", root+cases)
	for _, rule := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readPage(t, shippedRules), -1) {
		Contains(t, readPage(t, cases), rule[1])
		Contains(t, readPage(t, "docs/metrics.md"), "`"+rule[1]+"`")
	}
}

// TestTheShippedRulesAndDashboardFitOurSeries has a real Prometheus scrape Tidemark, with a group that gives each panel something to show.
func TestTheShippedRulesAndDashboardFitOurSeries(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 100), w.terminal()
	group := w.Group(topic, 5)
	payments := owner.Owner{Team: "payments", Runbook: "https://wiki.test/billing"}
	_, err := w.svc.Alerts().SaveOwner(t.Context(), owner.Assignment{Groups: access.Patterns{group}, Owner: payments})
	Check(t, err)
	w.viewed(group, func(g *overview.Group) bool { return g.Owner == payments })
	prometheus := scrapeAsShipped(t, m)
	w.Trim(topic, 0, 20)
	w.viewed(group, func(g *overview.Group) bool { return g.Status == health.LosingData && g.Headroom.Known })
	Eventually(t, "the commit log", func() bool { return w.svc.Groups().View().CommitLog.Followed() })

	served := labelsBySeries(t, m.metrics())
	for _, query := range ruleQueries(t) {
		checkNames(t, served, query)
	}
	variables := strings.NewReplacer("$cluster", "default", "$team", payments.Team, "$group", group, "$__rate_interval", "1m")
	for _, q := range dashboardQueries(t) {
		checkNames(t, served, q.Expr)
		var series []map[string]string
		Eventually(t, "data for "+q.Expr, func() bool { series = prometheus.Query(variables.Replace(q.Expr)); return len(series) > 0 })
		for _, label := range submatches(`{{(\w+)}}`, q.LegendFormat) {
			Equal(t, "the legend's "+label+" is in the result of "+q.Expr, series[0][label] != "", true)
		}
	}

	var alerts []ManagedAlert
	Eventually(t, "the alert", func() bool {
		alerts = slices.DeleteFunc(prometheus.Alerts(), func(a ManagedAlert) bool { return a.Labels["consumergroup"] != group })
		return len(alerts) > 0
	})
	Equal(t, "the alert", alerts[0].Labels["alertname"], "TidemarkGroupLosingData")
	Equal(t, "its owner", owner.Owner{Team: alerts[0].Labels["team"], Runbook: alerts[0].Annotations["runbook_url"]}, payments)
	Contains(t, m.get(strings.TrimPrefix(alerts[0].Annotations["group_url"], m.base)), group, "Retention deleted")
	Equal(t, "the status of its page", m.last.StatusCode, http.StatusOK)
}

// scrapeAsShipped starts Prometheus on the shipped settings, with Tidemark's address and short intervals.
func scrapeAsShipped(t *testing.T, m *terminal) *Prometheus {
	t.Helper()
	dir := t.TempDir()
	settings := strings.Replace(readPage(t, "deploy/prometheus/prometheus.yml"), "127.0.0.1:8080", strings.TrimPrefix(m.base, "http://"), 1)
	Contains(t, settings, strings.TrimPrefix(m.base, "http://"))
	for name, content := range map[string]string{
		"prometheus.yml":     settings + "global: {scrape_interval: 2s, evaluation_interval: 1s}\n",
		"tidemark.rules.yml": readPage(t, shippedRules),
		"tidemark.token":     m.token,
	} {
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return StartPrometheus(t, filepath.Join(dir, "prometheus.yml"))
}

func labelsBySeries(t *testing.T, metrics string) map[string][]string {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(metrics))
	Check(t, err)
	served := map[string][]string{}
	for name, family := range families {
		for _, label := range family.GetMetric()[0].GetLabel() {
			served[name] = append(served[name], label.GetName())
		}
	}
	return served
}

// ruleQueries returns each rule's expression, with the recording rule written out, and the queries in its annotations.
func ruleQueries(t *testing.T) (queries []string) {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct{ Record, Expr string }
		}
	}
	Check(t, yaml.Unmarshal([]byte(readPage(t, shippedRules)), &file))
	recorded := file.Groups[0].Rules[0]
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, strings.ReplaceAll(rule.Expr, recorded.Record, recorded.Expr))
		}
	}
	return append(queries, submatches(`printf "([^"]+)"`, readPage(t, shippedRules))...)
}

type panelQuery struct{ Expr, LegendFormat string }

// dashboardQueries returns those of the panels, and a query for each variable's label_values.
func dashboardQueries(t *testing.T) (queries []panelQuery) {
	t.Helper()
	dashboard := decode[struct {
		Panels     []struct{ Targets []panelQuery }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}](t, readPage(t, "deploy/grafana/tidemark.json"))
	for _, panel := range dashboard.Panels {
		Equal(t, "a panel's queries", len(panel.Targets), 1)
		queries = append(queries, panel.Targets...)
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			queries = append(queries, panelQuery{Expr: "count by (" + parts[2] + ") (" + parts[1] + ")"})
		}
	}
	return queries
}

// checkNames fails for a series, label or status in a query that Tidemark does not serve. Prometheus would just find nothing.
func checkNames(t *testing.T, served map[string][]string, query string) {
	t.Helper()
	var available []string
	need := func(wanted, among []string) {
		t.Helper()
		for _, name := range wanted {
			if !slices.Contains(among, name) {
				t.Errorf("%s is not among %v in %s", name, among, query)
			}
		}
	}
	selectors := regexp.MustCompile(`\b((?:tidemark|kafka)_\w+)(\{[^}]*\})?`).FindAllStringSubmatch(query, -1)
	Equal(t, "there are series in "+query, len(selectors) > 0, true)
	for _, selector := range selectors {
		labels, isServed := served[selector[1]]
		Equal(t, selector[1]+" is served", isServed, true)
		need(submatches(`(\w+)[=!]`, selector[2]), labels)
		available = append(available, labels...)
	}
	for _, list := range submatches(`\b(?:by|on|group_left) \(([^)]*)\)`, query) {
		need(strings.Split(list, ", "), available)
	}
	for _, statuses := range submatches(`status=~?"([^"]*)"`, query) {
		for status := range strings.SplitSeq(statuses, "|") {
			Equal(t, status+" needs attention", health.Status(status).NeedsAttention(), true)
		}
	}
}

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
