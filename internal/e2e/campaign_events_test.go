package e2e

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
)

// moveFromOutside rewinds a group to offset 0 as another tool would, until Kafka takes that.
func (c *campaign) moveFromOutside(s *subject) {
	var commits kadm.Offsets
	for p := range s.start {
		commits.AddOffset(p.Topic, p.ID, 0, -1)
	}
	for c.t.Context().Err() == nil && c.Admin.CommitAllOffsets(c.t.Context(), s.name, commits) != nil {
		time.Sleep(100 * time.Millisecond)
	}
}

// eventsOf lists a group's events, but for those of a rollback or of a member's rewind that franz-go saw too.
func (c *campaign) eventsOf(group string) []api.Entry {
	entries := insist[api.List[api.Entry]](c, func() api.Call { return api.Get("/audit", url.Values{"group": {group}}) })
	return slices.DeleteFunc(entries.Items, func(e api.Entry) bool {
		return !strings.HasPrefix(e.Action, "outside.") || c.witness.sawRollback(e) || c.isMembersOwnRewind(e)
	})
}

// isMembersOwnRewind reports whether an event is of a member that committed late, after its partition had gone to another.
// It fails the test unless franz-go finds the two commits of each row in __consumer_offsets, one after the other.
func (c *campaign) isMembersOwnRewind(event api.Entry) bool {
	if event.Action != "outside.rewind" || event.Origin != "member" {
		return false
	}
	for _, m := range event.Moves {
		var previous int64
		for commit := range c.CommitLog().Of(m.Group) {
			if commit.Partition != m.ID {
				continue
			}
			if previous == *m.From && commit.Offset == *m.To {
				break
			}
			previous = commit.Offset
		}
	}
	c.counts["rewinds by members, each found in the log"]++
	return len(event.Moves) > 0
}

// checkOutsideMove waits for the one event of a group that was moved from outside, and holds it against the old offsets.
func (c *campaign) checkOutsideMove(s *subject) {
	var events []api.Entry
	Eventually(c.t, "the event of "+s.name, func() bool { events = c.eventsOf(s.name); return len(events) > 0 })
	exact := len(events) == 1 && events[0].Action == "outside.rewind" && len(events[0].Moves) == len(s.start)
	for _, m := range events[0].Moves {
		exact = exact && shown(m.From) == offsetIn(s.start, m.Partition) && shown(m.To) == "0"
	}
	if !exact {
		c.t.Fatalf("%s was rewound from %v, and its events are %s", s.name, s.start, asJSON(c.t, events))
	}
	c.counts["outside moves"]++
	s.events = 1
}

// retire checks that the groups of a round have got no false event since, and deletes them.
func (c *campaign) retire(subjects []*subject) {
	names := make([]string, len(subjects))
	for i, s := range subjects {
		names[i] = s.name
		if events := c.eventsOf(s.name); len(s.consumed) == 0 && len(events) != s.events {
			c.t.Errorf("%s was moved from outside %d times, and has the events %s", s.name, s.events, asJSON(c.t, events))
		}
	}
	c.witness.forget(names)
	_, err := c.Admin.DeleteGroups(c.t.Context(), names...)
	Check(c.t, err)
}

// witness reads commits with franz-go all the time. Before 4.0, a new coordinator can go back to older commits than it has acknowledged.
// What Tidemark then reports is excused only if the witness saw that rollback too. On later versions it sees nothing.
type witness struct {
	mu   sync.Mutex
	seen map[string]map[offsets.Partition][]int64 // by group: the offsets in turn, without repeats
}

func (c *campaign) startWitness() {
	c.witness = &witness{seen: map[string]map[offsets.Partition][]int64{}}
	if !KafkaBefore("4.0") {
		return
	}
	admin := kadm.NewClient(c.NewClient())
	go func() {
		for ; c.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
			c.witness.note(admin.FetchManyOffsets(ctx, c.witness.groups()...))
			cancel()
		}
	}()
}

func (w *witness) watch(group string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[group] = map[offsets.Partition][]int64{}
}

func (w *witness) forget(groups []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, group := range groups {
		delete(w.seen, group)
	}
}

func (w *witness) groups() (names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.seen {
		names = append(names, name)
	}
	return names
}

const noCommit = -1

func (w *witness) note(answers kadm.FetchOffsetsResponses) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for group, answer := range answers {
		seen := w.seen[group]
		if seen == nil || answer.Err != nil {
			continue
		}
		now := map[offsets.Partition]int64{}
		for p := range seen {
			now[p] = noCommit
		}
		answer.Fetched.Each(func(o kadm.OffsetResponse) { now[offsets.Partition{Topic: o.Topic, ID: o.Partition}] = o.At })
		for p, at := range now {
			seen[p] = slices.Compact(append(seen[p], at))
		}
	}
}

// sawRollback reports whether, on each row of an event, the witness saw the commit come back to where it had been before.
func (w *witness) sawRollback(event api.Entry) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(event.Moves) > 0 && !slices.ContainsFunc(event.Moves, func(m api.Move) bool {
		to := int64(noCommit)
		if m.To != nil {
			to = *m.To
		}
		seen := w.seen[m.Group][m.Partition]
		first := slices.Index(seen, to)
		return first < 0 || to != noCommit && !slices.Contains(seen[first+1:], to)
	})
}

// inCommitLog reports whether franz-go finds a row's target in __consumer_offsets. If the coordinator still gives the old offset,
// it has gone back on a commit that it took.
func (c *campaign) inCommitLog(m api.Move) bool {
	for commit := range c.CommitLog().Of(m.Group) {
		if commit.Partition == m.ID && fmt.Sprint(commit.Offset) == shown(m.To) {
			return true
		}
	}
	return false
}
