package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/owner"
)

// Rule is a condition with somewhere to send it.
type Rule struct {
	ID          int64
	Name        string
	Condition   Condition
	Destination int64                // 0 for none
	ToOwners    bool                 // a group's alerts go to its owner's destination instead, if it has one
	Account     int64                // whose rights say which groups it may see
	Declared    bool                 // in the settings file
	Revision    int                  // rises with each edit
	Silenced    time.Time            // until then
	LastEntry   int64                // of the audit log, that has been looked at
	Silences    map[string]time.Time // until when it is silenced for single groups
}

// Prepare checks a rule that somebody has written, and fills in its defaults.
func (r *Rule) Prepare(hasDestination bool) error {
	if err := r.Condition.Check(); err != nil {
		return err
	}
	r.Condition = r.Condition.Normal()
	r.Name = cmp.Or(strings.TrimSpace(r.Name), r.DefaultName())
	if r.Condition.Kind == Cluster && !hasDestination {
		return invalid("destination", "A rule on the cluster needs a destination, since a cluster has no owner.")
	}
	if !r.ToOwners && !hasDestination {
		return invalid("destination", "Give the rule a destination, or have it send to each group's owner.")
	}
	r.ToOwners = r.ToOwners && r.Condition.Kind != Cluster
	return usererr.InField("name", parse.CheckText("name", r.Name, 200))
}

// DefaultName is the name of a rule that was given none.
func (r *Rule) DefaultName() string { return fmt.Sprintf("%.200s", r.Condition.String()) }

// Describe words the rule for the audit log, given the name of its destination.
func (r *Rule) Describe(destination string) string {
	return "It fires when " + r.Condition.String() + ", and sends to " + r.Recipients(destination) + "."
}

// Recipients words where the rule sends, given the name of its destination.
func (r *Rule) Recipients(destination string) string {
	switch {
	case !r.ToOwners:
		return destination
	case destination == "":
		return "each group's owner"
	}
	return "each group's owner, or else " + destination
}

// Same reports whether two rules were written alike.
func (r *Rule) Same(other *Rule) bool {
	sameName := r.Name == other.Name || r.Name == r.DefaultName() && other.Name == other.DefaultName()
	return sameName && r.Condition.Same(&other.Condition) && r.Destination == other.Destination && r.ToOwners == other.ToOwners
}

// Silent reports whether nothing about a group is to be sent.
func (r *Rule) Silent(group string, now time.Time) bool {
	return now.Before(r.Silenced) || now.Before(r.Silences[group])
}

// Route returns the destination of the rule's alerts on the groups of an owner, or 0 if they have none.
func (r *Rule) Route(o owner.Owner) int64 {
	if r.ToOwners {
		return cmp.Or(o.Destination, r.Destination)
	}
	return r.Destination
}

// Covers reports whether an alert is one that the rule could still raise. After an edit, it may not be.
func (r *Rule) Covers(a *Alert) bool {
	c := &r.Condition
	return a.Kind == c.Kind && c.Groups.Match(a.Group) && (c.Kind != Status || c.hasStatus(a.Status))
}
