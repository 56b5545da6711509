package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

// script reads one group on one partition, and gathers the events.
type script struct {
	diary   *Diary
	player  *Player
	now     time.Time
	last    *health.Health
	plans   []Written
	events  []string
	kept    int
	group   offsets.Group
	log     offsets.Log
	partial bool
}

const (
	interval = 10 * time.Second
	none     = -1
)

func newScript(protocol string) *script {
	return &script{
		diary: NewDiary(&Moment{}, nil), player: NewPlayer(), now: start,
		group: offsets.Group{Name: "g", Type: offsets.Classic, State: offsets.Empty, Protocol: protocol},
		log:   offsets.Log{Partition: offsets.Partition{Topic: "t"}, TopicID: "id", Span: offsets.Some(offsets.Span{End: 5000})},
	}
}

func commit(offset int64) offsets.Maybe[offsets.Commit] {
	if offset == none {
		return offsets.Maybe[offsets.Commit]{}
	}
	return offsets.Some(offsets.At(offset))
}

// reads makes a read for each commit.
func (s *script) reads(commits ...int64) *script {
	for _, offset := range commits {
		s.now = s.now.Add(interval)
		read := &Read{Window: offsets.Window{From: s.now.Add(-time.Second), To: s.now}, ClusterID: "c", Interval: interval, Topics: map[string]*offsets.Topic{}, Partial: s.partial}
		if s.log.TopicID != "" {
			read.Topics["t"] = &offsets.Topic{Name: "t", ID: s.log.TopicID, Logs: []offsets.Log{s.log}}
		}
		if g := s.group; offset != none {
			g.Positions = []offsets.Position{{Log: new(s.log), Commit: commit(offset)}}
			s.last = new(health.Observe(s.last, &g, &health.Read{Began: read.From, Ended: read.To, Settings: offsets.Settings{OffsetsRetention: offsets.Some(time.Minute)}}))
			read.Groups = append(read.Groups, s.last)
		}
		page := s.diary.Write(read, s.plans, false)
		for _, row := range page.Rows {
			_, _ = s.player.Play(row)
		}
		s.kept += len(page.Kept)
		for _, e := range page.Events {
			text := string(e.Kind)
			for _, m := range e.Moves {
				text += fmt.Sprintf(" %s>%s", offsets.Shown(offsets.OffsetOf(m.From)), offsets.Shown(offsets.OffsetOf(m.To)))
			}
			s.events = append(s.events, text)
		}
	}
	return s
}

func (s *script) stays(offset int64, reads int) *script {
	for range reads {
		s.reads(offset)
	}
	return s
}

func (s *script) as(state string) *script {
	s.group.State = state
	return s
}

// plan applies a plan that ends some seconds after the last read.
func (s *script) plan(from, to int64, result offsets.Result, seconds int) *script {
	plan := &offsets.Plan{ID: int64(len(s.plans) + 1), WrittenAt: s.now.Add(time.Second), EndedAt: s.now.Add(time.Duration(seconds) * time.Second)}
	move := moveOf("g", &s.log, commit(from), commit(to))
	move.Result = result
	s.plans = append(s.plans, Written{plan, []offsets.Move{move}})
	return s
}

func (s *script) restart(after time.Duration) *script {
	s.diary, s.now = NewDiary(s.player.Moment(), nil), s.now.Add(after)
	return s
}

func (s *script) change(change func(*script)) *script {
	change(s)
	return s
}

func TestEvents(t *testing.T) {
	member, simple := func() *script { return newScript("consumer") }, func() *script { return newScript("") }
	const runs, rests = offsets.Stable, offsets.Empty
	topic := func(id string) func(*script) { return func(s *script) { s.log.TopicID = id } }
	for name, c := range map[string]struct {
		script *script
		want   string
	}{
		"progress":                       {member().as(runs).reads(1, 5, 5, 90), ""},
		"a member's last commit":         {member().as(runs).reads(1).as(rests).reads(9, 9), ""},
		"a first commit":                 {member().reads(none, 7), ""},
		"a rewind":                       {member().reads(900, 0, 0), "rewind 900>0"},
		"a rewind while running":         {member().as(runs).reads(900, 20), "rewind 900>20"},
		"a jump":                         {member().reads(10, 800), "jump 10>800"},
		"a jump, never with members":     {simple().reads(10).stays(800, 10), "jump 10>800"},
		"commits without members":        {simple().reads(1, 2, 3, 4).stays(4, 200).reads(5).stays(5, 20), ""},
		"those, once a minute":           {simple().stays(1, 6).stays(2, 6).stays(3, 6).stays(4, 6).stays(5, 30), ""},
		"those, after a restart":         {simple().reads(1, 2, 3, 4).restart(time.Hour).reads(5).stays(6, 20), ""},
		"progress while we were down":    {member().reads(10).restart(0).reads(800), ""},
		"progress while Kafka was down":  {member().reads(10).change(func(s *script) { s.now = s.now.Add(time.Hour) }).reads(800), ""},
		"a rewind while we were down":    {member().reads(900).restart(time.Hour).reads(3), "rewind 900>3"},
		"a partial read":                 {member().reads(900).change(func(s *script) { s.partial = true }).reads(none, none, 900), ""},
		"a rewind behind a partial read": {member().reads(900).change(func(s *script) { s.partial = true }).reads(none, 4), "rewind 900>4"},
		"a deletion":                     {member().reads(900, none, none), "deleted 900>none"},
		"expiry":                         {member().as(runs).reads(900).as(rests).stays(900, 7).reads(none), "expired 900>none"},
		"a deleted topic":                {member().reads(900).change(topic("")).reads(none), "topic-deleted 900>none"},
		"a re-created topic":             {member().reads(900).change(topic("new")).reads(3), "topic-recreated 900>none"},
		"one after the other":            {member().reads(900).change(topic("")).reads(none).change(topic("new")).reads(3), "topic-deleted 900>none, topic-recreated"},
		"lost records, told once": {
			member().reads(10).change(func(s *script) { s.log.Span.Value.Start = 50 }).reads(10).change(func(s *script) { s.log.Span.Value.Start = 70 }).reads(10).restart(0).reads(10),
			"lost 10>50",
		},
		"our move":                       {member().reads(900).plan(900, 5, offsets.Verified, 2).reads(5, 5), ""},
		"our move during a read":         {member().reads(900).plan(900, 5, offsets.Verified, 12).reads(900, 5, 5), ""},
		"our move, then a restart":       {member().reads(900).plan(900, 5, offsets.Verified, 12).reads(5).restart(0).reads(5), ""},
		"our move and its undo":          {member().reads(900).plan(900, 5, offsets.Verified, 2).plan(5, 900, offsets.Verified, 3).reads(900), ""},
		"our move, then progress":        {member().reads(900).plan(900, 5, offsets.Verified, 2).as(runs).reads(950), ""},
		"our deletion":                   {member().reads(900).plan(900, none, offsets.Verified, 2).reads(none), ""},
		"our move that lands late":       {member().reads(900).plan(900, 5, offsets.NoAnswer, 2).reads(900, 900, 5), ""},
		"a rewind just before our move":  {member().reads(900).plan(40, 700, offsets.Verified, 2).reads(700), "rewind 900>40"},
		"our rewind, ignored":            {simple().reads(1, 2, 3, 900).plan(900, 5, offsets.Verified, 2).reads(5, 910), "overwritten 5>910"},
		"our rewind, followed":           {simple().reads(1, 2, 3, 900).plan(900, 5, offsets.Verified, 2).reads(5, 400, 910).stays(910, 20), ""},
		"our move, and an old answer":    {member().reads(900).plan(900, 5, offsets.Verified, 2).reads(5, 900, 900, 5), ""},
		"that answer first":              {member().reads(900).plan(900, 5, offsets.Verified, 2).reads(900, 5), ""},
		"our move, put back for good":    {member().reads(900).plan(900, 5, offsets.Verified, 2).reads(5).stays(900, 10), "overwritten 5>900"},
		"our skip, undone before a read": {member().reads(10).plan(10, 11, offsets.MovedOn, 2).reads(10), "overwritten 11>10"},
	} {
		if got := strings.Join(c.script.events, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyMovesAreKept(t *testing.T) {
	s := newScript("consumer").as(offsets.Stable).reads(1, 5, 9).as(offsets.Empty).reads(9)
	if s.kept != 0 || s.plan(9, 2, offsets.Verified, 2).reads(2, 2).kept != 2 || s.reads(0, 0).kept != 4 {
		t.Fatalf("%d samples were kept", s.kept)
	}
}
