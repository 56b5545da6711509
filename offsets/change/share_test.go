package change_test

import (
	"slices"
	"testing"
	"time"

	"tidemark/offsets"
	. "tidemark/offsets/change"
)

func shareGroup() *script {
	return simple().with(func(s *script) { s.group.Type, s.group.Epoch = offsets.Share, offsets.Some[int32](4) })
}

// cameAndWent has a member join a share group and leave it again.
func cameAndWent(s *script) { s.group.Epoch.Value += 2 }

// unanswered lists partition 0 with no start offset, as Kafka does when the share coordinator fails.
func unanswered(s *script) { s.group.Positions = []offsets.Position{{Log: new(logOf(0))}} }
func answered(s *script)   { s.group.Positions = nil }

func TestEventsOfAShareGroup(t *testing.T) {
	for name, c := range map[string]struct {
		*script
		want string
	}{
		"a rewind":                     {shareGroup().reads(50, 50, 10), "rewind 50>10"},
		"jumps are never its progress": {shareGroup().reads(1, 1, 2, 3, 4, 5), "jump 1>2, jump 2>3, jump 3>4, jump 4>5"},
		"a member between two reads":   {shareGroup().reads(1, 1).with(cameAndWent).reads(9, 9, 20), "jump 9>20"},
		"a deletion":                   {shareGroup().reads(50, 50, none), "deleted 50>none"},
		"a deletion during a restart":  {shareGroup().reads(50, 50).restart(time.Hour).reads(none), "deleted 50>none"},
		"a coordinator that fails":     {shareGroup().reads(50, 50).with(unanswered).reads(none).with(answered).reads(50), ""},
	} {
		if got := c.told(); got != c.want {
			t.Errorf("%s: %q, not %q", name, got, c.want)
		}
		if slices.ContainsFunc(c.events, func(e Event) bool { return !e.OfShareGroup() }) || c.groupState().Memberless {
			t.Errorf("%s: it is not taken for a share group", name)
		}
	}
}
