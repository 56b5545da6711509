package alert_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/alert"
	"tidemark/offsets/health"
)

func TestFiringAndResolvingAlternateAndKeepTheHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(1e9, 0)
		rule := alert.Rule{Condition: alert.Condition{Kind: alert.Lag, Lag: 1, Hold: rapid.Int64Range(0, 30).Draw(t, "hold")}}
		var held alert.Alert
		var since time.Time
		told := false
		for _, lag := range rapid.SliceOf(rapid.Int64Range(-1, 4)).Draw(t, "lags, with -1 for a missed read") {
			var g health.Health
			if g.Lag, now = offsets.Some(lag), now.Add(10*time.Second); lag > 1 && since.IsZero() {
				since = now
			}
			over, change := lag == 0 || lag == 1, rule.Next(&held, &g, lag < 0, now)
			due := lag > 1 && now.Sub(since).Seconds() >= float64(rule.Condition.Hold)
			if (change == alert.Fired) != (due && !told) || (change == alert.Resolved) != (over && told) {
				t.Fatalf("change %d at lag %d", change, lag)
			}
			if told = told || due; over {
				held, since, told = alert.Alert{}, time.Time{}, false
			}
		}
	})
}

func TestEachKindOfRuleFires(t *testing.T) {
	now := time.Unix(1e9, 0)
	troubled := health.Health{Status: health.Stalled, Age: offsets.Some(time.Hour), Expires: now.Add(time.Hour)}
	fine := health.Health{Status: health.KeepingUp, Age: offsets.Some(time.Second), Expires: now.Add(72 * time.Hour)}
	for _, c := range []alert.Condition{{Kind: alert.Status, Statuses: []health.Status{health.Stalled}}, {Kind: alert.Behind, Seconds: 600}, {Kind: alert.Expiry, Seconds: 7200}} {
		rule, held := alert.Rule{Condition: c}, &alert.Alert{}
		if got := [2]alert.Change{rule.Next(held, &troubled, false, now), rule.Next(held, &fine, false, now)}; got != [2]alert.Change{alert.Fired, alert.Resolved} {
			t.Errorf("%s: %v", c.Kind, got)
		}
	}
}
