// Package notify sends notices to destinations. Each kind of destination has a file, and a line in kinds.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
)

// timeout bounds one HTTP request, or one conversation with a mail server.
const timeout = 10 * time.Second

const maxURL = 8192

// Sender sends notices to one destination. It is safe for concurrent use.
type Sender interface {
	// Send makes one attempt. id is the same on each attempt at a notice, and empty for a test.
	// The error is a sentence for users, and holds no secret.
	Send(ctx context.Context, id string, notice *alert.Notice) error
}

var kinds = map[alert.Medium]struct {
	build  func(alert.Endpoint) (Sender, error)
	fields []string // that it takes besides the URL
}{
	alert.Webhook:      {newWebhook, []string{"headers"}},
	alert.Slack:        {newSlack, []string{"headers"}},
	alert.Teams:        {newTeams, []string{"headers"}},
	alert.PagerDuty:    {newPagerDuty, []string{"headers", "routing_key"}},
	alert.Alertmanager: {newAlertmanager, []string{"headers"}},
	alert.Email:        {newEmail, []string{"from", "to"}},
}

// New checks an endpoint, without using the network. An error names the field at fault, and repeats no secret.
func New(to alert.Endpoint) (Sender, error) {
	kind, known := kinds[to.Kind]
	if !known {
		var names []string
		for _, medium := range alert.Media() {
			names = append(names, string(medium))
		}
		return nil, invalid("kind", "The kind of a destination is one of %s.", strings.Join(names, ", "))
	}
	for _, field := range []struct {
		name  string
		isSet bool
	}{{"headers", len(to.Headers) > 0}, {"routing_key", to.RoutingKey != ""}, {"from", to.From != ""}, {"to", len(to.To) > 0}} {
		if field.isSet && !slices.Contains(kind.fields, field.name) {
			return nil, invalid(field.name, "A destination of kind %s takes no %q.", to.Kind, field.name)
		}
	}
	if len(to.URL) > maxURL {
		return nil, invalid("url", "The URL is longer than %s bytes.", human.Number(maxURL))
	}
	sender, err := kind.build(to)
	if err != nil {
		return nil, err
	}
	return sender, nil
}

// Host returns the host of an endpoint, with its port if it names one. It is the only part that may be shown.
func Host(to alert.Endpoint) string {
	if to.Kind == alert.PagerDuty {
		to.URL = cmp.Or(to.URL, pagerDutyURL)
	}
	address, err := url.Parse(to.URL)
	if err != nil {
		return ""
	}
	return address.Host
}

// Retriable reports whether a later attempt may succeed where Send has failed with err.
func Retriable(err error) bool {
	failed, ok := errors.AsType[*sendError](err)
	return ok && failed.retriable
}

// sendError wraps no cause, since that may hold a secret.
type sendError struct {
	message   string
	retriable bool
}

func (e *sendError) Error() string { return e.message }

func failure(retriable bool, format string, args ...any) error {
	return &sendError{message: fmt.Sprintf(format, args...), retriable: retriable}
}

// unreachable words a failure of the network. It leaves out what the error quotes of a garbled answer, which may echo the request.
func unreachable(err error) error {
	cause, _, _ := strings.Cut(err.Error(), ` "`)
	return failure(true, "The destination cannot be reached: %s.", strings.TrimSuffix(cause, ":"))
}

func invalid(field, format string, args ...any) error {
	return usererr.InField(field, usererr.Invalid.Errorf(format, args...))
}
