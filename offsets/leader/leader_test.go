package leader

import (
	"testing"
	"time"
)

func TestStatusFollowsTheLockAndTheHistory(t *testing.T) {
	type step struct {
		second  int
		held    bool
		written int // by the leader's clock, which is a year ahead
		failure string
		blame   string
		want    Status
	}
	stalled := func(cause string) Status { return Status{Stalled: true, Cause: cause} }
	leaderless := func(cause string) Status { return Status{Leaderless: true, Stalled: true, Cause: cause} }
	for name, steps := range map[string][]step{
		"a takeover is no outage":       {{held: true}, {second: 5}, {second: 10}, {second: 15, held: true, written: 15}},
		"nobody takes over":             {{held: true}, {second: 16, want: leaderless("")}, {second: 20, held: true, written: 20}},
		"this process cannot lead":      {{blame: "Read-only.", want: leaderless("Read-only.")}, {second: 5, held: true, written: 5}},
		"another leads in its place":    {{held: true, blame: "Read-only."}, {second: 5, held: true, written: 5}, {second: 10, written: 5}},
		"the leader says why it fails":  {{held: true, failure: "Full.", want: stalled("Full.")}, {second: 5, held: true, written: 5}},
		"the leader is silent":          {{held: true}, {second: 60, held: true}, {second: 61, held: true, want: stalled("")}},
		"its cause could not be stored": {{held: true, blame: "Full."}, {second: 61, held: true, want: stalled("Full.")}},
	} {
		start := time.Unix(1_800_000_000, 0)
		var tracker Tracker
		for _, s := range steps {
			if s.blame != "" {
				tracker.Blame(s.blame)
			}
			seen := Observation{LockHeld: s.held, WrittenAt: start.AddDate(1, 0, s.written), Failure: s.failure}
			s.want.Known, s.want.WrittenAt = true, seen.WrittenAt
			got := tracker.Observe(seen, 10*time.Second, start.Add(time.Duration(s.second)*time.Second))
			if got != s.want || (got.Problem() != "") != got.Stalled {
				t.Errorf("%s, at second %d: got %+v, want %+v", name, s.second, got, s.want)
			}
		}
	}
}
