package alert_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/alert"
	"tidemark/offsets/health"
)

// running is a group with one member and one commit.
func running(status health.Status) *health.Health {
	return &health.Health{Status: status, Group: offsets.Group{Name: "g", State: offsets.Stable, Positions: make([]offsets.Position, 1)}}
}

func TestFiringAndResolvingAlternateAndKeepTheHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(1e9, 0)
		rule := alert.Rule{Condition: alert.Condition{Kind: alert.Lag, Lag: 1, Hold: rapid.Int64Range(0, 30).Draw(t, "hold")}}
		var held alert.Alert
		var since time.Time
		told := false
		for _, lag := range rapid.SliceOf(rapid.Int64Range(-1, 4)).Draw(t, "lags, with -1 for a missed read") {
			g, visibility := running(health.KeepingUp), alert.Whole
			g.Lag, now = offsets.Some(lag), now.Add(10*time.Second)
			if lag > 1 && since.IsZero() {
				since = now
			}
			if lag < 0 {
				visibility = alert.Stale
			}
			over, change := lag == 0 || lag == 1, rule.Next(&held, g, visibility, now)
			due := lag > 1 && now.Sub(since).Seconds() >= float64(rule.Condition.Hold)
			if (change == alert.Fired) != (due && !told) || (change == alert.Resolved) != (over && told) {
				t.Fatalf("change %d at lag %d", change, lag)
			}
			told = told || due
			if over {
				held, since, told = alert.Alert{}, time.Time{}, false
			}
		}
	})
}

func TestAnAlertResolvesOnlyWhenItsProblemIsSeenToHaveEnded(t *testing.T) {
	now := time.Unix(1e9, 0)
	troubled, fine, dead, incomplete := running(health.Stalled), running(health.KeepingUp), running(health.Stopped), running(health.Unknown)
	troubled.Lag, troubled.Age, troubled.Expires = offsets.Some[int64](900), offsets.Some(time.Hour), now.Add(time.Hour)
	fine.Age = offsets.Some(time.Second)
	dead.State, dead.Partitions, dead.Unknown = offsets.Empty, []health.PartitionState{{Unread: true}}, 1
	incomplete.State, incomplete.Age, incomplete.Unknown = offsets.Empty, offsets.Some(time.Second), 1
	for _, c := range []alert.Condition{
		{Kind: alert.Status, Statuses: []health.Status{health.Stalled}}, {Kind: alert.Lag, Lag: 100},
		{Kind: alert.Behind, Seconds: 600}, {Kind: alert.Expiry, Seconds: 7200},
	} {
		rule, held := alert.Rule{Condition: c}, &alert.Alert{}
		got := []alert.Change{
			rule.Next(held, troubled, alert.Whole, now),
			rule.Next(held, dead, alert.Whole, now), rule.Next(held, incomplete, alert.Whole, now),
			rule.Next(held, fine, alert.Partial, now), rule.Next(held, fine, alert.Stale, now), rule.Next(held, fine, alert.Whole, now),
		}
		if want := []alert.Change{alert.Fired, alert.None, alert.None, alert.None, alert.None, alert.Resolved}; !slices.Equal(got, want) {
			t.Errorf("%s: %v", c.Kind, got)
		}
		if resolves := rule.Gone(held) == alert.Resolved; resolves == (c.Kind == alert.Expiry) {
			t.Errorf("%s: once the offsets are gone, %v", c.Kind, rule.Gone(held))
		}
	}
}

func TestASilenceOutlastsItsAlert(t *testing.T) {
	now := time.Unix(1e9, 0)
	rule := alert.Rule{
		Condition: alert.Condition{Kind: alert.Status, Statuses: []health.Status{health.Stalled}},
		Silences:  map[string]time.Time{"g": now.Add(8 * time.Hour)},
	}
	held, stalled := &alert.Alert{}, running(health.Stalled)
	got := []alert.Change{rule.Next(held, stalled, alert.Whole, now), rule.Next(held, stalled, alert.Whole, now.Add(9*time.Hour))}
	if !slices.Equal(got, []alert.Change{alert.Saved, alert.Fired}) {
		t.Fatal(got)
	}
}
