package demo

import (
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/owner"
)

// Alerting gives the shop's groups their teams, as a settings file would.
func Alerting() alert.Declared {
	team := func(name string, groups ...string) alert.Routed[owner.Assignment] {
		return alert.Routed[owner.Assignment]{Value: owner.Assignment{Groups: access.Patterns(groups), Owner: owner.Owner{Team: name}}}
	}
	return alert.Declared{Owners: []alert.Routed[owner.Assignment]{
		team("Payments", "billing-*", "fraud-*", "ledger"),
		team("Storefront", "email-*", "search-*"),
		team("Data", "nightly-*", "warehouse-*"),
	}}
}
