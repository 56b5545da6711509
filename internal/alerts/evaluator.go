package alerts

import (
	"context"
	"net/url"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// Evaluator holds views against a cluster's rules, and stores the alerts that change together with their notices.
type Evaluator struct{ Cluster *backend.Cluster }

// Evaluate holds a view against each rule, as the rule's owner sees it.
func (e Evaluator) Evaluate(ctx context.Context, view *overview.View) error {
	if !view.Settled() {
		return nil
	}
	rules, err := e.Cluster.Store.Rules(ctx, e.Cluster.Name)
	if err != nil || len(rules) == 0 {
		return err
	}
	alerts, err := e.Cluster.Store.Alerts(ctx, e.Cluster.Name)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		if err := e.evaluateRule(ctx, view, rule, alerts); err != nil {
			return err
		}
	}
	return nil
}

func (e Evaluator) evaluateRule(ctx context.Context, view *overview.View, rule *alert.Rule, alerts []alert.Alert) error {
	grants, err := e.Cluster.Store.GrantsOf(ctx, rule.Owner)
	if err != nil {
		return err
	}
	owner := New(e.Cluster, access.Actor{Grants: grants}.On(e.Cluster.Name))
	update := &store.RuleUpdate{LastEntry: rule.LastEntry, Notice: alert.Notice{Cluster: e.Cluster.Name, Rule: rule.Name, Time: time.Now()}}
	switch {
	case !owner.caller.Rights.Somewhere(access.Operator): // the page of alerts shows the rule as idle
		return nil
	case rule.Condition.Kind == alert.Events:
		err = owner.evaluateEvents(ctx, rule, update)
	default:
		owner.evaluateGroups(view, rule, alerts, update)
	}
	changed := len(update.Saved)+len(update.Ended) > 0 || update.LastEntry != rule.LastEntry
	if err != nil || !changed {
		return err
	}
	return e.Cluster.Store.SaveRuleUpdate(ctx, rule, update)
}

// evaluateGroups takes a rule's alerts through a view of the whole cluster, of which the rule sees what the caller may.
func (s Service) evaluateGroups(whole *overview.View, rule *alert.Rule, alerts []alert.Alert, update *store.RuleUpdate) {
	held := map[string]alert.Alert{}
	for _, a := range alerts {
		if a.Rule == rule.ID {
			held[a.Group] = a
		}
	}
	for _, g := range whole.Within(s.caller.Rights).Groups {
		a := held[g.Name]
		delete(held, g.Name)
		if !rule.Condition.Groups.Match(g.Name) {
			continue
		}
		change := rule.Next(&a, &g.Health, s.visibilityOf(whole, g, &a), update.Notice.Time)
		if change != alert.None && offsets.CheckGroupName(g.Name) == nil {
			s.noteChange(update, a, change, g.Reason)
		}
	}
	for _, a := range held {
		listed := len(whole.Gaps) == 0 && whole.Err == nil
		if listed && whole.Group(a.Group) == nil && s.caller.Rights.OnGroup(access.Viewer, a.Group) {
			s.noteChange(update, a, rule.Gone(&a), "The group is gone.")
		}
	}
}

func (s Service) visibilityOf(whole *overview.View, g *overview.Group, a *alert.Alert) alert.Visibility {
	hidden := func(name string) bool {
		topic := whole.Topics[name]
		return topic != nil && (topic.Err != nil || !s.caller.Rights.On(access.Viewer, g.Name, name))
	}
	switch {
	case g.Missed != nil || g.Err != nil:
		return alert.Stale
	case slices.ContainsFunc(a.Topics, hidden):
		return alert.Partial
	}
	return alert.Whole
}

// noteChange adds an alert's change to an update. Now says how its group is doing.
func (s Service) noteChange(update *store.RuleUpdate, a alert.Alert, change alert.Change, now string) {
	if change == alert.Saved || change == alert.Fired {
		update.Saved = append(update.Saved, a)
	} else {
		update.Ended = append(update.Ended, a.Group)
	}
	link := s.cluster.URL + "group?name=" + url.QueryEscape(a.Group)
	switch change { //nolint:exhaustive // The rest are not told.
	case alert.Fired:
		update.Notice.Add(alert.Item{State: "firing", Group: a.Group, Text: a.Evidence, URL: link})
	case alert.Resolved:
		update.Notice.Add(alert.Item{State: "resolved", Group: a.Group, Text: now, URL: link})
	case alert.Occurred:
		update.Notice.Add(alert.Item{State: "event", Group: a.Group, Text: "Its offsets are gone.", URL: link})
	}
}

// evaluateEvents adds the events that have come into the audit log since the rule last looked.
func (s Service) evaluateEvents(ctx context.Context, rule *alert.Rule, update *store.RuleUpdate) error {
	events, err := s.auditLog().Feed(ctx, store.AuditFilter{Only: store.Events, After: rule.LastEntry, Cursor: store.Cursor{Limit: 50_000}})
	for _, e := range events.Entries {
		update.LastEntry = e.ID
		if update.Notice.Time.Before(rule.Silenced) {
			continue
		}
		if e.GroupCount > len(e.Groups) {
			moves, _, err := s.auditLog().Moves(ctx, e, store.RowFilter{})
			if err != nil {
				return err
			}
			e.Groups, _ = offsets.Names(moves)
		}
		ofCluster := len(e.Groups) == 0
		groups := slices.DeleteFunc(e.Groups, func(name string) bool {
			return !rule.Condition.Groups.Match(name) || rule.Silent(name, update.Notice.Time)
		})
		if len(groups) > 0 || ofCluster && len(rule.Condition.Groups) == 0 {
			update.Notice.Add(alert.Item{
				State: "event", Group: human.List(groups, len(groups)),
				Text: e.Subject + ". " + e.Detail, URL: s.cluster.URL + "audit/" + human.ID(e.ID),
			})
		}
	}
	return err
}
