package testenv

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"
)

// Alertmanager is a real one, with clustering off. It passes each alert on at once, to a webhook that keeps what it gets.
// Its resolve_timeout is one second, so an alert that relies on being repeated shows.
type Alertmanager struct {
	URL string

	t       testing.TB
	addr    string
	command []string
	kill    func()

	mu       sync.Mutex
	received []ManagedAlert
}

// ManagedAlert is an alert as Alertmanager lists it or passes it on.
type ManagedAlert struct {
	Status       string // "firing" or "resolved"
	Labels       map[string]string
	Annotations  map[string]string
	StartsAt     time.Time
	EndsAt       time.Time
	GeneratorURL string
}

const alertmanagerSettings = `
global: {resolve_timeout: 1s}
route: {receiver: test, group_by: ['...'], group_wait: 0s, group_interval: 200ms, repeat_interval: 24h}
receivers: [{name: test, webhook_configs: [{url: %q, send_resolved: true}]}]
`

// StartAlertmanager starts an Alertmanager for one test.
func StartAlertmanager(t testing.TB) *Alertmanager {
	t.Helper()
	program, dir, addr := serverProgram(t, "Alertmanager", "prometheus-alertmanager", "alertmanager"), t.TempDir(), FreeAddr(t)
	a := &Alertmanager{URL: "http://" + addr, t: t, addr: addr}
	receiver := httptest.NewServer(http.HandlerFunc(a.receive))
	t.Cleanup(receiver.Close)
	settings := writeFile(t, dir, "alertmanager.yml", fmt.Sprintf(alertmanagerSettings, receiver.URL))
	a.command = []string{
		program, "--config.file=" + settings, "--storage.path=" + dir, "--web.listen-address=" + addr, "--cluster.listen-address=",
	}
	a.Start()
	return a
}

// Start starts it again after Kill, at the same address and with no alerts.
func (a *Alertmanager) Start() {
	a.t.Helper()
	a.kill = Serve(a.t, exec.CommandContext(context.Background(), a.command[0], a.command[1:]...), a.addr)
}

// Kill ends the process.
func (a *Alertmanager) Kill() { a.kill() }

func (a *Alertmanager) receive(w http.ResponseWriter, r *http.Request) {
	var notification struct{ Alerts []ManagedAlert }
	if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.received = append(a.received, notification.Alerts...)
}

// Received returns what Alertmanager has passed on so far, in order.
func (a *Alertmanager) Received() []ManagedAlert {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.received)
}

// Active returns the alerts that are firing.
func (a *Alertmanager) Active() []ManagedAlert {
	a.t.Helper()
	var listed []struct {
		ManagedAlert
		Status any // an object in this answer
	}
	Check(a.t, getJSON(a.t.Context(), a.URL+"/api/v2/alerts", &listed))
	var active []ManagedAlert
	for _, alert := range listed {
		alert.ManagedAlert.Status = "firing"
		active = append(active, alert.ManagedAlert)
	}
	return active
}
