package reset

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/human"
)

// Summary sums up a plan's chosen rows. It is stored with the plan, so that lists need not load them.
type Summary struct {
	Rows       int      `json:"rows"` // chosen or not
	Chosen     int      `json:"chosen"`
	Groups     int      `json:"groups"`
	SomeGroups []string `json:"some_groups"` // the first few

	ChosenGroups int `json:"chosen_groups,omitempty" doc:"The groups that have a chosen row."`
	NoOffsets    int `json:"no_offsets,omitempty" doc:"The groups that are deleted and have no offsets. Each has one row, with an empty topic."`

	ReadAgain    int64 `json:"read_again"`
	Skipped      int64 `json:"skipped"`
	LagAfter     int64 `json:"lag_after"`
	MovedSince   int   `json:"moved_since"` // rows that an undo leaves out because they have moved
	Clamped      int   `json:"clamped"`
	FirstCommits int   `json:"first_commits"`
	// The offsets in the log that lie before first commits: a consumer whose reset policy is
	// "earliest" would have read them.
	BeforeFirst int64 `json:"before_first"`

	Untargeted int `json:"untargeted,omitempty" doc:"The rows that these figures leave out, since an obstacle hides their targets."`

	Reread        *Reread `json:"reread,omitempty" doc:"What the groups read again, if their commits come from other logs."`
	ReadElsewhere int64   `json:"read_elsewhere,omitempty" doc:"Those of skipped that the groups have read on the other logs."`
	Checkpoints   int     `json:"checkpoints,omitempty" doc:"The rows with a checkpoint of MirrorMaker's that could be used."`

	// After a deletion, the reset policy decides between these two.
	Deletions      int   `json:"deletions"`
	CouldReadAgain int64 `json:"could_read_again"`
	CouldSkip      int64 `json:"could_skip"`
	UnknownLogs    int   `json:"unknown_logs,omitempty" doc:"Deletions that those two leave out, since their logs cannot be read."`

	Share ShareSummary `json:"share,omitzero" required:"false" doc:"Absent unless a share group is moved."`

	Blockers []Blocker      `json:"blockers,omitempty"`
	Results  map[Result]int `json:"results,omitempty"`
}

// Blocker gathers the chosen rows that share a kind of obstacle.
type Blocker struct {
	Obstacle Obstacle `json:"obstacle"`
	Rows     int      `json:"rows"`
	Causes   int      `json:"causes"`
	Examples []string `json:"examples"` // the first few causes, each naming its group or partition
	// LookDead is set on a queued plan whose members have been silent for a while, and so may be gone.
	LookDead bool `json:"look_dead,omitempty"`
}

const examplesKept = 5

// Summarize sums up a plan's rows.
func Summarize(moves []Move) Summary {
	s := Summary{Rows: len(moves), Results: map[Result]int{}, Reread: sumRereads(moves)}
	var previous *Move
	for rows := range ByGroup(moves) {
		s.Groups++
		if len(s.SomeGroups) < examplesKept {
			s.SomeGroups = append(s.SomeGroups, rows[0].Group)
		}
		if slices.ContainsFunc(rows, func(m Move) bool { return m.Chosen }) {
			s.ChosenGroups++
		}
		for i := range rows {
			m := &rows[i]
			if !m.Chosen {
				if m.Note == noteMovedSince {
					s.MovedSince++
				}
				continue
			}
			s.Chosen++
			if m.Result != "" {
				s.Results[m.Result]++
			}
			if m.Obstacle != "" {
				s.addObstacle(m, previous)
				previous = m
			}
			unwritten := m.Result == LeftAlone || m.Result == Refused || m.Result == Overwritten
			switch {
			case unwritten:
			case m.NoOffset():
				s.NoOffsets++
			case (m.hasTarget() || m.Delete && m.Obstacle == "") && m.Obstacle != PastEnd:
				s.addEffect(m)
			default:
				s.Untargeted++
			}
		}
	}
	return s
}

func (s *Summary) addEffect(m *Move) {
	watermarks := m.Watermarks.Value
	if m.Share {
		s.Share.add(m)
	}
	if m.Delete {
		s.Deletions++
		if !m.Watermarks.Known {
			s.UnknownLogs++
		} else if m.From.Known {
			s.CouldReadAgain += watermarks.End - watermarks.Start - m.unread()
			s.CouldSkip += m.unread()
		}
		return
	}
	to := watermarks.Clamp(m.To.Value.Offset)
	s.LagAfter += watermarks.End - to
	s.ReadAgain += m.ReadAgain()
	s.Skipped += m.Skipped()
	if m.Clamped {
		s.Clamped++
	}
	if m.Translation != nil && m.Translation.Checkpoint.usable() {
		s.Checkpoints++
	}
	if m.ReadElsewhere() {
		s.ReadElsewhere += m.Skipped()
	} else if !m.From.Known {
		s.FirstCommits++
		s.BeforeFirst += to - watermarks.Start
	}
}

func (s *Summary) addObstacle(m, previous *Move) {
	b := s.Blocker(m.Obstacle)
	if b == nil {
		s.Blockers = append(s.Blockers, Blocker{Obstacle: m.Obstacle})
		b = &s.Blockers[len(s.Blockers)-1]
	}
	b.Rows++
	ofGroup := m.Obstacle.OfGroup()
	if ofGroup && previous != nil && previous.Group == m.Group && previous.Obstacle == m.Obstacle {
		return
	}
	b.Causes++
	if len(b.Examples) == examplesKept {
		return
	}
	if ofGroup {
		b.Examples = append(b.Examples, fmt.Sprintf("%s: %s", m.Group, m.Cause))
	} else {
		b.Examples = append(b.Examples, fmt.Sprintf("%s on %s: %s", m.Group, m.Partition, m.Cause))
	}
}

// Blocker returns the rows held up by a kind of obstacle, or nil.
func (s *Summary) Blocker(obstacle Obstacle) *Blocker {
	for i := range s.Blockers {
		if s.Blockers[i].Obstacle == obstacle {
			return &s.Blockers[i]
		}
	}
	return nil
}

// MembersLookDead reports whether a queued plan waits only for members that may be gone.
func (s *Summary) MembersLookDead() bool { return len(s.Blockers) == 1 && s.Blockers[0].LookDead }

// NeverRead counts the skipped offsets that the groups have not read on another log either.
func (s *Summary) NeverRead() int64 { return s.Skipped - s.ReadElsewhere }

// Written counts the rows that are known to have been written.
func (s *Summary) Written() int { return s.Results[Verified] + s.Results[MovedOn] }

// CanWait reports whether nothing but running groups holds the plan up.
func (s *Summary) CanWait() bool {
	return !slices.ContainsFunc(s.Blockers, func(b Blocker) bool { return !b.Obstacle.EndsWithConsumers() })
}

// CanExport reports whether every chosen row has a valid target, whoever is to write it.
func (s *Summary) CanExport() bool {
	return !slices.ContainsFunc(s.Blockers, func(b Blocker) bool { return !b.Obstacle.EndsWithConsumers() && b.Obstacle != External })
}

// Refusal says that the plan was not applied, and why.
func (s *Summary) Refusal() string { return "Nothing was written. " + s.Obstacles() }

// Obstacles names what holds the plan up.
func (s *Summary) Obstacles() string {
	causes := make([]string, len(s.Blockers))
	for i, b := range s.Blockers {
		causes[i] = strings.Join(b.Examples, "; ")
		if rest := b.Causes - len(b.Examples); rest > 0 {
			causes[i] += fmt.Sprintf("; and %s more like that", human.Number(rest))
		}
	}
	return strings.Join(causes, "; ") + "."
}

// Cautions words what a user might not expect of the plan.
func (s *Summary) Cautions() []string {
	var cautions []string
	if s.Deletions > 0 {
		whose, setting := s.resetPolicy()
		cautions = append(cautions, fmt.Sprintf("Where an offset is deleted, the %s's reset policy decides where it goes on. "+
			"With %s=earliest it reads %s again. With latest it skips %s, and whatever arrives before it starts.",
			whose, setting, human.Count(s.CouldReadAgain, "offset"), human.Number(s.CouldSkip)))
	}
	if s.UnknownLogs > 0 {
		cautions = append(cautions, "These counts leave out "+human.Count(s.UnknownLogs, "partition")+" whose log cannot be read.")
	}
	if s.Clamped > 0 {
		cautions = append(cautions, fmt.Sprintf(
			"On %s the target lies outside the log, and is clamped to it.", human.Count(s.Clamped, "partition"),
		))
	}
	if s.FirstCommits > 0 {
		cautions = append(cautions, fmt.Sprintf("This makes the first commit on %s, which leaves %s before it unread.",
			human.Count(s.FirstCommits, "partition"), human.Count(s.BeforeFirst, "offset")))
	}
	return append(cautions, s.Share.cautions()...)
}

// ResultCounts counts the results in words.
func (s *Summary) ResultCounts() string {
	var parts []string
	for _, result := range []Result{Verified, MovedOn, Overwritten, Acknowledged, Refused, NoAnswer, LeftAlone} {
		if n := s.Results[result]; n > 0 {
			parts = append(parts, human.Number(n)+" "+result.Words())
		}
	}
	return fmt.Sprintf("%s: %s.", human.Count(s.Chosen, "partition"), strings.Join(parts, ", "))
}
