package ops

import (
	"context"
	"net/url"
	"slices"
	"time"

	"tidemark/internal/auth"
	"tidemark/internal/monitor"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/store"
)

// judgeAlerts holds a view against each rule, as the rule's owner sees it.
func (c *Cluster) judgeAlerts(ctx context.Context, view *monitor.View) error {
	if !view.Settled() {
		return nil
	}
	rules, err := c.store.Rules(ctx, c.Name)
	if err != nil || len(rules) == 0 {
		return err
	}
	alerts, err := c.store.Alerts(ctx, c.Name)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		grants, err := c.store.GrantsOf(ctx, rule.Owner)
		if err != nil {
			return err
		}
		owner := c.As(auth.Actor{Grants: grants})
		round := &store.RuleRound{LastEntry: rule.LastEntry, Notice: alert.Notice{Cluster: c.Name, Rule: rule.Name, Time: time.Now()}}
		switch {
		case !owner.Rights.Somewhere(access.Operator): // the page of alerts says so
			continue
		case rule.Condition.Kind == alert.Events:
			err = owner.judgeEvents(ctx, rule, round)
		default:
			owner.judgeGroups(view.Within(owner.Rights), rule, alerts, round)
		}
		if err == nil && (len(round.Saved)+len(round.Ended) > 0 || round.LastEntry != rule.LastEntry) {
			err = c.store.SaveRound(ctx, rule, round)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) judgeGroups(view *monitor.View, rule *alert.Rule, alerts []alert.Alert, round *store.RuleRound) {
	held := map[string]alert.Alert{}
	for _, a := range alerts {
		if a.Rule == rule.ID {
			held[a.Group] = a
		}
	}
	note := func(a alert.Alert, change alert.Change, since string) {
		link := c.URL + "group?name=" + url.QueryEscape(a.Group)
		if change == alert.Saved || change == alert.Fired {
			round.Saved = append(round.Saved, a)
		} else {
			round.Ended = append(round.Ended, a.Group)
		}
		switch change { //nolint:exhaustive // The rest are not told.
		case alert.Fired:
			round.Notice.Add(alert.Item{State: "firing", Group: a.Group, Text: a.Evidence, URL: link})
		case alert.Resolved:
			round.Notice.Add(alert.Item{State: "resolved", Group: a.Group, Text: since, URL: link})
		}
	}
	for _, g := range view.Groups {
		a := held[g.Name]
		if delete(held, g.Name); !rule.Condition.Groups.Match(g.Name) {
			continue
		}
		if change := rule.Next(&a, &g.Health, g.Missed != "" || g.Problem != "", round.Notice.Time); change != alert.None && offsets.CheckGroupName(g.Name) == nil {
			note(a, change, g.Reason)
		}
	}
	for _, a := range held {
		if len(view.Gaps) == 0 && view.Problem == "" {
			note(a, rule.Next(&a, nil, false, round.Notice.Time), "The group is gone.")
		}
	}
}

func (d *Desk) judgeEvents(ctx context.Context, rule *alert.Rule, round *store.RuleRound) error {
	events, err := d.Audit(ctx, store.AuditFilter{Only: store.Events, After: rule.LastEntry, Cursor: store.Cursor{Limit: 50_000}})
	for _, e := range slices.Backward(events) {
		if round.LastEntry = e.ID; round.Notice.Time.Before(rule.Silenced) {
			continue
		}
		if e.GroupCount > len(e.Groups) {
			moves, _, err := d.EntryMoves(ctx, e, store.Slice{})
			if e.Groups, _ = offsets.Names(moves); err != nil {
				return err
			}
		}
		groups := slices.DeleteFunc(e.Groups, func(name string) bool { return !rule.Condition.Groups.Match(name) })
		if len(groups) > 0 || len(rule.Condition.Groups) == 0 {
			round.Notice.Add(alert.Item{State: "event", Group: offsets.List(groups, len(groups)), Text: e.Subject + ". " + e.Detail, URL: d.URL + "audit/" + offsets.ID(e.ID)})
		}
	}
	return err
}
