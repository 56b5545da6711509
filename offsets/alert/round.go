package alert

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"tidemark/offsets/owner"
)

// Round is what one read does to the alerts of one rule, with the notices that tell of it. They are stored together.
type Round struct {
	Cluster      string
	URL          string // of the cluster's pages
	GroupURL     func(group string) string
	Time         time.Time
	Destinations Destinations
	Owners       owner.Directory

	Saved     []Alert
	Ended     []Alert
	LastEntry int64 // of the audit log, that the rule has looked at
	Letters   []Letter
}

// Letter is a notice with where it goes.
type Letter struct {
	To     int64
	Notice *Notice
}

// Empty reports whether the round has changed no alert, and tells nothing.
func (r *Round) Empty() bool { return len(r.Saved)+len(r.Ended)+len(r.Letters) == 0 }

// Tell adds an item to the notice for a destination. A system of incidents must get every item, so it gets more notices.
func (r *Round) Tell(to int64, rule string, item Item) {
	for _, letter := range slices.Backward(r.Letters) {
		if letter.To == to && letter.Notice.Rule == rule {
			if letter.Notice.full() && r.Destinations.hasIncidents(to) {
				break
			}
			letter.Notice.Add(item)
			return
		}
	}
	r.Letters = append(r.Letters, Letter{to, &Notice{Cluster: r.Cluster, Rule: rule, Time: r.Time, Items: []Item{item}}})
}

// Apply takes in what a read has done to an alert. State says how its subject is doing now.
func (r *Round) Apply(rule *Rule, a Alert, change Change, state string) {
	switch change {
	case Resolved:
		r.end(a, StateResolved, state)
	case Occurred:
		ending := StateEvent
		if r.Destinations.hasIncidents(a.SentTo) { // an incident has no other way to end
			ending = StateResolved
		}
		r.end(a, ending, "Its offsets are gone.")
	default:
		sent := a.Firing && r.send(rule, &a)
		if sent || change == Saved {
			r.Saved = append(r.Saved, a)
		}
	}
}

// send tells an alert to its destination, unless that has been done or it is silenced. It reports whether it did.
func (r *Round) send(rule *Rule, a *Alert) bool {
	item := Item{State: StateFiring, Key: r.key(a.Rule, a.Group), Group: a.Group, Text: a.Evidence, URL: r.link(a), Since: a.Since.UTC()}
	to := rule.Destination
	if a.Kind != Cluster {
		o := r.Owners.Of(a.Group)
		to, item.Team, item.Runbook = rule.Route(o), o.Team, o.Runbook
	}
	if to == 0 || to == a.SentTo || rule.Silent(a.Group, r.Time) {
		return false
	}
	r.closeIncident(a, "It goes to another destination now.")
	a.SentTo, a.Sent = to, Sent{Rule: rule.Name, Item: item}
	r.Tell(to, rule.Name, item)
	return true
}

func (r *Round) link(a *Alert) string {
	if a.Kind == Cluster {
		return r.URL
	}
	return r.GroupURL(a.Group)
}

// key names an alert among those of every Tidemark that may send to the same place. It is short, whatever the group's name.
func (r *Round) key(rule int64, subject string) string {
	return fmt.Sprintf("tidemark-%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q", r.URL, r.Cluster, rule, subject)))
}

func (r *Round) end(a Alert, state State, text string) {
	r.Ended = append(r.Ended, a)
	r.follow(&a, state, text)
}

// follow tells more of an alert to whoever was told that it fired.
func (r *Round) follow(a *Alert, state State, text string) {
	if a.SentTo != 0 {
		item := a.Sent.Item
		item.State, item.Text, item.URL = state, text, r.link(a)
		r.Tell(a.SentTo, a.Sent.Rule, item)
	}
}

// Withdraw ends an alert that is no longer watched for. Its problem may well remain, so only an open incident is told, to close it.
func (r *Round) Withdraw(a Alert, why string) {
	r.Ended = append(r.Ended, a)
	r.closeIncident(&a, why)
}

func (r *Round) closeIncident(a *Alert, why string) {
	if r.Destinations.hasIncidents(a.SentTo) {
		r.follow(a, StateResolved, "Withdrawn, and not seen to end. "+why)
	}
}

// Repeat tells an alert again, to a destination that may have forgotten it.
func (r *Round) Repeat(a *Alert) { r.follow(a, StateFiring, a.Sent.Item.Text) }
