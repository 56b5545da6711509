package alert

import (
	"slices"
	"time"

	"tidemark/offsets/health"
)

// Rule is a condition with somewhere to send it.
type Rule struct {
	ID          int64
	Name        string
	Condition   Condition
	Destination int64
	Owner       int64                // the account whose rights say which groups it may see
	Silenced    time.Time            // until then
	LastEntry   int64                // of the audit log, that has been looked at
	Silences    map[string]time.Time // until when it is silenced for single groups
}

// Silent reports whether nothing about a group is to be sent.
func (r *Rule) Silent(group string, now time.Time) bool {
	return now.Before(r.Silenced) || now.Before(r.Silences[group])
}

// Alert is a rule that holds for one group, or has not been seen to stop holding.
type Alert struct {
	Rule     int64
	Group    string
	Since    time.Time
	Evidence string        // when it last changed
	Firing   bool          // it has held for the hold time
	Notified bool          // and that has been sent
	Status   health.Status // that a rule on statuses last held for
	Topics   []string      // that the group has had while the rule held
}

// Change is what a read does to an alert.
type Change int

// The changes.
const (
	None     Change = iota
	Saved           // it has changed, with nothing to tell
	Fired           // it has changed, and is to be told
	Dropped         // it has ended, untold
	Resolved        // its problem has ended, and that is to be told
	Occurred        // what it warned of has happened, and that is to be told
)

// Visibility is how much of a group a read shows to a rule.
type Visibility int

// The sights.
const (
	Whole   Visibility = iota
	Partial            // one of the alert's topics is hidden now
	Stale              // the read missed the group
)

// Next takes an alert, which is zero if the rule did not hold, through one read of its group.
// It ends only when its problem is seen to have ended.
func (r *Rule) Next(a *Alert, g *health.Health, visibility Visibility, now time.Time) Change {
	if evidence := r.Condition.Evidence(g, visibility == Stale, now); evidence != "" {
		return r.hold(a, g, evidence, now)
	}
	switch {
	case a.Since.IsZero() || visibility != Whole:
		return None
	case len(g.Positions) == 0 && !g.Running():
		return r.Gone(a)
	case r.Condition.ended(a, g) && a.Notified:
		return Resolved
	case r.Condition.ended(a, g):
		return Dropped
	}
	return None
}

// Gone ends the alert of a group whose offsets are gone.
func (r *Rule) Gone(a *Alert) Change {
	switch {
	case !a.Notified:
		return Dropped
	case r.Condition.Kind == Expiry:
		return Occurred
	}
	return Resolved
}

func (r *Rule) hold(a *Alert, g *health.Health, evidence string, now time.Time) Change {
	was := *a
	if a.Since.IsZero() || a.Since.After(now) { // or the clock has been set back
		a.Rule, a.Group, a.Since = r.ID, g.Name, now
	}
	a.Firing = a.Firing || now.Sub(a.Since) >= duration(r.Condition.Hold)
	a.Notified = a.Notified || a.Firing && !r.Silent(g.Name, now)
	// A group that has stopped, or cannot be read, keeps the problem that it was last seen with.
	if r.Condition.Kind == Status && (g.Status.NeedsAttention() || !a.Status.NeedsAttention()) {
		a.Status = g.Status
	}
	for _, topic := range g.Topics {
		if !slices.Contains(a.Topics, topic) {
			a.Topics = append(slices.Clip(a.Topics), topic)
		}
	}
	unchanged := a.Since.Equal(was.Since) && a.Firing == was.Firing && a.Status == was.Status && len(a.Topics) == len(was.Topics)
	switch {
	case a.Notified && !was.Notified:
		a.Evidence = evidence
		return Fired
	case unchanged:
		return None
	}
	a.Evidence = evidence
	return Saved
}
