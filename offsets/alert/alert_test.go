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
	return &health.Health{Status: status, Name: "g", State: offsets.Stable, Positions: make([]offsets.Position, 1)}
}

func TestFiringAndResolvingAlternateAndKeepTheHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWatch(alert.Condition{Kind: alert.Lag, Lag: 1, Hold: rapid.Int64Range(0, 30).Draw(t, "hold")})
		var since time.Time
		told := false
		for _, lag := range rapid.SliceOf(rapid.Int64Range(-1, 4)).Draw(t, "lags, with -1 for a missed read") {
			g, visibility := running(health.KeepingUp), alert.Whole
			g.Lag = offsets.Some(lag)
			now := w.now.Add(10 * time.Second)
			if lag > 1 && since.IsZero() {
				since = now
			}
			if lag < 0 {
				visibility = alert.Stale
			}
			over, got := lag == 0 || lag == 1, w.read(g, visibility)
			due := lag > 1 && now.Sub(since).Seconds() >= float64(w.rule.Condition.Hold)
			if (got == "1 firing") != (due && !told) || (got == "1 resolved") != (over && told) {
				t.Fatalf("told %q at lag %d", got, lag)
			}
			told = told || due
			if over {
				since, told = time.Time{}, false
			}
		}
	})
}

func TestAnAlertResolvesOnlyWhenItsProblemIsSeenToHaveEnded(t *testing.T) {
	now := time.Unix(1e9, 0)
	troubled, fine, dead, incomplete := running(health.Stalled), running(health.KeepingUp), running(health.Stopped), running(health.Unknown)
	troubled.Lag, troubled.Age, troubled.Expires = offsets.Some[int64](900), offsets.Some(time.Hour), now.Add(time.Hour)
	troubled.Headroom = offsets.Some(time.Minute)
	fine.Age = offsets.Some(time.Second)
	dead.State, dead.Partitions, dead.Unknown = offsets.Empty, []health.PartitionState{{Unread: true}}, 1
	incomplete.State, incomplete.Age, incomplete.Unknown = offsets.Empty, offsets.Some(time.Second), 1
	for _, c := range []alert.Condition{
		{Kind: alert.Status, Statuses: []health.Status{health.Stalled}}, {Kind: alert.Lag, Lag: 100},
		{Kind: alert.Behind, Seconds: 600}, {Kind: alert.Expiry, Seconds: 7200}, {Kind: alert.Retention, Seconds: 600},
	} {
		rule, held := alert.Rule{Condition: c}, &alert.Alert{}
		got := []alert.Change{
			rule.Next(held, troubled, alert.Whole, now),
			rule.Next(held, dead, alert.Whole, now), rule.Next(held, incomplete, alert.Whole, now),
			rule.Next(held, fine, alert.Partial, now), rule.Next(held, fine, alert.Stale, now), rule.Next(held, fine, alert.Whole, now),
		}
		if want := []alert.Change{alert.Saved, alert.None, alert.None, alert.None, alert.None, alert.Resolved}; !slices.Equal(got, want) {
			t.Errorf("%s: %v", c.Kind, got)
		}
		if resolves := rule.Gone() == alert.Resolved; resolves == (c.Kind == alert.Expiry) {
			t.Errorf("%s: once the offsets are gone, %v", c.Kind, rule.Gone())
		}
	}
}

func TestWhatStillFiresAfterASilenceIsSent(t *testing.T) {
	w, stalled := newWatch(alert.Condition{Kind: alert.Status}), running(health.Stalled)
	w.rule.Silences = map[string]time.Time{"g": w.now.Add(8 * time.Hour)}
	w.expect(t, stalled, "")
	w.now = w.now.Add(9 * time.Hour)
	w.expect(t, stalled, "1 firing")
}
