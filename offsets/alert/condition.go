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
	Status    Kind = "status"
	Lag       Kind = "lag"
	Behind    Kind = "behind"    // lag in time
	Retention Kind = "retention" // it is about to delete unread records
	Expiry    Kind = "expiry"
	Cluster   Kind = "cluster" // it cannot be read
	Events    Kind = "events"  // moves made outside Tidemark
	Plans     Kind = "plans"   // that failed, or were overwritten
)

// Kinds lists the kinds of rule.
func Kinds() []Kind { return []Kind{Status, Lag, Behind, Retention, Expiry, Cluster, Events, Plans} }

// Audited reports whether the kind watches the audit log. Each entry is told once, and never resolves.
func (k Kind) Audited() bool { return k == Events || k == Plans }

// Timed reports whether the kind's limit is a length of time.
func (k Kind) Timed() bool { return k == Behind || k == Retention || k == Expiry }

// DefaultHold is the hold time that the page, the command and the settings file suggest.
// With Kafka's default session timeout, it lets a consumer that is killed page within three minutes.
const DefaultHold = time.Minute

// Condition is what makes a rule fire.
type Condition struct {
	Kind     Kind            `json:"kind" enum:"status,lag,behind,retention,expiry,cluster,events,plans"`
	Groups   access.Patterns `json:"groups,omitempty" doc:"Names, in which * is any text. One that starts with ! excludes. All groups, if none is given."`
	Statuses []health.Status `json:"statuses,omitempty" doc:"For status. Those that need attention, if none is given."`
	Lag      int64           `json:"lag,omitempty" doc:"For lag: the most offsets that are fine."`
	Seconds  int64           `json:"seconds,omitempty" doc:"For behind: the most that is fine. For retention and expiry: how long before it to fire."`
	Hold     int64           `json:"hold_seconds,omitempty" doc:"How long it must hold before it fires."`
}

func duration(seconds int64) time.Duration { return time.Duration(seconds) * time.Second }

// Normal returns the condition with its defaults, its statuses in order, and nothing that its kind does not use.
func (c *Condition) Normal() Condition {
	n := Condition{Kind: c.Kind, Groups: c.Groups}
	switch {
	case c.Kind == Status && len(c.Statuses) == 0:
		n.Statuses = slices.DeleteFunc(health.Statuses(), func(s health.Status) bool { return !s.NeedsAttention() })
	case c.Kind == Status:
		n.Statuses = slices.DeleteFunc(health.Statuses(), func(s health.Status) bool { return !slices.Contains(c.Statuses, s) })
	case c.Kind == Lag:
		n.Lag = c.Lag
	case c.Kind.Timed():
		n.Seconds = c.Seconds
	}
	if !c.Kind.Audited() {
		n.Hold = c.Hold
	}
	return n
}

// Same reports whether two conditions fire for the same things.
func (c *Condition) Same(other *Condition) bool {
	a, b := c.Normal(), other.Normal()
	return a.Kind == b.Kind && a.Lag == b.Lag && a.Seconds == b.Seconds && a.Hold == b.Hold && slices.Equal(a.Statuses, b.Statuses) &&
		slices.Equal(slices.Sorted(slices.Values(a.Groups)), slices.Sorted(slices.Values(b.Groups)))
}

func invalid(field, format string, args ...any) error {
	return usererr.InField(field, usererr.Invalid.Errorf(format, args...))
}

// Check refuses a condition that could never fire, or always would.
func (c *Condition) Check() error {
	const year = 365 * 24 * 3600
	unknownStatus := slices.IndexFunc(c.Statuses, func(s health.Status) bool { return s.Rank() < 0 })
	switch {
	case !slices.Contains(Kinds(), c.Kind):
		return invalid("kind", "Choose what to watch: %s.", oneOf(Kinds()))
	case unknownStatus >= 0:
		return invalid("statuses", "%.40q is not a status. Choose %s.", c.Statuses[unknownStatus], oneOf(health.Statuses()))
	case slices.Contains(c.Statuses, health.NoConsumer):
		return invalid("statuses", "A group that is no consumer raises no alert.")
	case c.Kind == Lag && c.Lag < 0:
		return invalid("lag", "A lag cannot be negative.")
	case c.Kind.Timed() && (c.Seconds <= 0 || c.Seconds > year):
		return invalid(string(c.Kind), "Give a length of time, up to a year.")
	case c.Hold < 0 || c.Hold > year:
		return invalid("hold", "Give a hold time of up to a year.")
	case c.Kind == Cluster && len(c.Groups) > 0:
		return invalid("groups", "A rule on the cluster takes no groups.")
	}
	return usererr.InField("groups", c.Groups.Check())
}

func oneOf[T ~string](words []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(words), "[]"), " ", " or ")
}

func (c *Condition) String() string {
	groups, limit := cmp.Or(c.Groups.String(), "any group"), human.Duration(duration(c.Seconds))
	if len(c.Groups) > 0 && c.Groups.OnlyExcludes() {
		groups = "any group (" + groups + ")"
	}
	hold := ""
	if c.Hold > 0 {
		hold = " for " + human.Duration(duration(c.Hold))
	}
	switch c.Kind {
	case Status:
		return groups + " is " + oneOf(c.Statuses) + hold
	case Lag:
		return groups + " lags by more than " + human.Number(c.Lag) + hold
	case Behind:
		return groups + " is more than " + limit + " behind" + hold
	case Retention:
		return groups + " is within " + limit + " of losing unread records" + hold
	case Expiry:
		return "the offsets of " + groups + " expire within " + limit + hold
	case Cluster:
		return "the cluster cannot be read" + hold
	case Plans:
		return "a plan for " + groups + " fails or is overwritten"
	default:
		return groups + " is changed outside Tidemark"
	}
}

// hasStatus reports whether the condition is on a status. A service that is down has stopped, too.
func (c *Condition) hasStatus(status health.Status) bool {
	return slices.Contains(c.Statuses, status) || status == health.Down && slices.Contains(c.Statuses, health.Stopped)
}

// Evidence says why the condition holds for a group, or is empty. Figures that are stale are evidence only of an unknown status.
func (c *Condition) Evidence(g *health.Health, stale bool, now time.Time) string {
	switch {
	case g.NoConsumer():
	case c.Kind == Status && c.hasStatus(g.Status):
		return "It is " + string(g.Status) + ". " + g.Reason
	case stale:
	case c.Kind == Lag && g.Lag.Value > c.Lag:
		if g.Partial() {
			return "Its lag is at least " + human.Number(g.Lag.Value) + "."
		}
		return "Its lag is " + human.Number(g.Lag.Value) + "."
	case c.Kind == Behind && g.Age.Value > duration(c.Seconds):
		return "Its oldest unread record is " + human.Duration(g.Age.Value) + " old."
	case c.Kind == Retention && g.Status == health.LosingData:
		return g.Reason
	case c.Kind == Retention && atRisk(g) && g.Headroom.Value < duration(c.Seconds):
		return "Retention may delete unread records in " + human.Duration(g.Headroom.Value) + ". " + g.Reason
	case c.Kind == Expiry && !g.Expires.IsZero() && g.Expires.Sub(now) < duration(c.Seconds):
		return "Its offsets may expire from " + human.Time(g.Expires) + " on."
	}
	return ""
}

// atRisk reports whether retention may get to a group's unread records first. On a topic with short retention, a group that is
// well has little headroom too, but it has used less than half.
func atRisk(g *health.Health) bool {
	well := g.Running() && !g.Status.NeedsAttention() && g.Age.Value < g.Headroom.Value
	return g.Headroom.Known && !well
}

// spares reports whether the condition passes over a group for being abandoned, which it does unless it names the group in full.
func (c *Condition) spares(g *health.Health) bool {
	isAlarm := c.Kind == Retention || c.Kind == Status && g.Status.NeedsAttention()
	return g.Abandoned && isAlarm && !slices.Contains(c.Groups, g.Name)
}

// ended reports whether a group, for which the condition does not hold, is seen to be rid of an alert's problem.
func (c *Condition) ended(a *Alert, g *health.Health) bool {
	switch c.Kind {
	case Status:
		return g.Recovered(a.Status, a.Since)
	case Lag:
		return !g.Partial()
	case Behind, Retention:
		return !g.Partial() && (g.Age.Known || len(g.Positions) == 0)
	default:
		return g.Running() || !g.Expires.IsZero()
	}
}
