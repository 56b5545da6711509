package notify

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
)

// No test in this file sends anything.

const routingKey = "secret-secret-secret-secret-0123"

func TestBadEndpointsAreRefusedWithoutTheirSecrets(t *testing.T) {
	const hook, relay = "https://hooks.test/secret", "smtp://user:secret@mail.test"
	withURL := func(url string) alert.Endpoint { return alert.Endpoint{Kind: alert.Webhook, URL: url} }
	withHeaders := func(h map[string]string) alert.Endpoint {
		return alert.Endpoint{Kind: alert.Webhook, URL: hook, Headers: h}
	}
	mail := func(url, from string, to ...string) alert.Endpoint {
		return alert.Endpoint{Kind: alert.Email, URL: url, From: from, To: to}
	}
	many := map[string]string{}
	for i := range 21 {
		many[fmt.Sprint("X-", i)] = "secret"
	}
	for _, c := range []struct {
		to             alert.Endpoint
		field, message string
	}{
		{alert.Endpoint{Kind: "secret", URL: hook}, "kind", "one of webhook, slack, teams, pagerduty, alertmanager, email."},
		{withURL(""), "url", "Give a URL that starts with https:// or http://."},
		{withURL("hooks.test/secret"), "url", "https://"},
		{withURL(relay), "url", "https://"},
		{withURL("https://user:secret/1@hooks.test"), "url", "https://"},
		{withURL("https://hooks.test:65536/secret"), "url", "https://"},
		{withURL(hook + strings.Repeat("x", 9000)), "url", "longer than 8,192 bytes"},
		{withHeaders(map[string]string{"Bearer secret": "x"}), "headers", "no space or colon"},
		{withHeaders(map[string]string{"X-Key": "secret\r\nX-Other: 1"}), "headers", "line break"},
		{withHeaders(map[string]string{"secret": " "}), "headers", "no value"},
		{withHeaders(map[string]string{"host": "secret"}), "headers", "sets the header Host itself"},
		{withHeaders(map[string]string{"x-key": "secret", "X-Key": "secret"}), "headers", "same name"},
		{withHeaders(map[string]string{"X-Key": strings.Repeat("secret", 2000)}), "headers", "longer than"},
		{withHeaders(many), "headers", "at most 20"},
		{alert.Endpoint{Kind: alert.Slack, URL: hook, RoutingKey: routingKey}, "routing_key", `kind slack takes no "routing_key"`},
		{alert.Endpoint{Kind: alert.Teams, URL: hook, From: MailFrom}, "from", "takes no"},
		{alert.Endpoint{Kind: alert.Alertmanager, URL: hook, To: []string{MailTo}}, "to", "takes no"},
		{alert.Endpoint{Kind: alert.Email, URL: relay, Headers: many}, "headers", "takes no"},
		{alert.Endpoint{Kind: alert.PagerDuty, URL: hook}, "routing_key", "integration key"},
		{alert.Endpoint{Kind: alert.PagerDuty, RoutingKey: "secret"}, "routing_key", "32 characters"},
		{mail(hook, MailFrom, MailTo), "url", "smtp://"},
		{mail("smtp://user:12/secret@mail.test", MailFrom, MailTo), "url", "Percent-encode"},
		{mail("smtp://user:12#secret@mail.test", MailFrom, MailTo), "url", "Percent-encode"},
		{mail("smtp://user:12?secret@mail.test", MailFrom, MailTo), "url", "only option"},
		{mail("smtp://secret@mail.test", MailFrom, MailTo), "url", "both a user and a password"},
		{mail(relay+"?tls=off", MailFrom, MailTo), "url", "never sent in the clear"},
		{mail("smtps://mail.test?tls=off", MailFrom, MailTo), "url", "only option"},
		{mail(relay, "secret", MailTo), "from", "one address"},
		{mail(relay, MailFrom), "to", "from 1 to 50"},
		{mail(relay, MailFrom, MailTo, "secret@mail.test, b@mail.test"), "to", "Recipient 2"},
		{mail(relay, MailFrom, "secret@mail.test\r\nBcc: b@mail.test"), "to", "Recipient 1"},
	} {
		s, err := New(c.to)
		refusal, ok := errors.AsType[*usererr.Error](err)
		if !ok || s != nil || refusal.Kind != usererr.Invalid || refusal.Field != c.field {
			t.Fatalf("%.200v: got %v and %#v, want a refusal of %s", c.to, s, err, c.field)
		}
		wantFailure(t, err, false, c.message)
	}
}

func TestEveryKindHasASenderAndShowsOnlyItsHost(t *testing.T) {
	for _, kind := range alert.Media() {
		to, host := alert.Endpoint{Kind: kind, URL: "https://user:secret@hooks.test:8443/secret?secret"}, "hooks.test:8443"
		switch kind {
		case alert.PagerDuty:
			to.URL, to.RoutingKey, host = "", routingKey, "events.pagerduty.com"
		case alert.Email:
			to.URL, to.From, to.To, host = "smtps://user:secret@mail.test", MailFrom, []string{MailTo}, "mail.test"
		default:
		}
		sender(t, to)
		Equal(t, string(kind), Host(to), host)
	}
}

func TestAMailServersPortFollowsFromItsURL(t *testing.T) {
	for url, want := range map[string]string{
		"smtp://mail.test": "587", "smtps://mail.test/": "465", "smtp://mail.test?tls=off": "25", "smtp://[::1]:2525": "2525",
	} {
		server, err := parseSMTPServer(url)
		Check(t, err)
		Equal(t, url, server.port(), want)
	}
}
