package alert

import "strings"

// Medium is the kind of system that a destination is.
type Medium string

// The media.
const (
	Webhook      Medium = "webhook"
	Slack        Medium = "slack"
	Teams        Medium = "teams"
	PagerDuty    Medium = "pagerduty"
	Alertmanager Medium = "alertmanager"
	Email        Medium = "email"
)

// Media lists the kinds of destination.
func Media() []Medium { return []Medium{Webhook, Slack, Teams, PagerDuty, Alertmanager, Email} }

// HasIncidents reports whether the system keeps an incident open until it is told that the alert has ended.
func (m Medium) HasIncidents() bool { return m == PagerDuty || m == Alertmanager }

// Endpoint is how to reach a destination. All but its kind is a secret.
type Endpoint struct {
	Kind       Medium            `json:"kind"`
	URL        string            `json:"url,omitempty"`
	Headers    map[string]string `json:"headers,omitempty"`     // of each HTTP request
	RoutingKey string            `json:"routing_key,omitempty"` // for PagerDuty
	From       string            `json:"from,omitempty"`        // for email
	To         []string          `json:"to,omitempty"`
}

// ParseHeaders reads lines like "Name: value", and passes over empty ones. Its errors repeat no value, which may be a secret.
func ParseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range lines {
		name, value, found := strings.Cut(strings.TrimSpace(line), ":")
		name = strings.TrimSpace(name)
		switch _, repeated := headers[name]; {
		case name == "" && !found:
		case !found:
			return nil, invalid("headers", "Write header %d as Name: value.", i+1)
		case repeated:
			return nil, invalid("headers", "Header %d has the name of an earlier one.", i+1)
		default:
			headers[name] = strings.TrimSpace(value)
		}
	}
	return headers, nil
}

// SplitAddresses reads mail addresses with commas or semicolons between them.
func SplitAddresses(text string) []string {
	return strings.FieldsFunc(strings.Trim(text, ",; "), func(r rune) bool { return r == ',' || r == ';' })
}
