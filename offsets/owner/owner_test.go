package owner_test

import (
	"testing"

	"tidemark/offsets/access"
	"tidemark/offsets/owner"
)

func TestEachSettingComesFromTheClosestEntry(t *testing.T) {
	entry := func(patterns string, o owner.Owner) owner.Assignment {
		return owner.Assignment{Groups: access.ParsePatterns(patterns), Owner: o}
	}
	directory := owner.Directory{
		entry("*", owner.Owner{Team: "platform", Destination: 1}),
		entry("billing-*, !billing-lab-*", owner.Owner{Team: "billing", Runbook: "b", Destination: 2}),
		entry("billing-invoices*", owner.Owner{Runbook: "star"}),
		entry("billing-invoices", owner.Owner{Runbook: "exact"}),
		entry("*-canary", owner.Owner{Ignore: true}),
		entry("*ledger", owner.Owner{Team: "first"}),
		entry("ledger*", owner.Owner{Team: "second"}),
	}
	for group, want := range map[string]owner.Owner{
		"search":           {Team: "platform", Destination: 1},
		"billing-mail":     {Team: "billing", Runbook: "b", Destination: 2},
		"billing-invoices": {Team: "billing", Runbook: "exact", Destination: 2},
		"billing-lab-1":    {Team: "platform", Destination: 1},
		"billing-canary":   {Team: "billing", Runbook: "b", Destination: 2, Ignore: true},
		"ledger":           {Team: "first", Destination: 1},
	} {
		if got := directory.Of(group); got != want {
			t.Errorf("%s: got %+v, want %+v", group, got, want)
		}
	}
}
