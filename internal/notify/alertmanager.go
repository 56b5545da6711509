package notify

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"tidemark/offsets/alert"
)

const (
	alertmanagerPath = "/api/v2/alerts"

	// firingFor is how long an alert outlives the last word of it. Without an end, Alertmanager would resolve it after its
	// resolve_timeout, 5 minutes by default, whenever Tidemark is down.
	firingFor = 24 * time.Hour

	// eventFor outlasts the default group_wait and group_interval. An alert that ends before its group is flushed reaches nobody.
	eventFor = 15 * time.Minute

	// maxClockSkew dates a resolution back. If it were in Alertmanager's future, the later end of the firing alert would win.
	maxClockSkew = time.Minute
)

// alertmanager speaks Alertmanager's API v2, where an alert is identified by its labels.
type alertmanager struct{ poster }

type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

func newAlertmanager(to alert.Endpoint) (Sender, error) {
	p, err := newPoster(to)
	if err != nil {
		return nil, err
	}
	p.url.Path = strings.TrimSuffix(strings.TrimRight(p.url.Path, "/"), alertmanagerPath) + alertmanagerPath
	return alertmanager{p}, nil
}

func (a alertmanager) Send(ctx context.Context, id string, notice *alert.Notice) error {
	now := time.Now()
	alerts := []postableAlert{}
	for _, item := range notice.Items {
		alerts = append(alerts, newPostableAlert(notice, item, now))
	}
	return a.post(ctx, id, alerts)
}

func newPostableAlert(notice *alert.Notice, item alert.Item, now time.Time) postableAlert {
	labels := map[string]string{
		"alertname": notice.Rule, "source": "tidemark", "severity": severity(item.State), "key": dedupKey(item),
		"cluster": notice.Cluster, "consumergroup": oneLine(item.Group, maxName), "team": item.Team,
	}
	var end time.Time
	switch item.State {
	case alert.StateFiring:
		end = now.Add(firingFor)
	case alert.StateResolved:
		end = earlier(notice.Time, now.Add(-maxClockSkew))
	case alert.StateEvent, alert.StateTest:
		end = now.Add(eventFor)
		labels["time"] = notice.Time.UTC().Format(time.RFC3339) // or a second one would pass for a repeat, and reach nobody
	}
	return postableAlert{
		Labels: withoutEmpty(labels),
		Annotations: withoutEmpty(map[string]string{
			"summary": summary(notice, item), "description": describe(item), "runbook_url": webURL(item.Runbook),
		}),
		StartsAt: earlier(cmp.Or(item.Since, notice.Time), end).UTC(), EndsAt: end.UTC(), GeneratorURL: webURL(item.URL),
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func withoutEmpty(labels map[string]string) map[string]string {
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}
