package kafka

import (
	"testing"
	"time"

	"tidemark/offsets"
)

func TestWhenAnAssignmentHasSettled(t *testing.T) {
	group := func(state string, owned int) *offsets.Group {
		return &offsets.Group{State: state, Members: []offsets.Member{{ID: "a", Owns: make([]offsets.Partition, owned)}}}
	}
	for name, c := range map[string]struct {
		now  *offsets.Group
		held time.Duration
		want bool
	}{
		"stable for a while":     {group(offsets.Stable, 1), 3 * time.Second, true},
		"stable only just":       {group(offsets.Stable, 1), 0, false},
		"with a new partition":   {group(offsets.Stable, 2), time.Hour, false},
		"between two heartbeats": {group("Reconciling", 1), 4 * time.Second, false},
		"stuck on a dead member": {group("Reconciling", 1), 20 * time.Second, true},
	} {
		known := Assignment{Group: group(offsets.Stable, 1), Since: time.Now().Add(-c.held)}
		if got := known.settled(c.now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
