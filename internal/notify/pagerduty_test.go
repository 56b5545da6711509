package notify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

// eventSchema states what PagerDuty's OpenAPI file and its guide to the Events API v2 ask of an event. That file has no licence
// that lets us carry it. This one is stricter: it refuses fields that PagerDuty would ignore.
const eventSchema = `{
	"required": ["routing_key", "event_action", "dedup_key"], "additionalProperties": false,
	"if": {"properties": {"event_action": {"const": "trigger"}}}, "then": {"required": ["payload"]},
	"properties": {
		"routing_key": {"type": "string", "minLength": 32, "maxLength": 32},
		"event_action": {"enum": ["trigger", "acknowledge", "resolve"]},
		"dedup_key": {"type": "string", "minLength": 1, "maxLength": 255},
		"client": {"type": "string"}, "client_url": {"type": "string", "format": "uri"},
		"links": {"type": "array", "items": {
			"required": ["href"], "additionalProperties": false,
			"properties": {"href": {"type": "string", "format": "uri"}, "text": {"type": "string"}}
		}},
		"payload": {
			"required": ["summary", "source", "severity"], "additionalProperties": false,
			"properties": {
				"summary": {"type": "string", "minLength": 1, "maxLength": 1024}, "source": {"type": "string", "minLength": 1},
				"severity": {"enum": ["critical", "error", "warning", "info"]}, "timestamp": {"type": "string", "format": "date-time"},
				"component": {"type": "string"}, "group": {"type": "string"}, "class": {"type": "string"},
				"custom_details": {"type": "object"}
			}
		}
	}
}`

// pagerDutyAt always gives a URL, since the default is PagerDuty itself.
func pagerDutyAt(t *testing.T, r *receiver) Sender {
	return sender(t, alert.Endpoint{Kind: alert.PagerDuty, URL: r.URL, RoutingKey: routingKey})
}

// actionsByKey checks each request, and lists what was done to each incident.
func actionsByKey(t *testing.T, r *receiver) map[string]string {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	Check(t, compiler.AddResource("event.json", decode[any](t, eventSchema)))
	schema, actions := compiler.MustCompile("event.json"), map[string]string{}
	for _, got := range r.got() {
		Equal(t, "path", got.path, "/v2/enqueue")
		Equal(t, "within 512 KB", len(got.body) <= 512_000, true)
		Check(t, schema.Validate(decode[any](t, got.body)))
		event := decode[pagerDutyEvent](t, got.body)
		actions[event.DedupKey] = strings.TrimSpace(actions[event.DedupKey] + " " + event.Action)
	}
	return actions
}

func TestPagerDutyOpensAndClosesByKey(t *testing.T) {
	r := newReceiver(t, nil)
	Check(t, pagerDutyAt(t, r).Send(t.Context(), "1", noticeOf(billing(alert.StateFiring))))
	Check(t, pagerDutyAt(t, r).Send(t.Context(), "2", noticeOf(billing(alert.StateResolved))))
	Equal(t, "actions", fmt.Sprint(actionsByKey(t, r)), "map[7/billing:trigger resolve]")
	Contains(t, r.got()[0].body, `"summary":"billing on east: Its lag is 12,000."`, `"severity":"critical"`, `"team":"payments"`,
		`"href":"`+groupURL+`"`, `"href":"`+runbookURL+`"`, `"class":"Billing lags"`)
}

func TestPagerDutyKeepsTheIncidentOfAnEventButNotOfATest(t *testing.T) {
	r := newReceiver(t, nil)
	test := alert.Item{State: alert.StateTest, Key: "test", Text: "Sent by admin."}
	Check(t, pagerDutyAt(t, r).Send(t.Context(), "1", noticeOf(billing(alert.StateResolved), test, billing(alert.StateEvent))))
	Equal(t, "actions", fmt.Sprint(actionsByKey(t, r)), "map[7/billing:resolve trigger test:trigger resolve]")
	ids := map[string]bool{}
	for _, got := range r.got() {
		ids[got.header.Get("Idempotency-Key")] = true
	}
	Equal(t, "distinct idempotency keys", len(ids), 4)
}

func TestPagerDutyKeepsLongKeysApart(t *testing.T) {
	r := newReceiver(t, nil)
	for _, state := range []alert.State{alert.StateFiring, alert.StateResolved} {
		Check(t, pagerDutyAt(t, r).Send(t.Context(), "1", fullNotice(state, 32_000)))
	}
	actions := actionsByKey(t, r)
	Equal(t, "incidents", len(actions), 50)
	for key, got := range actions {
		Equal(t, key, got, "trigger resolve")
	}
}

func TestOneRefusedIncidentHoldsUpNoOther(t *testing.T) {
	for second, retriable := range map[int]bool{http.StatusAccepted: false, http.StatusTooManyRequests: true} {
		r := newReceiver(t, func(body string) int {
			switch {
			case strings.Contains(body, `"dedup_key":"0"`):
				return http.StatusBadRequest
			case strings.Contains(body, `"dedup_key":"40"`):
				return second
			}
			return http.StatusAccepted
		})
		wantFailure(t, pagerDutyAt(t, r).Send(t.Context(), "1", fullNotice(alert.StateFiring, 0)), retriable, "The destination answered 4")
		Equal(t, "incidents", len(actionsByKey(t, r)), 50)
	}
}
