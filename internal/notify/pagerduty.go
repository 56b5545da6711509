package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/offsets/alert"
)

const (
	pagerDutyPath = "/v2/enqueue"
	pagerDutyURL  = "https://events.pagerduty.com" + pagerDutyPath

	// The limits of the Events API.
	routingKeyLength = 32
	maxDedupKey      = 255
	maxSummary       = 1024

	// pagerDutyRequests run at once. Each event is a request, and a full notice must get through in one attempt.
	pagerDutyRequests = 8
)

var routingKeyPattern = regexp.MustCompile(`^[[:graph:]]{1,255}$`)

// pagerDuty speaks the Events API v2.
type pagerDuty struct {
	poster
	routingKey string
}

type pagerDutyEvent struct {
	RoutingKey string           `json:"routing_key"`
	Action     string           `json:"event_action"`
	DedupKey   string           `json:"dedup_key"`
	Payload    pagerDutyPayload `json:"payload,omitzero"`
	Client     string           `json:"client,omitempty"`
	ClientURL  string           `json:"client_url,omitempty"`
	Links      []pagerDutyLink  `json:"links,omitempty"`
}

type pagerDutyPayload struct {
	Summary   string           `json:"summary"`
	Source    string           `json:"source"`
	Severity  string           `json:"severity"`
	Timestamp time.Time        `json:"timestamp"`
	Component string           `json:"component,omitempty"`
	Group     string           `json:"group,omitempty"`
	Class     string           `json:"class,omitempty"`
	Details   pagerDutyDetails `json:"custom_details"`
}

type pagerDutyDetails struct {
	Text    string `json:"text"`
	Team    string `json:"team,omitempty"`
	Runbook string `json:"runbook,omitempty"`
}

type pagerDutyLink struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

func newPagerDuty(to alert.Endpoint) (Sender, error) {
	to.URL = cmp.Or(to.URL, pagerDutyURL)
	p, err := newPoster(to)
	if err != nil {
		return nil, err
	}
	if strings.Trim(p.url.Path, "/") == "" {
		p.url.Path = pagerDutyPath
	}
	key := strings.TrimSpace(to.RoutingKey)
	isPagerDuty := strings.HasSuffix(p.url.Hostname(), ".pagerduty.com") // services that imitate it have keys of other lengths
	if !routingKeyPattern.MatchString(key) || isPagerDuty && len(key) != routingKeyLength {
		return nil, invalid("routing_key", "Give the integration key of an Events API v2 integration. PagerDuty's have %d characters.",
			routingKeyLength)
	}
	return pagerDuty{poster: p, routingKey: key}, nil
}

// Send goes on past an incident that fails, so that it harms only itself. PagerDuty merges what a retry repeats, by its key.
func (p pagerDuty) Send(ctx context.Context, id string, notice *alert.Notice) error {
	incidents := p.eventsByIncident(notice)
	errs := make([]error, len(incidents))
	var requests errgroup.Group
	requests.SetLimit(pagerDutyRequests)
	for i, events := range incidents {
		requests.Go(func() error {
			for j := 0; j < len(events) && errs[i] == nil; j++ {
				eventID := id
				if id != "" {
					eventID = fmt.Sprintf("%s-%d-%d", id, i, j) // or a proxy might take the second event for a repeat of the first
				}
				errs[i] = p.post(ctx, eventID, events[j])
			}
			return errs[i]
		})
	}
	err := requests.Wait()
	if i := slices.IndexFunc(errs, Retriable); i >= 0 {
		return errs[i]
	}
	return err
}

// eventsByIncident keeps the events of each incident in order. A test resolves itself. An event is left for a person to resolve,
// since an incident that closes at once may page nobody.
func (p pagerDuty) eventsByIncident(notice *alert.Notice) (incidents [][]pagerDutyEvent) {
	places := map[string]int{}
	for _, item := range notice.Items {
		i, seen := places[item.Key]
		if !seen {
			i = len(incidents)
			places[item.Key] = i
			incidents = append(incidents, nil)
		}
		if item.State != alert.StateResolved {
			incidents[i] = append(incidents[i], p.trigger(notice, item))
		}
		if item.State == alert.StateResolved || item.State == alert.StateTest {
			incidents[i] = append(incidents[i], pagerDutyEvent{RoutingKey: p.routingKey, Action: "resolve", DedupKey: dedupKey(item)})
		}
	}
	return incidents
}

func (p pagerDuty) trigger(notice *alert.Notice, item alert.Item) pagerDutyEvent {
	event := pagerDutyEvent{
		RoutingKey: p.routingKey, Action: "trigger", DedupKey: dedupKey(item), Client: "Tidemark", ClientURL: webURL(item.URL),
		Payload: pagerDutyPayload{
			Summary:   oneLine(summary(notice, item), maxSummary),
			Source:    oneLine(notice.Cluster, maxName),
			Severity:  severity(item.State),
			Timestamp: cmp.Or(item.Since, notice.Time).UTC().Truncate(time.Millisecond),
			Component: oneLine(item.Group, maxName),
			Group:     oneLine(item.Team, maxName),
			Class:     oneLine(notice.Rule, maxName),
			Details: pagerDutyDetails{
				Text: oneLine(item.Text, maxText), Team: oneLine(item.Team, maxName), Runbook: webURL(item.Runbook),
			},
		},
	}
	for _, l := range links(item) {
		event.Links = append(event.Links, pagerDutyLink{Href: l.url, Text: l.label})
	}
	return event
}

// dedupKey is the item's key, or its hash if it is too long. Cutting it short could merge two incidents.
func dedupKey(item alert.Item) string {
	if len(item.Key) > maxDedupKey {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(item.Key)))
	}
	return item.Key
}
