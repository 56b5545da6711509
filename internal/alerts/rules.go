package alerts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
)

// Overview lists the actor's rules or, for an operator without limits, everybody's, and where those hold.
func (s Service) Overview(ctx context.Context) (a alert.Overview, err error) {
	if a.Rules, err = s.rules(ctx); err != nil {
		return a, err
	}
	a.Idle = map[int64]bool{}
	for _, rule := range a.Rules {
		grants, err := s.cluster.Store.GrantsOf(ctx, rule.Owner)
		if err != nil {
			return a, err
		}
		a.Idle[rule.ID] = !grants.On(s.cluster.Name).Somewhere(access.Operator)
	}
	if a.Destinations, err = s.cluster.Store.Destinations(ctx); err != nil {
		return a, err
	}
	for i := range a.Destinations {
		a.Destinations[i].URL = ""
		if !s.caller.Actor.Grants.IsAdmin() && a.Destinations[i].Problem != "" {
			a.Destinations[i].Problem = "The last notice failed."
		}
	}
	a.Alerts, err = s.cluster.Store.Alerts(ctx, s.cluster.Name)
	a.Alerts = slices.DeleteFunc(a.Alerts, func(held alert.Alert) bool {
		return a.Rule(held.Rule) == nil || !s.caller.Rights.OnGroup(access.Viewer, held.Group)
	})
	view := s.groups().View()
	for i := range a.Alerts {
		held := &a.Alerts[i]
		held.Evidence = evidenceNow(a.Rule(held.Rule), view.Group(held.Group))
	}
	return a, err
}

// evidenceNow says why an alert stands, by the latest read of its group, which is nil if that does not show it.
func evidenceNow(rule *alert.Rule, g *overview.Group) string {
	const unresolved = "It has not been seen to end. "
	if g == nil {
		return unresolved + "The latest read does not show the group."
	}
	return cmp.Or(rule.Condition.Evidence(&g.Health, g.Missed != nil, time.Now()), unresolved+"It is "+string(g.Status)+" now. "+g.Reason)
}

func (s Service) rules(ctx context.Context) ([]*alert.Rule, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	rules, err := s.cluster.Store.Rules(ctx, s.cluster.Name)
	for _, rule := range rules {
		maps.DeleteFunc(rule.Silences, func(group string, _ time.Time) bool { return !s.caller.Rights.OnGroup(access.Viewer, group) })
	}
	return slices.DeleteFunc(rules, func(r *alert.Rule) bool {
		return r.Owner != s.caller.Actor.AccountID && !s.caller.Rights.Everywhere(access.Operator)
	}), err
}

func (s Service) rule(ctx context.Context, id int64) (*alert.Rule, error) {
	rules, err := s.rules(ctx)
	if rule := (&alert.Overview{Rules: rules}).Rule(id); rule != nil || err != nil {
		return rule, err
	}
	return nil, usererr.NotFound.Errorf("There is no alert rule %d.", id)
}

// AddRule adds a rule, and fills in its id. It watches only the groups that the actor may see at the time.
func (s Service) AddRule(ctx context.Context, rule *alert.Rule) error {
	rule.Name, rule.Owner = cmp.Or(strings.TrimSpace(rule.Name), fmt.Sprintf("%.200s", rule.Condition.String())), s.caller.Actor.AccountID
	nameErr := usererr.InField("name", parse.CheckText("name", rule.Name, 200))
	if err := cmp.Or(s.caller.Need(access.Operator), rule.Condition.Check(), nameErr); err != nil {
		return err
	}
	return s.cluster.Store.CreateRule(ctx, rule, s.caller.AuditEntry(
		"alert.created", rule.Name, "It fires when "+rule.Condition.String()+".",
	))
}

// DeleteRule deletes a rule. Its alerts end untold.
func (s Service) DeleteRule(ctx context.Context, id int64) error {
	rule, err := s.rule(ctx, id)
	if err != nil {
		return err
	}
	return s.cluster.Store.DeleteRule(ctx, id, s.caller.AuditEntry("alert.deleted", rule.Name, ""))
}

// Silence keeps a rule from sending anything, or anything about one group, for a while. A length of 0 ends that.
func (s Service) Silence(ctx context.Context, id int64, group string, length time.Duration) error {
	rule, err := s.rule(ctx, id)
	if err != nil {
		return err
	}
	if _, silenced := rule.Silences[group]; group != "" && !silenced {
		if err := s.checkWatched(ctx, rule, group); err != nil {
			return usererr.InField("group", err)
		}
	}
	entry := s.caller.AuditEntry("alert.silenced", rule.Name, strings.TrimSpace(group+" for "+human.Duration(length)+"."))
	if length == 0 {
		entry.Action, entry.Detail = "alert.unsilenced", group
	}
	return s.cluster.Store.Silence(ctx, id, group, time.Now().Add(length), entry)
}

// checkWatched refuses a group that a rule could not fire for.
func (s Service) checkWatched(ctx context.Context, rule *alert.Rule, group string) error {
	if !rule.Condition.Groups.Match(group) {
		return usererr.Invalid.Errorf("Rule %d does not watch a group named %s.", rule.ID, group)
	}
	if s.groups().View().Group(group) != nil {
		return nil
	}
	_, err := s.groups().Get(ctx, group)
	return err
}
