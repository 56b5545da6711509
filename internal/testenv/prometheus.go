package testenv

import (
	"context"
	"net/url"
	"os/exec"
	"testing"
)

// Promtool runs promtool, and fails the test if that fails.
func Promtool(t testing.TB, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), serverProgram(t, "Prometheus", "promtool"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Prometheus is a real one.
type Prometheus struct {
	URL string

	t testing.TB
}

// StartPrometheus starts a Prometheus for one test, with a settings file.
func StartPrometheus(t testing.TB, settings string) *Prometheus {
	t.Helper()
	program, addr := serverProgram(t, "Prometheus", "prometheus"), FreeAddr(t)
	Serve(t, exec.CommandContext(
		context.Background(), program, "--config.file="+settings, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+addr,
	), addr)
	p := &Prometheus{URL: "http://" + addr, t: t}
	Eventually(t, "Prometheus", func() bool { return getJSON(t.Context(), p.URL+"/api/v1/labels", new(any)) == nil })
	return p
}

// Query returns the labels of each series that a query gives now. It fails the test if Prometheus refuses the query.
func (p *Prometheus) Query(query string) (series []map[string]string) {
	p.t.Helper()
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := getJSON(p.t.Context(), p.URL+"/api/v1/query?query="+url.QueryEscape(query), &answer); err != nil {
		p.t.Fatalf("%s: %v", query, err)
	}
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series
}

// Alerts returns the labels and annotations of the alerts that are pending or firing.
func (p *Prometheus) Alerts() []ManagedAlert {
	p.t.Helper()
	var answer struct {
		Data struct{ Alerts []ManagedAlert }
	}
	Check(p.t, getJSON(p.t.Context(), p.URL+"/api/v1/alerts", &answer))
	return answer.Data.Alerts
}
