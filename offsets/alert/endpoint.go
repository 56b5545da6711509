package alert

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
