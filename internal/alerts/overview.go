package alerts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
)

// Overview lists the rules that the actor may see, and where those hold.
func (s Service) Overview(ctx context.Context) (a alert.Overview, err error) {
	if a.Rules, err = s.rules(ctx); err != nil {
		return a, err
	}
	a.Idle, a.Managed = map[int64]bool{}, map[int64]bool{}
	for _, rule := range a.Rules {
		a.Managed[rule.ID] = s.manages(rule)
		if a.Idle[rule.ID], err = s.idle(ctx, rule); err != nil {
			return a, err
		}
	}
	if a.Destinations, err = s.Destinations(ctx); err != nil {
		return a, err
	}
	a.Alerts, err = s.cluster.Store.Alerts(ctx, s.cluster.Name)
	a.Alerts = slices.DeleteFunc(a.Alerts, func(held alert.Alert) bool {
		rule, visible := a.Rule(held.Rule), held.Kind == alert.Cluster || s.caller.Rights.OnGroup(access.Viewer, held.Group)
		return rule == nil || !rule.Covers(&held) || !visible
	})
	view := s.groups().View()
	// Of a rule that is not theirs, people with limits learn no group that the list would not show them.
	a.Alerts = slices.DeleteFunc(a.Alerts, func(held alert.Alert) bool {
		return !a.Managed[held.Rule] && held.Kind != alert.Cluster && view.Group(held.Group) == nil
	})
	for i := range a.Alerts {
		held := &a.Alerts[i]
		held.Evidence = evidenceNow(a.Rule(held.Rule), view, held.Group)
	}
	return a, err
}

// evidenceNow says why an alert stands, by the latest read.
func evidenceNow(rule *alert.Rule, view *overview.View, group string) string {
	const unresolved = "It has not been seen to end."
	if rule.Condition.Kind == alert.Cluster {
		return cmp.Or(readProblem(view), unresolved)
	}
	g := view.Group(group)
	if g == nil {
		return unresolved + " The latest read does not show the group."
	}
	return cmp.Or(rule.Condition.Evidence(&g.Health, g.Missed != nil, time.Now()), unresolved+" It is "+string(g.Status)+" now. "+g.Reason)
}
