// Package alert holds the rules by which alerts fire and resolve. Like package offsets, it uses no network, database or clock.
package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/health"
)

// Kind is what a rule watches.
type Kind string

// The kinds of rule.
const (
	Status Kind = "status"
	Lag    Kind = "lag"
	Behind Kind = "behind" // lag in time
	Expiry Kind = "expiry"
	Events Kind = "events" // moves made outside Tidemark; each is told once, and never resolves
)

// Condition is what makes a rule fire.
type Condition struct {
	Kind     Kind            `json:"kind" enum:"status,lag,behind,expiry,events"`
	Groups   access.Patterns `json:"groups,omitempty" doc:"Names, in which * is any text. All groups, if none is given."`
	Statuses []health.Status `json:"statuses,omitempty" doc:"For status."`
	Lag      int64           `json:"lag,omitempty" doc:"For lag: the most offsets that are fine."`
	Seconds  int64           `json:"seconds,omitempty" doc:"For behind: the most that is fine. For expiry: how long before it to fire."`
	Hold     int64           `json:"hold_seconds,omitempty" doc:"How long it must hold before it fires."`
}

func duration(seconds int64) time.Duration { return time.Duration(seconds) * time.Second }

// Check refuses a condition that could never fire, or always would.
func (c *Condition) Check() error {
	invalid := func(field, message string) error {
		return usererr.InField(field, usererr.Invalid.Errorf("%s", message))
	}
	const year = 365 * 24 * 3600
	switch {
	case !slices.Contains([]Kind{Status, Lag, Behind, Expiry, Events}, c.Kind):
		return invalid("kind", "Choose what to watch.")
	case c.Kind == Status && (len(c.Statuses) == 0 || slices.ContainsFunc(c.Statuses, func(s health.Status) bool { return s.Rank() < 0 })):
		return invalid("statuses", "Choose one or more statuses.")
	case c.Kind == Lag && c.Lag < 0:
		return invalid("lag", "A lag cannot be negative.")
	case (c.Kind == Behind || c.Kind == Expiry) && (c.Seconds <= 0 || c.Seconds > year):
		return invalid(string(c.Kind), "Give a length of time, up to a year.")
	case c.Hold < 0 || c.Hold > year:
		return invalid("hold", "Give a hold time of up to a year.")
	}
	return usererr.InField("groups", c.Groups.Check())
}

func (c *Condition) String() string {
	groups := cmp.Or(c.Groups.String(), "any group")
	hold := ""
	if c.Hold > 0 {
		hold = " for " + human.Duration(duration(c.Hold))
	}
	switch c.Kind {
	case Status:
		return groups + " is " + strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Statuses), "[]"), " ", " or ") + hold
	case Lag:
		return groups + " lags by more than " + human.Number(c.Lag) + hold
	case Behind:
		return groups + " is more than " + human.Duration(duration(c.Seconds)) + " behind" + hold
	case Expiry:
		return "the offsets of " + groups + " expire within " + human.Duration(duration(c.Seconds)) + hold
	default:
		return groups + " is changed outside Tidemark"
	}
}

// Evidence says why the condition holds for a group, or is empty. Figures that are stale are evidence only of an unknown status.
func (c *Condition) Evidence(g *health.Health, stale bool, now time.Time) string {
	switch {
	case c.Kind == Status && slices.Contains(c.Statuses, g.Status):
		return "It is " + string(g.Status) + ". " + g.Reason
	case stale:
	case c.Kind == Lag && g.Lag.Value > c.Lag:
		return "Its lag is " + human.Number(g.Lag.Value) + "."
	case c.Kind == Behind && g.Age.Value > duration(c.Seconds):
		return "Its oldest unread record is " + human.Duration(g.Age.Value) + " old."
	case c.Kind == Expiry && !g.Expires.IsZero() && g.Expires.Sub(now) < duration(c.Seconds):
		return "Its offsets may expire from " + human.Time(g.Expires) + " on."
	}
	return ""
}

// ended reports whether a group, for which the condition does not hold, is seen to be rid of an alert's problem.
func (c *Condition) ended(a *Alert, g *health.Health) bool {
	switch c.Kind {
	case Status:
		return g.Recovered(a.Status, a.Since)
	case Lag:
		return g.Unknown == 0
	case Behind:
		return g.Unknown == 0 && (g.Age.Known || len(g.Positions) == 0)
	default:
		return g.Running() || !g.Expires.IsZero()
	}
}
