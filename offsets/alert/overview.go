package alert

import "slices"

// Overview is the rules and alerts that an actor may manage.
type Overview struct {
	Rules        []*Rule
	Idle         map[int64]bool // rules whose makers are no longer operators
	Alerts       []Alert
	Destinations Destinations
	Managed      map[int64]bool // rules that the actor may silence as a whole and, unless they are declared, change
}

// Rule finds a rule, or returns nil.
func (a *Overview) Rule(id int64) *Rule { return FindRule(a.Rules, id) }

// WatchesCluster reports whether any rule tells when the cluster cannot be read.
func (a *Overview) WatchesCluster() bool {
	return slices.ContainsFunc(a.Rules, func(r *Rule) bool { return r.Condition.Kind == Cluster })
}

// FindRule finds one of some rules, or returns nil.
func FindRule(rules []*Rule, id int64) *Rule {
	if i := slices.IndexFunc(rules, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return rules[i]
	}
	return nil
}
