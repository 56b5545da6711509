package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/reset"
)

// logScript writes what happens to one group's commit on one partition, as records of __consumer_offsets.
type logScript struct {
	records []commitlog.Record
	writes  []change.Write
	now     time.Time
	at      offsets.Maybe[offsets.Commit]
}

var loggedPartition = offsets.Partition{Topic: "t"}

func logged() *logScript { return &logScript{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)} }

func (s *logScript) add(r commitlog.Record) *logScript {
	s.now = s.now.Add(time.Second)
	r.Offset, r.Batch, r.Time, r.Group, r.Partition = int64(len(s.records)), int64(len(s.records)), s.now, "g", loggedPartition
	s.records = append(s.records, r)
	return s
}

func (s *logScript) wait(d time.Duration) *logScript {
	s.now = s.now.Add(d)
	return s
}

func (s *logScript) commitsWith(epoch int32, pause time.Duration, at ...int64) *logScript {
	for _, offset := range at {
		s.at = offsets.Some(offsets.Commit{Offset: offset, Epoch: epoch})
		s.wait(pause).add(commitlog.Record{Kind: commitlog.Commit, Commit: s.at.Value})
	}
	return s
}

func (s *logScript) commits(at ...int64) *logScript { return s.commitsWith(offsets.NoEpoch, 0, at...) }

func (s *logScript) deletes() *logScript {
	s.at = offsets.Maybe[offsets.Commit]{}
	return s.add(commitlog.Record{Kind: commitlog.Commit, Tombstone: true})
}

func (s *logScript) members(n int) *logScript {
	return s.add(commitlog.Record{Kind: commitlog.Generation, Protocol: "consumer", Members: make([]offsets.Member, n)})
}

func (s *logScript) ran(at int64) *logScript { return s.members(1).commits(at).members(0) }

func (s *logScript) plans(to int64) *logScript {
	m := change.MoveOf("g", &offsets.Log{Partition: loggedPartition}, s.at, offsets.Some(offsets.At(to)))
	m.Result = reset.Verified
	plan := &reset.Plan{ID: int64(len(s.writes) + 1), WrittenAt: s.now.Add(time.Millisecond), EndedAt: s.now.Add(1500 * time.Millisecond)}
	s.writes = append(s.writes, change.Write{Plan: plan, Moves: []reset.Move{m}})
	return s.commits(to)
}

// events follows the script one record at a time, and starts over from its stored place before some of them.
func (s *logScript) events(restarts ...int) string {
	logs := []offsets.Log{{Partition: loggedPartition}}
	evidence := &change.Evidence{
		Writes: s.writes, State: &offsets.ClusterState{Topics: map[string]*offsets.Topic{"t": {Logs: logs}}},
		Retention: offsets.Some(7 * 24 * time.Hour),
	}
	var events, held []change.Event
	log, classifier := commitlog.NewLog(0, 0, false), change.NewLogClassifier(10*time.Second, nil)
	classify := func(now time.Time) {
		changes := log.TakeNews().Changes
		for i := range changes {
			changes[i].Seen = offsets.Window{From: now.Add(-time.Millisecond), To: now}
		}
		result := classifier.Classify(changes, evidence, now)
		events = append(events, result.Events...)
		held = slices.DeleteFunc(append(held, result.Held...), func(jump change.Event) bool {
			return slices.ContainsFunc(result.Released, func(e change.Event) bool { return e.LogOffset == jump.LogOffset })
		})
	}
	for i := range s.records {
		if slices.Contains(restarts, i) {
			log, classifier = commitlog.NewLog(0, log.Place(), true), change.NewLogClassifier(10*time.Second, held)
			for j := range i {
				log.Apply(&s.records[j])
			}
		}
		log.Apply(&s.records[i])
		classify(s.records[i].Time)
	}
	classify(s.now.Add(time.Hour))
	var texts []string
	for _, e := range events {
		from, to := offsets.OffsetOf(e.Moves[0].From), offsets.OffsetOf(e.Moves[0].To)
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s %s>%s %s", e.Kind, offsets.OrNone(from), offsets.OrNone(to), e.Origin)))
	}
	return strings.Join(texts, ", ")
}

func TestWhatTheLogMakesOfEachChange(t *testing.T) {
	const minute, week = time.Minute, 7 * 24 * time.Hour
	ten := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	for name, c := range map[string]struct {
		script *logScript
		want   string
	}{
		"a member comes, commits and goes":    {logged().ran(10).ran(20), ""},
		"a member's rewind, read past":        {logged().members(1).commits(10, 2, 20), "rewind 10>2 member"},
		"three skips by a tool":               {logged().ran(1).commits(2, 3, 4), "jump 1>2 outside, jump 2>3 outside, jump 3>4 outside"},
		"a group made by a tool":              {logged().commits(5, 9), "first-commit none>5 outside, jump 5>9 outside"},
		"a consumer that commits epochs":      {logged().commitsWith(0, 0, 1, 2), ""},
		"a tool beside it":                    {logged().commitsWith(0, 0, 1, 2, 3).commits(50), "jump 3>50 outside"},
		"a consumer that commits none":        {logged().commits(ten...).commits(50), ""},
		"a rewind beside it":                  {logged().commits(ten...).commits(3, 11), "rewind 10>3 outside"},
		"a jump long after it has stopped":    {logged().commits(ten...).wait(20 * minute).commits(50), "jump 10>50 outside"},
		"checkpoints by the clock":            {logged().ran(1).commitsWith(-1, 5*minute, 1, 1, 1, 2, 3), ""},
		"a deletion":                          {logged().ran(10).wait(week - minute).deletes(), "deleted 10>none outside"},
		"an expiry":                           {logged().ran(10).wait(week).deletes(), "expired 10>none"},
		"plans":                               {logged().ran(10).plans(2).plans(30).ran(31), ""},
		"a tool that repeats a plan":          {logged().ran(10).plans(20).plans(10).commits(20), "overwritten 10>20 outside"},
		"a member that takes no notice of it": {logged().ran(10).plans(50).members(1).commits(11), "overwritten 50>11 member"},
		"that, but much later":                {logged().ran(10).plans(50).wait(90 * minute).commits(11), "rewind 50>11 outside"},
	} {
		if got := c.script.events(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestConsumerThatKeepsGoingBackDoesNotFloodTheAuditLog(t *testing.T) {
	s := logged().members(1)
	for range 1000 {
		s.commits(10, 5)
	}
	if got := strings.Count(s.members(0).commits(1).events(), "rewind"); got != 201 {
		t.Fatalf("there are %d events, and not 200 by the member and one from outside", got)
	}
}

func TestRestartsChangeNoEventOfTheLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := logged()
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 11), 1, 40).Draw(t, "steps") {
			switch at := s.at.Value.Offset; step {
			case 0, 1:
				s.members(step)
			case 2:
				s.deletes()
			case 3:
				s.commits(at / 2)
			case 4:
				s.wait(2 * time.Minute)
			case 5:
				s.commitsWith(0, 0, at+1)
			default:
				s.commits(at + 1)
			}
		}
		restarts := rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "restarts")
		if got, want := s.events(restarts...), s.events(); got != want {
			t.Fatalf("with restarts: %s\nwithout: %s", got, want)
		}
	})
}
