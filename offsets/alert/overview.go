package alert

import "slices"

// Overview is the rules and alerts that an actor may manage.
type Overview struct {
	Rules        []*Rule
	Idle         map[int64]bool // rules whose owners are no longer operators
	Alerts       []Alert
	Destinations []Destination // without their URLs
}

// Rule finds a rule, or returns nil.
func (a *Overview) Rule(id int64) *Rule {
	if i := slices.IndexFunc(a.Rules, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return a.Rules[i]
	}
	return nil
}
