package change_test

import (
	"testing"
	"time"
)

func TestWhenAGroupMayBeCommittingWithoutMembers(t *testing.T) {
	const never = 24 * time.Hour
	for name, c := range map[string]struct {
		script    *script
		committed time.Duration // before the last read
		want      bool
	}{
		"just created":                     {simple().reads(none, 5), interval / 2, false},
		"one step forward":                 {simple().reads(5, 6), never, true},
		"one step, and then still":         {simple().reads(5).stays(6, 10), never, false},
		"a member's last commit":           {joined().runs().reads(5).stops().reads(6, 6), interval * 3 / 2, false},
		"the same offset again":            {simple().stays(5, 4), interval, true},
		"the same offset, long ago":        {simple().stays(5, 200), 16 * time.Minute, false},
		"a plan that wrote the same again": {simple().stays(5, 4).plan(5, 5, "verified", 3).stays(5, 2), 18 * time.Second, false},
		"known to, just after a restart":   {simple().reads(1, 2, 3, 4).restart(time.Second).reads(4), never, true},
		"known to, and still since then":   {simple().reads(1, 2, 3, 4).restart(time.Second).stays(4, 10), never, false},
	} {
		if got := c.script.groupState().MayBeCommitting(c.script.now.Add(-c.committed), interval); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
