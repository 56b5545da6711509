package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func eventsOf(kind change.Kind, groups ...string) (events []change.Event) {
	for _, group := range groups {
		move := change.MoveOf(group, &offsets.Log{}, offsets.Some(offsets.At(5)), offsets.Maybe[offsets.Commit]{})
		events = append(events, change.Event{Kind: kind, Moves: []reset.Move{move}})
	}
	return events
}

func jobNames(from, to int) (names []string) {
	for n := from; n < to; n++ {
		names = append(names, fmt.Sprintf("spark-%08x-driver", n))
	}
	return names
}

func saveLog(t *testing.T, s *store.Store, update store.CommitLogUpdate) {
	t.Helper()
	progress, err := s.CommitLogProgress(t.Context(), "c")
	Check(t, err)
	Check(t, s.SaveCommitLog(t.Context(), "c", progress, &update))
}

// auditTail returns a function that lists the entries since its last call, oldest first.
func auditTail(t *testing.T, s *store.Store) func() []*audit.Entry {
	filter := store.AuditFilter{OldestFirst: true, Limit: 1000, Accounts: true}
	return func() []*audit.Entry {
		entries, err := s.Entries(t.Context(), "c", filter)
		Check(t, err)
		if len(entries) > 0 {
			filter.After = entries[len(entries)-1].ID
		}
		return entries
	}
}

func TestFloodOfShortLivedGroupsIsCountedAndHidesNoOtherEvent(t *testing.T) {
	s := Store(t, Database(t))
	tail := auditTail(t, s)
	record := func(events ...[]change.Event) []*audit.Entry {
		saveLog(t, s, store.CommitLogUpdate{Events: slices.Concat(events...)})
		return tail()
	}
	endDay := func() []*audit.Entry {
		Check(t, s.CloseTallies(t.Context(), "c", time.Now().Add(time.Minute)))
		return tail()
	}
	entries := record(eventsOf(change.Expired, jobNames(0, 6000)...))
	Equal(t, "entries of the flood", len(entries), 100)
	Contains(t, entries[99].Detail, "100 routine events of short-lived groups named spark-* within a day, so more are only counted")

	lasting, moved := jobNames(6000, 6001), jobNames(6001, 6002)
	Check(t, s.AddNotableGroups(t.Context(), "c", lasting))
	entries = record(eventsOf(change.Deleted, lasting[0], "billing", "flink-20270104", moved[0]), eventsOf(change.Rewind, moved...))
	var told []string
	for _, e := range entries {
		told = append(told, e.Action+" "+e.Groups[0])
	}
	Equal(t, "entries amid the flood", fmt.Sprint(told), "[outside.deleted spark-00001770-driver outside.deleted billing "+
		"outside.deleted flink-20270104 outside.rewind spark-00001771-driver]")

	Check(t, s.CloseTallies(t.Context(), "c", time.Now().Add(-time.Hour)))
	Equal(t, "sums before the day is over", len(tail()), 0)
	entries = endDay()
	Equal(t, "sums", len(entries), 1)
	Contains(t, entries[0].Action+" "+entries[0].Detail, "groups.counted", "spark-*", "1 outside.deleted, 5,900 outside.expired.")
	Equal(t, "entries on the day after a flood", len(record(eventsOf(change.Expired, jobNames(7000, 7003)...))), 0)
	Contains(t, endDay()[0].Detail, ": 3 outside.expired.")
	Equal(t, "entries after a quiet day", len(record(eventsOf(change.Expired, jobNames(8000, 8003)...))), 3)
}

func TestEndlessFailedSignInsAreCounted(t *testing.T) {
	s := Store(t, Database(t))
	tail := auditTail(t, s)
	for _, account := range append(slices.Repeat([]string{"ana"}, 103), "ben") {
		Check(t, s.AuditFailedSignIn(t.Context(), &audit.Entry{Action: "sign-in.failed", Subject: account}))
	}
	entries := tail()
	Equal(t, "the entries", fmt.Sprint(len(entries), entries[100].Subject), "101ben")
	Contains(t, entries[99].Detail, "100 failed sign-ins as ana")
	Check(t, s.CloseTallies(t.Context(), "c", time.Now().Add(time.Minute)))
	sum := tail()[0]
	Contains(t, sum.Action+" "+sum.Subject+" "+sum.Detail, "sign-in.counted ana", ": 3 sign-in.failed.")
}

func TestNoisyGroupsLoseTheirRebalancesFirst(t *testing.T) {
	s, now := Store(t, Database(t)), time.Now()
	groups := slices.Concat([]string{"quiet", "quiet"}, slices.Repeat([]string{"flapping"}, 2000), jobNames(0, 2000))
	var update store.CommitLogUpdate
	for i, group := range groups {
		update.Rebalances = append(update.Rebalances, commitlog.Rebalance{Group: group, Time: now.Add(time.Duration(i) * time.Second)})
	}
	saveLog(t, s, update)
	Check(t, s.AddNotableGroups(t.Context(), "c", []string{"quiet", "flapping"}))
	trimTo := func(maxBytes int64) (kept []int) {
		Check(t, s.TrimRebalances(t.Context(), "c", now.Add(time.Second/2), maxBytes))
		size, err := s.GroupDataBytes(t.Context(), "c")
		Check(t, err)
		Equal(t, fmt.Sprint(size, " bytes fit"), size <= maxBytes && size > 0, true)
		for _, group := range []string{"quiet", "flapping", groups[2002], groups[4001]} {
			within := offsets.Window{From: now.Add(-time.Hour), To: now.Add(2 * time.Hour)}
			rebalances, err := s.Rebalances(t.Context(), "c", group, within, 9999)
			Check(t, err)
			kept = append(kept, len(rebalances))
		}
		return kept
	}
	Equal(t, "with room", fmt.Sprint(trimTo(10<<20)), "[1 2000 1 1]")
	Equal(t, "with less", fmt.Sprint(trimTo(300<<10)), "[1 500 0 1]")
	Equal(t, "the quiet group's, with very little", trimTo(10 << 10)[0], 1)
}

func TestOnlyTheOlderShortLivedGroupsAreSurplusToHistory(t *testing.T) {
	url := Database(t)
	s := Store(t, url)
	// Group 1 is notable, 2 goes on with another topic, and 3 and 4 are all that the newest 10,000 leave.
	Check(t, SQL(url, `INSERT INTO history_series (cluster, kind, group_name, topic, topic_id, cluster_id, ended_at)
		SELECT 'c', 'commits', n::text, 't', '', '', now() + n * interval '1s' FROM generate_series(1, 10004) n
		UNION ALL SELECT 'c', 'commits', '2', 'other', '', '', NULL`))
	Check(t, s.AddNotableGroups(t.Context(), "c", []string{"1", "present", "forgotten"}))
	Check(t, s.ForgetNotableGroups(t.Context(), "c", []string{"present"}))
	Check(t, SQL(url, `DO $$ BEGIN ASSERT ARRAY(SELECT group_name FROM notable_groups ORDER BY 1) = '{1,present}'; END $$`))
	ids, err := s.SurplusSeries(t.Context(), "c")
	Check(t, err)
	Equal(t, "the surplus series", fmt.Sprint(ids), "[4 3]")
}
