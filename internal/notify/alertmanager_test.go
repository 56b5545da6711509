package notify

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

func startAlertmanager(t *testing.T) (manager *Alertmanager, send func(*alert.Notice)) {
	t.Parallel()
	manager = StartAlertmanager(t)
	to := sender(t, alert.Endpoint{Kind: alert.Alertmanager, URL: manager.URL})
	return manager, func(notice *alert.Notice) { t.Helper(); Check(t, to.Send(t.Context(), "1", notice)) }
}

func awaitPassedOn(t *testing.T, manager *Alertmanager, status, severity string) {
	t.Helper()
	Eventually(t, "an alert that is "+status, func() bool {
		return slices.ContainsFunc(manager.Received(), func(a ManagedAlert) bool {
			return a.Status == status && a.Labels["severity"] == severity
		})
	})
}

func TestAlertmanagerPagesOnceAndResolves(t *testing.T) {
	manager, send := startAlertmanager(t)
	item := billing(alert.StateFiring)
	send(noticeOf(item))
	awaitPassedOn(t, manager, "firing", "critical")
	got := manager.Received()[0]
	Equal(t, "labels", fmt.Sprint(got.Labels),
		"map[alertname:Billing lags cluster:east consumergroup:billing key:7/billing severity:critical source:tidemark team:payments]")
	Equal(t, "summary", got.Annotations["summary"], "billing on east: Its lag is 12,000.")
	Equal(t, "runbook", got.Annotations["runbook_url"], runbookURL)
	Equal(t, "link", got.GeneratorURL, groupURL)
	Equal(t, "start", got.StartsAt.Unix(), item.Since.Unix())

	item.Text = "Its lag is 13,000."
	send(noticeOf(item))
	active := manager.Active()
	Equal(t, "alerts after a repeat", len(active), 1)
	Contains(t, active[0].Annotations["summary"], "13,000")
	Equal(t, "hours that it outlives Tidemark", time.Until(active[0].EndsAt).Round(time.Hour), 24*time.Hour)

	item.State, item.Since, item.Runbook = alert.StateResolved, time.Time{}, ""
	send(noticeOf(item))
	Equal(t, "alerts after the resolution", len(manager.Active()), 0)
	awaitPassedOn(t, manager, "resolved", "critical")
	Equal(t, "notifications", len(manager.Received()), 2)

	send(noticeOf(billing(alert.StateFiring)))
	Eventually(t, "the second page", func() bool { return len(manager.Received()) == 3 })
}

func TestAlertmanagerResolvesThoughOurClockIsAhead(t *testing.T) {
	manager, send := startAlertmanager(t)
	send(noticeOf(billing(alert.StateFiring)))
	ahead := time.Now().Add(45 * time.Second)
	notice := noticeOf(billing(alert.StateResolved))
	notice.Time = ahead
	p, err := newPoster(alert.Endpoint{URL: manager.URL + alertmanagerPath})
	Check(t, err)
	Check(t, p.post(t.Context(), "", []postableAlert{newPostableAlert(notice, notice.Items[0], ahead)}))
	Equal(t, "alerts", len(manager.Active()), 0)
}

func TestAlertmanagerEndsEventsAndTestsItself(t *testing.T) {
	manager, send := startAlertmanager(t)
	late := noticeOf(billing(alert.StateEvent), alert.Item{State: alert.StateTest, Key: "test", Text: "Sent by admin."})
	late.Time = late.Time.Add(-5 * time.Hour) // as after many retries
	send(late)
	awaitPassedOn(t, manager, "firing", "warning")
	awaitPassedOn(t, manager, "firing", "info")
	send(late)
	Equal(t, "alerts after a retry", len(manager.Active()), 2)
	send(noticeOf(late.Items[1]))
	active := manager.Active()
	Equal(t, "alerts after a second test", len(active), 3)
	for _, a := range active {
		Equal(t, "time left", time.Until(a.EndsAt).Round(5*time.Minute), 15*time.Minute)
	}
}

func TestAlertmanagerTakesAFullNoticeOfOddNames(t *testing.T) {
	manager, send := startAlertmanager(t)
	for _, step := range []struct {
		state  alert.State
		active int
	}{{alert.StateFiring, 50}, {alert.StateResolved, 0}} {
		notice := fullNotice(step.state, 32_000)
		notice.Items[0].Group, notice.Items[0].URL = "a\n\xff\"{{ b }}", "/no/host"
		send(notice)
		Equal(t, "alerts", len(manager.Active()), step.active)
	}
}

func TestAlertmanagerGetsItsAlertsBackAfterARestart(t *testing.T) {
	manager, send := startAlertmanager(t)
	notice := noticeOf(billing(alert.StateFiring))
	send(notice)
	manager.Kill()
	err := sender(t, alert.Endpoint{Kind: alert.Alertmanager, URL: manager.URL}).Send(t.Context(), "1", notice)
	wantFailure(t, err, true, "The destination cannot be reached")
	manager.Start()
	Equal(t, "alerts after the restart", len(manager.Active()), 0)
	send(notice)
	Equal(t, "alerts after the repeat", len(manager.Active()), 1)
}

func TestAlertmanagersURLMayHaveAPrefixOrTheWholePath(t *testing.T) {
	for given, want := range map[string]string{
		"/": "/api/v2/alerts", "/am/?org=1": "/am/api/v2/alerts?org=1", "/am/api/v2/alerts": "/am/api/v2/alerts",
	} {
		r := newReceiver(t, nil)
		Check(t, sender(t, alert.Endpoint{Kind: alert.Alertmanager, URL: r.URL + given}).Send(t.Context(), "", noticeOf()))
		Equal(t, given, r.got()[0].path, want)
	}
}
