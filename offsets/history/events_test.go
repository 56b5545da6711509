package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
)

// script records one group on one partition, and gathers the events that concern its log.
type script struct {
	changes  *change.State
	detector *ChangeDetector
	chunk    *tape
	now      time.Time
	last     *health.Health
	events   []string
	kept     int
	group    offsets.Group
	log      offsets.Log
}

const (
	interval = 10 * time.Second
	none     = -1
)

func newScript() *script {
	return &script{
		changes: &change.State{}, detector: NewChangeDetector(&PastState{}, nil), chunk: newTape(0), now: start,
		group: offsets.Group{Name: "g", Type: offsets.Classic, State: offsets.Empty, Protocol: "consumer"},
		log:   offsets.Log{Partition: offsets.Partition{Topic: "t"}, TopicID: "id", Watermarks: offsets.Some(offsets.Range{End: 5000})},
	}
}

// reads makes a read for each commit.
func (s *script) reads(commits ...int64) *script {
	for _, offset := range commits {
		s.now = s.now.Add(interval)
		window := offsets.Window{From: s.now.Add(-time.Second), To: s.now}
		state := &offsets.ClusterState{ClusterID: "c", Topics: map[string]*offsets.Topic{}}
		if s.log.TopicID != "" {
			state.Topics["t"] = &offsets.Topic{Name: "t", ID: s.log.TopicID, Logs: []offsets.Log{s.log}}
		}
		if offset != none {
			state.Groups = []offsets.Group{s.group}
			state.Groups[0].Positions = []offsets.Position{{Log: new(s.log), Commit: offsets.Some(offsets.At(offset))}}
		}
		var found change.Result
		s.changes, found = s.changes.Next(&change.Read{Window: window, ClusterState: state, AllGroups: true, Interval: interval})
		read := &Read{Window: window, ClusterID: "c", Interval: interval, Topics: state.Topics, Changes: s.changes}
		if offset != none {
			s.last = new(health.Observe(s.last, &state.Groups[0], &health.Read{Began: read.From, Ended: read.To, Changes: s.changes}))
			read.Groups = append(read.Groups, s.last)
		}
		s.take(s.detector.Detect(read, false), found.Events)
	}
	return s
}

func (s *script) take(batch *WriteBatch, moves []change.Event) {
	s.chunk.write(batch.Samples...)
	s.kept += len(batch.Kept)
	for _, e := range append(moves, batch.Events...) {
		text := string(e.Kind)
		for _, m := range e.Moves {
			text += fmt.Sprintf(" %s>%s", offsets.OrNone(offsets.OffsetOf(m.From)), offsets.OrNone(offsets.OffsetOf(m.To)))
		}
		s.events = append(s.events, text)
	}
}

func (s *script) restart() *script {
	player := NewPlayer()
	if err := s.chunk.play(func(d Decoded) error { _, err := player.Play(d); return err }); err != nil {
		panic(err)
	}
	past := player.State()
	s.now = s.now.Add(time.Second)
	s.detector, s.changes = NewChangeDetector(past, nil), new(change.State).Resume(past.Checkpoint(nil), s.now, s.now)
	return s
}

func (s *script) with(change func(*script)) *script {
	change(s)
	return s
}

func TestEvents(t *testing.T) {
	topic := func(id string) func(*script) { return func(s *script) { s.log.TopicID = id } }
	trim := func(start int64) func(*script) { return func(s *script) { s.log.Watermarks.Value.Start = start } }
	for name, c := range map[string]struct {
		script *script
		want   string
	}{
		"a deleted topic":    {newScript().reads(900).with(topic("")).reads(none), "topic-deleted 900>none"},
		"a re-created topic": {newScript().reads(900).with(topic("new")).reads(3), "topic-recreated 900>none"},
		"one after the other": {
			newScript().reads(900).with(topic("")).reads(none).with(topic("new")).reads(3), "topic-deleted 900>none, topic-recreated",
		},
		"lost records, told once": {
			newScript().reads(10).with(trim(50)).reads(10).with(trim(70)).reads(10).restart().reads(10), "lost 10>50",
		},
		"a rewind while we were down": {newScript().reads(900).restart().reads(3).restart().reads(3), "rewind 900>3"},
	} {
		if got := strings.Join(c.script.events, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyMovesAreKept(t *testing.T) {
	state := func(state string) func(*script) { return func(s *script) { s.group.State = state } }
	s := newScript().with(state(offsets.Stable)).reads(1, 5, 9).with(state(offsets.Empty)).reads(9)
	if s.kept != 0 || s.reads(2, 2).kept != 2 || s.reads(0, 0).kept != 4 {
		t.Fatalf("%d samples were kept", s.kept)
	}
}
