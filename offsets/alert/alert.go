package alert

import (
	"slices"
	"time"

	"tidemark/offsets/health"
)

// Alert is a rule that holds for one group or for the cluster, or has not been seen to stop holding.
type Alert struct {
	Rule     int64
	Kind     Kind   // of the rule, when it held
	Group    string // empty for the cluster
	Since    time.Time
	Evidence string        // when it last changed
	Firing   bool          // it has held for the hold time
	Status   health.Status // that a rule on statuses last held for
	Topics   []string      // that the group has had while the rule held

	SentTo int64 // the destination that was told of it; 0 if none was
	Sent   Sent
}

// Sent is what a destination was told of an alert. An incident is closed in the words that opened it, whatever has been renamed since.
type Sent struct {
	Rule string `json:"rule"`
	Item Item   `json:"item"`
}

// Change is what a read does to an alert.
type Change int

// The changes.
const (
	None     Change = iota
	Saved           // it has begun or changed
	Resolved        // its problem has ended
	Occurred        // what it warned of has happened
)

// Visibility is how much of a group a read shows to a rule.
type Visibility int

// The visibilities.
const (
	Whole   Visibility = iota
	Partial            // one of the alert's topics is hidden now
	Stale              // the read missed the group
)

// Next takes an alert, which is zero if the rule did not hold, through one read of its group.
// It ends only when its problem is seen to have ended.
func (r *Rule) Next(a *Alert, g *health.Health, visibility Visibility, now time.Time) Change {
	evidence := r.Condition.Evidence(g, visibility == Stale, now)
	switch {
	case a.Since.IsZero() && (evidence == "" || r.Condition.spares(g)):
		return None
	case evidence != "":
		return r.holdFor(a, g, evidence, now)
	case visibility != Whole:
		return None
	case len(g.Positions) == 0 && !g.Running():
		return r.Gone()
	case r.Condition.ended(a, g):
		return Resolved
	}
	return None
}

// NextOfCluster is Next for a rule on the cluster. The problem with its latest read is empty if there was none.
func (r *Rule) NextOfCluster(a *Alert, problem string, now time.Time) Change {
	switch {
	case problem != "":
		return r.hold(a, problem, now, now)
	case a.Since.IsZero():
		return None
	}
	return Resolved
}

// Gone ends the alert of a group whose offsets are gone.
func (r *Rule) Gone() Change {
	if r.Condition.Kind == Expiry {
		return Occurred
	}
	return Resolved
}

func (r *Rule) holdFor(a *Alert, g *health.Health, evidence string, now time.Time) Change {
	status, topics, began := a.Status, len(a.Topics), now
	// A group that has stopped, or cannot be read, keeps the problem that it was last seen with.
	if r.Condition.Kind == Status && (g.Status.NeedsAttention() || !a.Status.NeedsAttention()) {
		a.Status = g.Status
	}
	if a.Status == health.Down { // the wait for that status is part of the hold time
		began = now.Add(-g.DownFor())
	}
	for _, topic := range g.Topics {
		if !slices.Contains(a.Topics, topic) {
			a.Topics = append(slices.Clip(a.Topics), topic)
		}
	}
	a.Group = g.Name
	if change := r.hold(a, evidence, began, now); a.Status == status && len(a.Topics) == topics {
		return change
	}
	return Saved
}

func (r *Rule) hold(a *Alert, evidence string, began, now time.Time) Change {
	since, firing := a.Since, a.Firing
	if a.Since.IsZero() || a.Since.After(now) { // or the clock has been set back
		a.Rule, a.Kind, a.Since = r.ID, r.Condition.Kind, began
	}
	a.Evidence, a.Firing = evidence, a.Firing || now.Sub(a.Since) >= duration(r.Condition.Hold)
	if a.Since.Equal(since) && a.Firing == firing {
		return None
	}
	return Saved
}
