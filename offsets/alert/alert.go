// Package alert holds the rules by which alerts fire and resolve. Like package offsets, it uses no network, database or clock.
package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/offsets"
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
		return offsets.InField(field, offsets.Invalid.Errorf("%s", message))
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
	return offsets.InField("groups", c.Groups.Check())
}

func (c *Condition) String() string {
	groups := cmp.Or(c.Groups.String(), "any group")
	hold := ""
	if c.Hold > 0 {
		hold = " for " + offsets.Roughly(duration(c.Hold))
	}
	switch c.Kind {
	case Status:
		return groups + " is " + strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Statuses), "[]"), " ", " or ") + hold
	case Lag:
		return groups + " lags by more than " + offsets.Number(c.Lag) + hold
	case Behind:
		return groups + " is more than " + offsets.Roughly(duration(c.Seconds)) + " behind" + hold
	case Expiry:
		return "the offsets of " + groups + " expire within " + offsets.Roughly(duration(c.Seconds)) + hold
	default:
		return groups + " is changed outside Tidemark"
	}
}

// judge returns the evidence if the condition holds. It is unknown if the group's figures cannot tell.
func (c *Condition) judge(g *health.Health, stale bool, now time.Time) (evidence offsets.Maybe[string]) {
	when := func(holds, known bool, words func() string) offsets.Maybe[string] {
		if holds && !stale {
			return offsets.Some(words())
		}
		return offsets.Maybe[string]{Known: known && !stale}
	}
	switch c.Kind {
	case Status:
		if slices.Contains(c.Statuses, g.Status) {
			return offsets.Some("It is " + string(g.Status) + ". " + g.Reason)
		}
		return offsets.Maybe[string]{Known: g.Status != health.Unknown || len(g.Positions) == 0 && !stale}
	case Lag:
		return when(g.Lag.Value > c.Lag, g.Unknown == 0, func() string { return "Its lag is " + offsets.Number(g.Lag.Value) + "." })
	case Behind:
		return when(g.Age.Value > duration(c.Seconds), g.Age.Known || len(g.Positions) == 0, func() string {
			return "Its oldest unread record is " + offsets.Roughly(g.Age.Value) + " old."
		})
	default:
		return when(!g.Expires.IsZero() && g.Expires.Sub(now) < duration(c.Seconds), true, func() string {
			return "Its offsets may expire from " + offsets.Stamp(g.Expires) + " on."
		})
	}
}

// Rule is a condition with somewhere to send it.
type Rule struct {
	ID          int64
	Name        string
	Condition   Condition
	Destination int64
	Owner       int64     // the account whose rights say which groups it may see
	Silenced    time.Time // until then
	LastEntry   int64     // of the audit log, that has been looked at
}

// Alert is a rule that holds for one group.
type Alert struct {
	Rule     int64
	Group    string
	Since    time.Time
	Evidence string
	Firing   bool      // it has held for the hold time
	Told     bool      // and that has been sent
	Silenced time.Time // until then
}

// Change is what a read does to an alert.
type Change int

// The changes.
const (
	None     Change = iota
	Saved           // it has changed, with nothing to tell
	Fired           // it has changed, and is to be told
	Dropped         // it has ended, untold
	Resolved        // it has ended, and that is to be told
)

// Next takes an alert, which is zero if the rule did not hold, through one read. The group is nil if it is gone.
// While the group's figures cannot tell, the alert stays as it is.
func (r *Rule) Next(a *Alert, g *health.Health, stale bool, now time.Time) Change {
	evidence := offsets.Some("")
	if g != nil {
		evidence = r.Condition.judge(g, stale, now)
	}
	switch {
	case !evidence.Known, evidence.Value == "" && a.Since.IsZero():
		return None
	case evidence.Value == "" && a.Told:
		return Resolved
	case evidence.Value == "":
		return Dropped
	}
	was := *a
	if a.Since.IsZero() {
		a.Rule, a.Group, a.Since = r.ID, g.Name, now
	}
	a.Firing = a.Firing || now.Sub(a.Since) >= duration(r.Condition.Hold)
	a.Told = a.Told || a.Firing && now.After(r.Silenced) && now.After(a.Silenced)
	if *a == was {
		return None
	}
	if a.Evidence = evidence.Value; a.Told && !was.Told {
		return Fired
	}
	return Saved
}

// Notice is one message to a destination, and the body that a generic webhook gets.
type Notice struct {
	Cluster string    `json:"cluster"`
	Rule    string    `json:"rule"`
	Time    time.Time `json:"time"`
	Items   []Item    `json:"alerts"`
	More    int       `json:"more"` // items that were left out
}

// Item is one thing that a notice tells.
type Item struct {
	State string `json:"state"` // "firing", "resolved", "event" or "test"
	Group string `json:"group"`
	Text  string `json:"text"`
	URL   string `json:"url"`
}

const mostItems = 50

// Add adds an item, or counts it if the notice is full.
func (n *Notice) Add(item Item) {
	if len(n.Items) == mostItems {
		n.More++
	} else {
		n.Items = append(n.Items, item)
	}
}

// Chat words the notice for Slack and its likes. No name in it can become a link or call anybody.
func (n *Notice) Chat() string {
	inert := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(", "\n", " ")
	lines := []string{inert.Replace(fmt.Sprintf("Tidemark, cluster %s: %s", n.Cluster, n.Rule))}
	for _, item := range n.Items {
		lines = append(lines, inert.Replace(strings.Join(strings.Fields(fmt.Sprintf("[%s] %s %s", item.State, item.Group, item.Text)), " "))+" <"+item.URL+"|Open>")
	}
	if n.More > 0 {
		lines = append(lines, "and "+offsets.Number(n.More)+" more")
	}
	return strings.Join(lines, "\n")
}

// Destination is where notices go.
type Destination struct {
	ID      int64
	Name    string
	Slack   bool
	URL     string // a secret
	Problem string // with the last notice, if it failed
}
