package reset_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/internal/human"
	. "tidemark/offsets"
	. "tidemark/offsets/reset"
)

func logs(n int) []Range {
	spans := make([]Range, n)
	for i := range spans {
		spans[i].End = 1000
	}
	return spans
}

// rows writes moves like "60>0, 75>0 left-alone".
func rows(moves []Move) string {
	parts := make([]string, len(moves))
	for i, m := range moves {
		parts[i] = strings.TrimSpace(fmt.Sprintf("%s>%s %s%s", OrNone(OffsetOf(m.From)), OrNone(OffsetOf(m.To)), m.Obstacle, m.Result))
		if !m.Chosen {
			parts[i] += " unchosen"
		}
	}
	return strings.Join(parts, ", ")
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestAQueuedPlanLeavesAloneOnlySkipsThatWerePassed(t *testing.T) {
	for name, c := range map[string]struct {
		request     *Request
		then, later []int64
		want        string
	}{
		"to earliest": {ofTopic(ToEarliest{}), []int64{500, 0, -1}, []int64{600, 40, 7}, "600>0, 40>0, 7>0"},
		"a rewind":    {ofTopic(ToOffset{100}), []int64{500, 100, -1}, []int64{500, 140, 170}, "500>100, 140>100, 170>100"},
		"a skip":      {ofTopic(ToOffset{100}), []int64{50, 50, 50}, []int64{90, 100, 140}, "90>100, 100>100, 140>100 left-alone"},
		"to latest": {
			ofTopic(ToLatest{}), []int64{50, 1000, -1}, []int64{90, 1010, 1020}, "90>1,000, 1,010>1,000 left-alone, 1,020>1,000 left-alone",
		},
		"a shift that the log end held back": {
			ofTopic(ShiftBy{10}), []int64{50, 1000, 50}, []int64{50, 1010, 50}, "50>60, 1,010>1,000 left-alone, 50>60",
		},
	} {
		moves := previewOf(t, c.request, cluster(logs(3), c.then...))
		plan := &Plan{ClusterID: "c", Strategy: c.request.Strategy.Name(), QueuedAt: time.Unix(1, 0)}
		stale := Recheck(plan, moves, cluster([]Range{{End: 2000}, {End: 2000}, {End: 2000}}, c.later...), nil)
		same(t, name, stale+rows(moves), c.want)
	}
}

func TestAPlanForAGroupThatWasDeletedIsStale(t *testing.T) {
	moves, gone := previewOf(t, ofTopic(ToEarliest{}), cluster(logs(1), 500)), cluster(logs(1), -1)
	gone.Groups = nil
	same(
		t, "the cause", Recheck(&Plan{ClusterID: "c"}, moves, gone, nil),
		"The commit of g on orders/0 changed from 500 to none after the preview.",
	)
}

func TestReadBack(t *testing.T) {
	for name, c := range map[string]struct {
		result Result
		read   []int64 // one after the other, of a rewind from 500 to 0
		want   Result
	}{
		"the target":                        {Acknowledged, []int64{0}, Verified},
		"a consumer has gone on":            {Acknowledged, []int64{10}, MovedOn},
		"the old offset":                    {Acknowledged, []int64{500}, Acknowledged},
		"the old offset, then the target":   {Acknowledged, []int64{500, 0}, Verified},
		"the old offset, then progress":     {Acknowledged, []int64{500, 510}, Acknowledged},
		"no answer, and the target":         {NoAnswer, []int64{500, 0}, Verified},
		"no answer, and any other offset":   {NoAnswer, []int64{10}, NoAnswer},
		"refused, and the target after all": {Refused, []int64{0}, Verified},
	} {
		m := previewOf(t, ofTopic(ToEarliest{}), cluster(logs(1), 500))[0]
		m.Result = c.result
		for _, offset := range c.read {
			m.ReadBack(&cluster(logs(1), offset).Groups[0])
		}
		same(t, name, string(m.Result), string(c.want))
	}
}

func TestATimeInTheFutureStopsThePlanUnlessTheClampIsAllowed(t *testing.T) {
	now, r := time.Unix(1_800_000_000, 0), ofTopic(ToTime{})
	rowsAt := func(ahead time.Duration) string {
		r.Strategy = ToTime{now.Add(ahead)}
		state := cluster(logs(1), 500)
		state.Began = now
		return rows(previewOf(t, r, state))
	}
	same(t, "by a clock that is a little ahead", rowsAt(time.Second), "500>1,000")
	same(t, "in another zone", rowsAt(time.Hour), "500>1,000 past-end")
	r.Options.AllowClamp = true
	same(t, "allowed", rowsAt(time.Hour), "500>1,000")
}

func TestFinishingTakesTheRowsThatWereNotWritten(t *testing.T) {
	moves := previewOf(t, ofTopic(ToOffset{100}), cluster(logs(5), 500, 500, 500, 140, 500))
	moves[0].Result, moves[1].Result, moves[2].Result, moves[3].Result, moves[4].Chosen = Verified, Refused, Refused, LeftAlone, false
	rest := previewOf(t, &Request{Strategy: Finish{}}, cluster(logs(5), 100, 500, 600, 140, 500), moves...)
	same(t, "the rest", rows(rest), "500>100, 600>100 unchosen, 140>100 unchosen")
}

func TestKeepingOnlyMatchingRowsOverridesEarlierTicksAndNotLaterOnes(t *testing.T) {
	r, first := ofTopic(ToEarliest{}), Edit{Group: "g", Topic: topic, Chosen: true}
	shown := func() string { return rows(previewOf(t, r, cluster(logs(2), 5, 6))) }
	r.Edits = []Edit{first}
	r.KeepOnly("ORDER")
	same(t, "all match", shown(), "5>0, 6>0")
	r.KeepOnly("payments")
	same(t, "none matches", shown(), "5>0 unchosen, 6>0 unchosen")
	r.Edits = append(r.Edits, first)
	same(t, "one is ticked again", shown(), "5>0, 6>0 unchosen")
}

func TestOnlyAWrittenRowHasAnOffsetAfterAndAChange(t *testing.T) {
	for result, want := range map[Result]string{
		Verified: "0 -500", MovedOn: "0 -500", "": "none none", Refused: "none none",
		LeftAlone: "none none", NoAnswer: "none none", Acknowledged: "none none",
	} {
		m := previewOf(t, ofTopic(ToEarliest{}), cluster(logs(1), 500))[0]
		m.Result = result
		same(t, string(result), OrNone(m.After(Ended))+" "+OrNone(m.ChangeIn(Ended)), want)
	}
}

func TestNegativeCommitsAreMovedAndLeaveTheLagIncomplete(t *testing.T) {
	now := cluster(logs(2), 500, 0)
	group := &now.Groups[0]
	group.Positions[1].Commit, group.Positions[1].Negative = Maybe[Commit]{}, true
	moves := previewOf(t, &Request{Strategy: ToEarliest{}, Groups: []string{"g"}, Committed: true}, now)
	same(t, "all its topics", rows(moves), "500>0, none>0")
	same(t, "the partitions that its lag lacks", human.Number(group.Totals().Unknown), "1")
}

func TestWhatAQueuedPlanWaitsFor(t *testing.T) {
	running := func(now *FreshState) {
		now.Groups[0].State, now.Groups[0].Members = Stable, []Member{{ClientID: "app", Host: "h", Topics: []string{topic}}}
	}
	onOtherTopic := func(now *FreshState) {
		running(now)
		now.Groups[0].Members[0].Topics = []string{"other"}
	}
	committing := func(now *FreshState) { now.Committing = map[string]time.Duration{"g": time.Minute} }
	const member = "g: the group is running, with 1 member: app on h"
	for name, c := range map[string]struct {
		strategy Strategy
		options  Options
		change   func(*FreshState)
		want     string
	}{
		"stopped":  {ToEarliest{}, Options{}, func(*FreshState) {}, ""},
		"a member": {ToEarliest{}, Options{}, running, member},
		"members that are hidden": {
			ToEarliest{}, Options{}, func(now *FreshState) { now.Groups[0].State = "Assigning" },
			"g: the group is running (its state is Assigning)",
		},
		"a transactional commit": {
			ToEarliest{}, Options{}, func(now *FreshState) { now.Groups[0].PendingTxnCommit = true },
			"g: an open transaction holds a commit of the group",
		},
		"commits without members": {
			ToEarliest{}, Options{}, committing, "g: the group has no members, but something keeps committing for it",
		},
		"those, said to have stopped":    {ToEarliest{}, Options{AssumeStopped: true}, committing, ""},
		"a deletion on its topic":        {DeleteOffsets{}, Options{}, running, member},
		"a deletion on one that it left": {DeleteOffsets{}, Options{}, onOtherTopic, ""},
		"a move on one that it left":     {ToEarliest{}, Options{}, onOtherTopic, member},
	} {
		moves, now := previewOf(t, ofTopic(c.strategy), cluster(logs(2), 500, 500)), cluster(logs(2), 500, 500)
		c.change(&now)
		var causes []string
		for _, blocker := range StillRunning(moves, now, c.options) {
			causes = append(causes, blocker.Examples...)
		}
		same(t, name, strings.Join(causes, "; "), c.want)
	}
}

func TestUndoTakesTheRowsThatAreStillAtTheirTargets(t *testing.T) {
	moves := previewOf(t, ofTopic(ToOffset{100}), cluster(logs(5), 50, 50, 50, 50, -1))
	for i, result := range []Result{Verified, Verified, NoAnswer, Refused, Verified} {
		moves[i].Result = result
	}
	undo := previewOf(t, &Request{Strategy: Undo{}}, cluster(logs(5), 100, 180, 50, 50, 100), moves...)
	same(t, "the rows", rows(undo), "100>50, 180>50 unchosen, 50>50 unchosen, 100>none")
	same(t, "what undoing the one that moved would read again", OrNone(undo[1].Change()), "-130")
	same(t, "those that have moved since", human.Number(Summarize(undo).MovedSince), "1")
}

func TestTheStateThatRowsEndAPlanIn(t *testing.T) {
	for _, c := range []struct {
		results []Result
		want    State
	}{
		{[]Result{Verified, MovedOn}, Applied},
		{[]Result{Verified, Refused}, Partial},
		{[]Result{Verified, LeftAlone}, Partial},
		{[]Result{Refused, Refused}, Failed},
		{[]Result{Verified, Acknowledged}, Unconfirmed},
		{[]Result{Refused, NoAnswer}, Unconfirmed},
	} {
		moves := previewOf(t, ofTopic(ToEarliest{}), cluster(logs(2), 5, 5))
		moves[0].Result, moves[1].Result = c.results[0], c.results[1]
		summary := Summarize(moves)
		same(t, fmt.Sprint(c.results), string(summary.Outcome()), string(c.want))
	}
}
