package change_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/offsets"
	. "tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	interval = 10 * time.Second
	none     = -1 // for a commit
)

// script reads one group of one topic again and again, and gathers the events.
type script struct {
	state   *State
	now     time.Time
	group   offsets.Group
	epoch   int32 // of its commits
	expires time.Time
	gaps    []error
	lenient bool // the reads may be old
	writes  []Write
	seen    map[string]time.Time

	last     *offsets.Group
	events   []Event
	suspects int
}

func newScript(protocol string) *script {
	return &script{
		state: &State{}, now: time.Unix(1_800_000_000, 0), epoch: offsets.NoEpoch,
		group: offsets.Group{Name: "g", Type: offsets.Classic, State: offsets.Empty, Protocol: protocol},
	}
}

// joined is a group that has had members, and simple one that never has.
func joined() *script { return newScript("consumer") }
func simple() *script { return newScript("") }

func commit(offset int64) offsets.Maybe[offsets.Commit] {
	if offset == none {
		return offsets.Maybe[offsets.Commit]{}
	}
	return offsets.Some(offsets.At(offset))
}

func logOf(partition int) offsets.Log {
	return offsets.Log{
		Topic: "t", ID: int32(partition), TopicID: "id", Watermarks: offsets.Some(offsets.Range{End: 5000}),
	}
}

// read makes one read, which finds a commit for each partition.
func (s *script) read(commits ...int64) *script {
	s.now = s.now.Add(interval)
	topic, g := &offsets.Topic{Name: "t", ID: "id", Logs: make([]offsets.Log, len(commits))}, s.group
	for i, offset := range commits {
		topic.Logs[i] = logOf(i)
		if offset != none {
			g.Positions = append(g.Positions, offsets.Position{
				Log: &topic.Logs[i], Commit: offsets.Some(offsets.Commit{Offset: offset, Epoch: s.epoch}),
			})
		}
	}
	state := &offsets.ClusterState{ClusterID: "c", Topics: map[string]*offsets.Topic{"t": topic}, Gaps: s.gaps}
	if len(g.Positions) > 0 {
		state.Groups, s.last = []offsets.Group{g}, &g
	}
	next, found := s.state.Next(&Read{
		From: s.now.Add(-time.Second), To: s.now, ClusterState: state, AllGroups: true, Interval: interval,
		Writes: s.writes, MembersSeen: s.seen,
		MayBeStale: func(string) bool { return s.lenient }, Expires: func(string) time.Time { return s.expires },
	})
	s.state, s.events, s.suspects = next, append(s.events, found.Events...), s.suspects+len(found.Suspects)
	return s
}

// reads makes a read for each commit, of a topic with one partition.
func (s *script) reads(commits ...int64) *script {
	for _, offset := range commits {
		s.read(offset)
	}
	return s
}

func (s *script) stays(offset int64, reads int) *script {
	for range reads {
		s.read(offset)
	}
	return s
}

func (s *script) runs() *script  { return s.with(func(s *script) { s.group.State = offsets.Stable }) }
func (s *script) stops() *script { return s.with(func(s *script) { s.group.State = offsets.Empty }) }

// memberSeen has another read than the timed ones find a member, just after the last of those.
func (s *script) memberSeen() *script {
	s.seen = map[string]time.Time{"g": s.now.Add(time.Second)}
	return s
}

func (s *script) with(change func(*script)) *script {
	change(s)
	return s
}

// plan applies a plan to partition 0, which ends some seconds after the last read.
func (s *script) plan(from, to int64, result reset.Result, seconds int) *script {
	plan := &reset.Plan{
		ID: int64(len(s.writes) + 1), WrittenAt: s.now.Add(time.Second), EndedAt: s.now.Add(time.Duration(seconds) * time.Second),
	}
	move := MoveOf("g", new(logOf(0)), commit(from), commit(to))
	move.Result = result
	s.writes = append(s.writes, Write{Plan: plan, Moves: []reset.Move{move}})
	return s
}

// restart goes on with a new state, from what the database would hold.
func (s *script) restart(after time.Duration) *script {
	recorded := Recorded{Group: s.last, At: s.now, Memberless: s.groupState().Memberless}
	checkpoint := &Checkpoint{ClusterID: "c", At: s.now, Groups: []Recorded{recorded}, Held: s.state.Held()}
	s.now = s.now.Add(after + time.Millisecond)
	s.state = new(State).Resume(checkpoint, s.now, s.now)
	return s
}

func (s *script) groupState() *GroupState { return s.state.Group("g") }

// told writes the events like "rewind 900>0, jump 0>5".
func (s *script) told() string {
	texts := make([]string, len(s.events))
	for i, e := range s.events {
		texts[i] = string(e.Kind)
		for _, m := range e.Moves {
			texts[i] += fmt.Sprintf(" %s>%s", offsets.OrNone(offsets.OffsetOf(m.From)), offsets.OrNone(offsets.OffsetOf(m.To)))
		}
	}
	return strings.Join(texts, ", ")
}
