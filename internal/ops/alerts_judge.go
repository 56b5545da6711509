package ops

import (
	"context"
	"net/url"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
	"tidemark/store"
)

// judgeAlerts holds a view against each rule, as the rule's owner sees it.
func (c *Cluster) judgeAlerts(ctx context.Context, view *overview.View) error {
	if !view.Settled() {
		return nil
	}
	rules, err := c.background.Rules(ctx, c.Name)
	if err != nil || len(rules) == 0 {
		return err
	}
	alerts, err := c.background.Alerts(ctx, c.Name)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		grants, err := c.background.GrantsOf(ctx, rule.Owner)
		if err != nil {
			return err
		}
		owner := c.As(access.Actor{Grants: grants})
		update := &store.RuleUpdate{LastEntry: rule.LastEntry, Notice: alert.Notice{Cluster: c.Name, Rule: rule.Name, Time: time.Now()}}
		switch {
		case !owner.Rights.Somewhere(access.Operator): // the page of alerts says so
			continue
		case rule.Condition.Kind == alert.Events:
			err = owner.judgeEvents(ctx, rule, update)
		default:
			owner.judgeGroups(view, rule, alerts, update)
		}
		if err == nil && (len(update.Saved)+len(update.Ended) > 0 || update.LastEntry != rule.LastEntry) {
			err = c.background.SaveRuleUpdate(ctx, rule, update)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judgeGroups takes a rule's alerts through a view of the whole cluster, of which the rule sees what the desk's actor may.
func (d *Desk) judgeGroups(whole *overview.View, rule *alert.Rule, alerts []alert.Alert, update *store.RuleUpdate) {
	held := map[string]alert.Alert{}
	for _, a := range alerts {
		if a.Rule == rule.ID {
			held[a.Group] = a
		}
	}
	for _, g := range whole.Within(d.Rights).Groups {
		a := held[g.Name]
		delete(held, g.Name)
		if !rule.Condition.Groups.Match(g.Name) {
			continue
		}
		change := rule.Next(&a, &g.Health, d.sightOf(whole, g, &a), update.Notice.Time)
		if change != alert.None && offsets.CheckGroupName(g.Name) == nil {
			d.noteChange(update, a, change, g.Reason)
		}
	}
	for _, a := range held {
		listed := len(whole.Gaps) == 0 && whole.Err == nil
		if listed && whole.Group(a.Group) == nil && d.Rights.OnGroup(access.Viewer, a.Group) {
			d.noteChange(update, a, rule.Gone(&a), "The group is gone.")
		}
	}
}

func (d *Desk) sightOf(whole *overview.View, g *overview.Group, a *alert.Alert) alert.Visibility {
	hidden := func(name string) bool {
		topic := whole.Topics[name]
		return topic != nil && (topic.Err != nil || !d.Rights.On(access.Viewer, g.Name, name))
	}
	switch {
	case g.Missed != nil || g.Err != nil:
		return alert.Stale
	case slices.ContainsFunc(a.Topics, hidden):
		return alert.Partial
	}
	return alert.Whole
}

// noteChange adds an alert's change to a round. Now says how its group is doing.
func (c *Cluster) noteChange(update *store.RuleUpdate, a alert.Alert, change alert.Change, now string) {
	if change == alert.Saved || change == alert.Fired {
		update.Saved = append(update.Saved, a)
	} else {
		update.Ended = append(update.Ended, a.Group)
	}
	link := c.URL + "group?name=" + url.QueryEscape(a.Group)
	switch change { //nolint:exhaustive // The rest are not told.
	case alert.Fired:
		update.Notice.Add(alert.Item{State: "firing", Group: a.Group, Text: a.Evidence, URL: link})
	case alert.Resolved:
		update.Notice.Add(alert.Item{State: "resolved", Group: a.Group, Text: now, URL: link})
	case alert.Occurred:
		update.Notice.Add(alert.Item{State: "event", Group: a.Group, Text: "Its offsets are gone.", URL: link})
	}
}

func (d *Desk) judgeEvents(ctx context.Context, rule *alert.Rule, update *store.RuleUpdate) error {
	events, err := d.Audit(ctx, store.AuditFilter{Only: store.Events, After: rule.LastEntry, Cursor: store.Cursor{Limit: 50_000}})
	for _, e := range slices.Backward(events) {
		update.LastEntry = e.ID
		if update.Notice.Time.Before(rule.Silenced) {
			continue
		}
		if e.GroupCount > len(e.Groups) {
			moves, _, err := d.EntryMoves(ctx, e, store.RowFilter{})
			if e.Groups, _ = offsets.Names(moves); err != nil {
				return err
			}
		}
		ofCluster := len(e.Groups) == 0
		groups := slices.DeleteFunc(e.Groups, func(name string) bool {
			return !rule.Condition.Groups.Match(name) || rule.Silent(name, update.Notice.Time)
		})
		if len(groups) > 0 || ofCluster && len(rule.Condition.Groups) == 0 {
			update.Notice.Add(alert.Item{State: "event", Group: human.List(groups, len(groups)), Text: e.Subject + ". " + e.Detail, URL: d.URL + "audit/" + human.ID(e.ID)})
		}
	}
	return err
}
