package alerts

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/overview"
)

// repeatEvery is how often an Alertmanager is told again what fires. It keeps alerts only in memory.
const repeatEvery = time.Minute

// Evaluator holds views against a cluster's rules, and stores the alerts that change together with their notices.
type Evaluator struct {
	Cluster    *backend.Cluster
	repeatedAt time.Time
}

// Evaluate holds a view against each rule, as the rule's maker sees it. A rule that fails holds up no other.
func (e *Evaluator) Evaluate(ctx context.Context, view *overview.View) error {
	db, name := e.Cluster.Store, e.Cluster.Name
	rules, rulesErr := db.Rules(ctx, name)
	alerts, alertsErr := db.Alerts(ctx, name)
	if err := cmp.Or(rulesErr, alertsErr); err != nil || len(rules)+len(alerts) == 0 {
		return err
	}
	destinations, destinationsErr := db.Destinations(ctx)
	owners, ownersErr := db.Owners(ctx, name)
	if err := cmp.Or(destinationsErr, ownersErr); err != nil {
		return err
	}
	blank := alert.Round{
		Cluster: name, URL: e.Cluster.URL, GroupURL: e.groupURL, Time: time.Now(), Destinations: destinations, Owners: owners,
	}
	byRule, err := e.tidy(ctx, blank, rules, alerts)
	if err != nil {
		return err
	}
	var failures []error
	makers := map[int64]access.Grants{} // by account, since one often has hundreds of rules
	for _, rule := range rules {
		grants, known := makers[rule.Account]
		if !known {
			if grants, err = db.GrantsOf(ctx, rule.Account); err != nil {
				failures = append(failures, err)
				continue
			}
			makers[rule.Account] = grants
		}
		failures = append(failures, e.evaluateRule(ctx, blank, view, rule, grants, byRule[rule.ID]))
	}
	return errors.Join(failures...)
}

func (e *Evaluator) groupURL(group string) string {
	return e.Cluster.URL + "group?name=" + url.QueryEscape(group)
}

// heldAlerts is the alerts of one rule, by group.
type heldAlerts map[string]alert.Alert

// tidy withdraws the alerts that are no longer watched for, and repeats those that are due. It returns what remains, by rule.
func (e *Evaluator) tidy(ctx context.Context, round alert.Round, rules []*alert.Rule, alerts []alert.Alert) (map[int64]heldAlerts, error) {
	forgetful, err := e.dueForRepeat(ctx, &round)
	if err != nil {
		return nil, err
	}
	byRule := map[int64]heldAlerts{}
	for _, rule := range rules {
		byRule[rule.ID] = heldAlerts{}
	}
	for _, a := range alerts {
		switch rule := alert.FindRule(rules, a.Rule); {
		case rule == nil:
			round.Withdraw(a, "Its rule was deleted.")
		case !rule.Covers(&a):
			round.Withdraw(a, "Its rule was changed.")
		case a.Kind != alert.Cluster && round.Owners.Of(a.Group).Ignore:
			round.Withdraw(a, "The group is ignored now.")
		default:
			byRule[a.Rule][a.Group] = a
			if slices.Contains(forgetful, a.SentTo) {
				round.Repeat(&a)
			}
		}
	}
	if round.Empty() {
		return byRule, nil
	}
	return byRule, e.Cluster.Store.SaveRound(ctx, nil, &round)
}

// dueForRepeat lists the Alertmanagers to repeat to. One that has yet to take earlier notices gets none, so that they do not pile up.
func (e *Evaluator) dueForRepeat(ctx context.Context, round *alert.Round) (due []int64, err error) {
	if round.Time.Sub(e.repeatedAt) < min(repeatEvery, 6*e.Cluster.Interval) {
		return nil, nil
	}
	e.repeatedAt = round.Time
	backlogged, err := e.Cluster.Store.Backlogged(ctx, e.Cluster.Name)
	for _, to := range round.Destinations {
		if to.Kind == alert.Alertmanager && !slices.Contains(backlogged, to.ID) {
			due = append(due, to.ID)
		}
	}
	return due, err
}

func (e *Evaluator) evaluateRule(
	ctx context.Context, round alert.Round, view *overview.View, rule *alert.Rule, grants access.Grants, held heldAlerts,
) (err error) {
	maker := New(e.Cluster, access.Actor{Grants: grants}.On(e.Cluster.Name))
	round.LastEntry = rule.LastEntry
	switch kind := rule.Condition.Kind; {
	case !maker.caller.Rights.Somewhere(access.Operator): // the page of alerts shows the rule as idle
	case kind.Audited():
		err = maker.evaluateEntries(ctx, rule, &round)
	case kind == alert.Cluster && view.Tried():
		a := held[""]
		change := rule.NextOfCluster(&a, readProblem(view), round.Time)
		round.Apply(rule, a, change, "The cluster can be read again.")
	case kind != alert.Cluster && view.Settled():
		maker.evaluateGroups(view, rule, held, &round)
	}
	if err != nil || round.Empty() && round.LastEntry == rule.LastEntry {
		return err
	}
	return e.Cluster.Store.SaveRound(ctx, rule, &round)
}

// readProblem says what is wrong with the latest read of the cluster, or is empty.
func readProblem(view *overview.View) string {
	if view.Err == nil && len(view.Gaps) > 0 {
		return "Not all of its groups can be listed: " + human.List(human.Errors(view.Gaps), len(view.Gaps)) + "."
	}
	return human.Error(view.Err)
}

// evaluateGroups takes a rule's alerts through a view of the whole cluster, of which the rule sees what the caller may.
func (s Service) evaluateGroups(whole *overview.View, rule *alert.Rule, held heldAlerts, round *alert.Round) {
	for _, g := range whole.Within(s.caller.Rights).Groups {
		if !rule.Condition.Groups.Match(g.Name) {
			continue
		}
		a, stored := held[g.Name]
		change := rule.Next(&a, &g.Health, s.visibilityOf(whole, g, &a), round.Time)
		begins := change != alert.None && !stored && offsets.CheckGroupName(g.Name) == nil && !round.Owners.Of(g.Name).Ignore
		if stored || begins {
			round.Apply(rule, a, change, g.Reason)
		}
	}
	for _, a := range held {
		listed := len(whole.Gaps) == 0 && whole.Err == nil
		if listed && whole.Group(a.Group) == nil && s.caller.Rights.OnGroup(access.Viewer, a.Group) {
			round.Apply(rule, a, rule.Gone(), "The group is gone.")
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
