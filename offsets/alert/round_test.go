package alert_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/health"
	"tidemark/offsets/owner"
)

const chat, pager = 1, 2

var destinations = alert.Destinations{{ID: chat, Kind: alert.Slack}, {ID: pager, Kind: alert.PagerDuty}}

// watch is one rule's alert on one group, taken from read to read as the evaluator does.
type watch struct {
	rule   alert.Rule
	owners owner.Directory
	alert  alert.Alert
	now    time.Time
	last   []alert.Letter
}

func newWatch(c alert.Condition) *watch {
	return &watch{rule: alert.Rule{Name: "rule", Condition: c.Normal(), Destination: chat}, now: time.Unix(1e9, 0)}
}

// read returns what is told, like "1 firing".
func (w *watch) read(g *health.Health, visibility alert.Visibility) string {
	w.now = w.now.Add(10 * time.Second)
	round, a := alert.Round{GroupURL: strings.ToUpper, Time: w.now, Destinations: destinations, Owners: w.owners}, w.alert
	change := w.rule.Next(&a, g, visibility, w.now)
	round.Apply(&w.rule, a, change, "")
	if len(round.Ended) > 0 {
		w.alert = alert.Alert{}
	} else if len(round.Saved) > 0 {
		w.alert = round.Saved[0]
	}
	var told []string
	for _, letter := range round.Letters {
		for _, item := range letter.Notice.Items {
			told = append(told, fmt.Sprint(letter.To, " ", item.State))
		}
	}
	w.last = round.Letters
	return strings.Join(told, ", ")
}

func (w *watch) expect(t *testing.T, g *health.Health, want string) {
	t.Helper()
	if got := w.read(g, alert.Whole); got != want {
		t.Fatalf("%s: told %q, want %q", &w.rule.Condition, got, want)
	}
}

func TestEachIncidentIsClosedInTheWordsThatOpenedIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, open := newWatch(alert.Condition{Kind: alert.Lag, Lag: 1}), map[string]bool{}
		w.rule.ToOwners = true
		g := running(health.KeepingUp)
		for _, lag := range append(rapid.SliceOf(rapid.Int64Range(0, 5)).Draw(t, "lags"), 0) {
			g.Lag, w.rule.Name = offsets.Some(lag), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
			w.owners = owner.Directory{{
				Team:        rapid.SampledFrom([]string{"x", "y"}).Draw(t, "team"),
				Destination: rapid.Int64Range(0, pager).Draw(t, "destination")}}
			w.read(g, alert.Whole)
			for _, letter := range w.last {
				item := letter.Notice.Items[0]
				words := letter.Notice.Rule + item.Team + item.Key
				if letter.To == pager && open[words] == (item.State == alert.StateFiring) {
					t.Fatalf("%s is %s twice", words, item.State)
				}
				open[words] = open[words] != (letter.To == pager)
			}
		}
		for words, stays := range open {
			if stays {
				t.Fatalf("%s is still open", words)
			}
		}
	})
}

func TestAlertWithNowhereToGoIsSentOnceItHasADestination(t *testing.T) {
	w, stalled := newWatch(alert.Condition{Kind: alert.Status}), running(health.Stalled)
	w.rule.Destination, w.rule.ToOwners = 0, true
	w.expect(t, stalled, "")
	w.owners = owner.Directory{{Groups: access.Patterns{"g"}, Destination: pager}}
	w.expect(t, stalled, "2 firing")
	w.expect(t, stalled, "")
}

// downFor is a service that has been gone, with records waiting, for a while.
func downFor(length time.Duration, now time.Time) *health.Health {
	g := running(health.Down)
	g.State, g.ReadAt = offsets.Empty, now
	g.Presence = health.Presence{Role: health.Service, Since: health.MillisOf(now.Add(-length))}
	g.Partitions = []health.PartitionState{{Unread: true, Exact: true}}
	return g
}

func TestTheWaitForDownCountsTowardsTheHold(t *testing.T) {
	w := newWatch(alert.Condition{Kind: alert.Status, Hold: int64(alert.DefaultHold / time.Second)})
	w.expect(t, downFor(90*time.Second, w.now), "1 firing")

	w = newWatch(alert.Condition{Kind: alert.Status, Hold: 100})
	w.expect(t, downFor(90*time.Second, w.now), "")
	w.expect(t, downFor(100*time.Second, w.now), "1 firing")
}

func TestARuleOnStoppedGroupsHoldsForOneThatIsDown(t *testing.T) {
	w := newWatch(alert.Condition{Kind: alert.Status, Statuses: []health.Status{health.Stopped}})
	w.expect(t, downFor(time.Hour, w.now), "1 firing")
}

func TestAbandonedGroupRaisesNoAlarmUnlessItIsNamed(t *testing.T) {
	g := running(health.LosingData)
	g.State, g.Abandoned, g.Reason = offsets.Empty, true, "Retention deleted some."
	for _, c := range []alert.Condition{{Kind: alert.Status}, {Kind: alert.Retention, Seconds: 60}} {
		newWatch(c).expect(t, g, "")
		c.Groups = access.Patterns{"g"}
		newWatch(c).expect(t, g, "1 firing")
	}
}

func TestShortRetentionIsNoAlarmForAGroupThatKeepsUp(t *testing.T) {
	w, g := newWatch(alert.Condition{Kind: alert.Retention, Seconds: 7200}), running(health.KeepingUp)
	g.Age, g.Headroom = offsets.Some(time.Second), offsets.Some(time.Hour)
	w.expect(t, g, "")
	g.Age, g.Headroom = offsets.Some(50*time.Minute), offsets.Some(10*time.Minute)
	w.expect(t, g, "1 firing")
}

func TestConditionSurvivesBeingTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := alert.Condition{
			Kind:     rapid.SampledFrom(alert.Kinds()).Draw(t, "kind"),
			Statuses: rapid.SliceOf(rapid.SampledFrom(health.Statuses()[:health.NoConsumer.Rank()])).Draw(t, "statuses"),
			Lag:      rapid.Int64Min(0).Draw(t, "lag"), Seconds: rapid.Int64Range(1, 365*86400).Draw(t, "seconds"),
			Hold: 60 * rapid.Int64Range(0, 3000).Draw(t, "hold"),
		}
		if parsed, err := c.Typed().Parse(); err != nil || !parsed.Same(&c) {
			t.Fatalf("got %+v (%v)", parsed, err)
		}
	})
}

func FuzzParseHeaders(f *testing.F) {
	f.Add("Authorization: Bearer hunter2\r\n\nX:y")
	f.Fuzz(func(t *testing.T, text string) {
		headers, err := alert.ParseHeaders(strings.Split(text, "\n"))
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("the error repeats a value: %v", err)
		}
		for name, value := range headers {
			if !strings.Contains(text, name) || !strings.Contains(text, value) {
				t.Fatalf("%q: %q is made up", name, value)
			}
		}
	})
}
