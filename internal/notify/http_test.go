package notify

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

func TestAWebhookGetsTheNoticeWithItsHeaders(t *testing.T) {
	r, item := newReceiver(t, nil), billing(alert.StateFiring)
	item.Since = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	notice := noticeOf(item)
	notice.Time = item.Since.Add(time.Minute)
	to := sender(t, alert.Endpoint{
		Kind: alert.Webhook, URL: strings.Replace(r.URL, "//", "//me:pw@", 1) + "/hook?a=1", Headers: map[string]string{"x-api-key": " k "},
	})
	Check(t, to.Send(t.Context(), "12-345", notice))
	Check(t, to.Send(t.Context(), "", notice))
	got := r.got()[0]
	Equal(t, "path", got.path, "/hook?a=1")
	for name, want := range map[string]string{
		"X-Api-Key": "k", "Idempotency-Key": "12-345", "Content-Type": "application/json", "Authorization": "Basic bWU6cHc=",
	} {
		Equal(t, name, got.header.Get(name), want)
	}
	Equal(t, "body", got.body, `{"cluster":"east","rule":"Billing lags","time":"2027-01-02T03:01:00Z","alerts":[{"state":"firing",`+
		`"key":"7/billing","group":"billing","text":"Its lag is 12,000.","url":"`+groupURL+`","since":"2027-01-02T03:00:00Z",`+
		`"team":"payments","runbook":"`+runbookURL+`"}],"more":0}`)
	Equal(t, "idempotency keys of a test", len(r.got()[1].header.Values("Idempotency-Key")), 0)
}

func TestOnlySomeAnswersAreRetriedAndNoRedirectIsFollowed(t *testing.T) {
	answers := map[int]bool{302: false, 307: false, 400: false, 404: false, 408: true, 429: true, 500: true, 503: true}
	for _, kind := range []alert.Medium{alert.Webhook, alert.Slack, alert.Teams, alert.PagerDuty, alert.Alertmanager} {
		for code, retriable := range answers {
			r := newReceiver(t, func(string) int { return code })
			to := alert.Endpoint{Kind: kind, URL: r.URL + "/secret"}
			if kind == alert.PagerDuty {
				to.RoutingKey = routingKey
			}
			err := sender(t, to).Send(t.Context(), "1", noticeOf(billing(alert.StateFiring)))
			wantFailure(t, err, retriable, fmt.Sprintf("The destination answered %d %s.", code, http.StatusText(code)))
			Equal(t, "requests", len(r.got()), 1)
		}
	}
}

func TestAGarbledAnswerDoesNotGiveTheURLAway(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n\r\n", r.URL)
			_ = conn.Close()
		}
	}))
	defer echo.Close()
	err := sender(t, alert.Endpoint{Kind: alert.Webhook, URL: echo.URL + "/secret"}).Send(t.Context(), "", noticeOf())
	wantFailure(t, err, true, "malformed HTTP status code.")
}
