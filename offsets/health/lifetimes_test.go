package health_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

func TestWhichGroupsLast(t *testing.T) {
	var lifetimes health.Lifetimes
	start := time.Now().Truncate(time.Second)
	// Each group is given with the hour at which it last committed.
	expect := func(hour int, groups map[string]int, want ...string) {
		t.Helper()
		at := func(hour int) time.Time { return start.Add(time.Duration(hour) * time.Hour) }
		var all []*health.Health
		for name, committed := range groups {
			g := &health.Health{Group: offsets.NewGroup(name, offsets.Empty), ReadAt: at(hour)}
			g.Positions = []offsets.Position{{Commit: offsets.Some(offsets.At(1))}}
			g.Presence = health.Presence{Role: health.Occasional, Since: health.MillisOf(at(committed))}
			if name == "found stopped" {
				g.Presence.Role = health.Unseen
			}
			all = append(all, g)
		}
		got := lifetimes.Next(slices.Values(all), at(hour), time.Second)
		if fmt.Sprint(slices.Sorted(slices.Values(got))) != fmt.Sprint(want) {
			t.Errorf("at hour %d, %q last; want %q", hour, got, want)
		}
	}
	expect(0, map[string]int{"found running": 0, "found stopped": -9, "from before a restart": -1}, "found running", "found stopped")
	expect(1, map[string]int{"found running": 1, "from before a restart": -1, "job": 1, "nightly": 1, "service": 1})
	expect(5, map[string]int{"from before a restart": 5, "job": 5, "nightly": 1, "service": 5}, "from before a restart")
	expect(6, map[string]int{"job": 5, "nightly": 1, "service": 6}, "service")
	expect(25, map[string]int{"job": 5, "nightly": 25, "service": 25, "from a long gap": 25}, "from a long gap", "nightly")
}
