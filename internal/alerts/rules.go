package alerts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
)

// manages reports whether a rule is the actor's own, or the actor is an operator without limits.
func (s Service) manages(rule *alert.Rule) bool {
	own := rule.Account == s.caller.Actor.AccountID && !s.caller.Actor.Limited()
	return own || s.caller.Rights.Everywhere(access.Operator)
}

// rules lists those that the actor manages, and those of the settings file, which watch every team's groups.
func (s Service) rules(ctx context.Context) ([]*alert.Rule, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	rules, err := s.cluster.Store.Rules(ctx, s.cluster.Name)
	for _, rule := range rules {
		maps.DeleteFunc(rule.Silences, func(group string, _ time.Time) bool { return !s.caller.Rights.OnGroup(access.Viewer, group) })
	}
	return slices.DeleteFunc(rules, func(r *alert.Rule) bool { return !r.Declared && !s.manages(r) }), err
}

func (s Service) rule(ctx context.Context, id int64) (*alert.Rule, error) {
	rules, err := s.rules(ctx)
	if rule := alert.FindRule(rules, id); rule != nil || err != nil {
		return rule, err
	}
	return nil, usererr.NotFound.Errorf("There is no alert rule %d.", id)
}

// editableRule returns a rule that the actor may change.
func (s Service) editableRule(ctx context.Context, id int64) (*alert.Rule, error) {
	rule, err := s.rule(ctx, id)
	if err == nil && rule.Declared {
		return nil, usererr.Conflict.Errorf("Rule %d is in the settings file. Change it there.", id)
	}
	return rule, err
}

// SaveRule replaces a rule or, if it has no id, adds it and fills that in. Adding the same rule twice makes one.
// A rule watches the groups that its maker may see at the time. Whoever edits one that is idle becomes its maker.
func (s Service) SaveRule(ctx context.Context, rule *alert.Rule) error {
	if err := cmp.Or(s.caller.Need(access.Operator), rule.Prepare(rule.Destination != 0)); err != nil {
		return err
	}
	if s.caller.Actor.Limited() && !s.caller.Rights.Everywhere(access.Operator) {
		return usererr.Forbidden.Errorf("A rule sees all that its maker's account may, so a token needs every group and topic for this.")
	}
	action := "alert.created"
	rule.Account = s.caller.Actor.AccountID
	if rule.ID != 0 {
		stored, err := s.editableRule(ctx, rule.ID)
		if err != nil {
			return err
		}
		idle, err := s.idle(ctx, stored)
		if err != nil {
			return err
		}
		if !idle {
			rule.Account = stored.Account
		}
		action, rule.Silenced, rule.Silences = "alert.changed", stored.Silenced, stored.Silences
	}
	destinations, err := s.cluster.Store.Destinations(ctx)
	if err != nil {
		return err
	}
	entry := s.caller.AuditEntry(action, rule.Name, rule.Describe(destinations.Find(rule.Destination).Name))
	return s.cluster.Store.SaveRule(ctx, rule, entry)
}

// idle reports whether a rule's maker is no longer an operator.
func (s Service) idle(ctx context.Context, rule *alert.Rule) (bool, error) {
	grants, err := s.cluster.Store.GrantsOf(ctx, rule.Account)
	return !grants.On(s.cluster.Name).Somewhere(access.Operator), err
}

// DeleteRule deletes a rule. The next read withdraws its alerts.
func (s Service) DeleteRule(ctx context.Context, id int64) error {
	rule, err := s.editableRule(ctx, id)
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
	ownGroup := group != "" && s.caller.Rights.OnWholeGroup(access.Operator, group)
	if !s.manages(rule) && !ownGroup {
		return usererr.Forbidden.Errorf("This rule watches more than your groups. You can silence it for a group that you operate in full.")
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
