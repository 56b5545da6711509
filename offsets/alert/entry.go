package alert

import (
	"fmt"
	"strings"

	"tidemark/internal/human"
	"tidemark/offsets/audit"
	"tidemark/offsets/owner"
)

// TellEntry tells of an audit entry, which lists all its groups. Each owner hears of its own.
func (r *Round) TellEntry(rule *Rule, e *audit.Entry) {
	item := Item{State: StateEvent, Text: e.Subject + ". " + e.Detail, URL: r.URL + "audit/" + human.ID(e.ID), Since: e.Time.UTC()}
	if rule.Condition.Kind == Plans && !e.IsEvent() {
		_, ending, _ := strings.Cut(e.Action, ".")
		item.Text, item.URL = fmt.Sprintf("Plan %d (%s): %s. %s", e.Plan, e.Subject, ending, e.Detail), r.URL+"plans/"+human.ID(e.Plan)
	}
	var owners []owner.Owner
	groups := map[owner.Owner][]string{}
	for _, name := range e.Groups {
		o := r.Owners.Of(name)
		if !rule.Condition.Groups.Match(name) || rule.Silent(name, r.Time) || o.Ignore {
			continue
		}
		if groups[o] == nil {
			owners = append(owners, o)
		}
		groups[o] = append(groups[o], name)
	}
	if ofCluster := len(e.Groups) == 0; ofCluster && rule.Condition.Groups.OnlyExcludes() && !r.Time.Before(rule.Silenced) {
		owners = append(owners, owner.Owner{})
	}
	for _, o := range owners {
		item.Group, item.Team, item.Runbook = human.List(groups[o], len(groups[o])), o.Team, o.Runbook
		item.Key = r.key(rule.ID, fmt.Sprint(e.ID, " ", item.Group))
		if to := rule.Route(o); to != 0 {
			r.Tell(to, rule.Name, item)
		}
	}
}
