package reset

import (
	"iter"
	"slices"
	"strings"

	"tidemark/offsets"
)

// Obstacle is the kind of thing that keeps a row from being moved.
type Obstacle string

// The obstacles. Each but Unmovable and External has a way out: waiting, or one of the Options.
const (
	Running    Obstacle = "running"
	Committing Obstacle = "committing" // running, without members
	NoGroup    Obstacle = "no-group"
	PastEnd    Obstacle = "past-end"
	OtherLog   Obstacle = "other-log" // the offset was saved on another cluster, or the topic was re-created
	External   Obstacle = "external"  // the offsets live in a source
	Unmovable  Obstacle = "unmovable"
)

// EndsWithConsumers reports whether the obstacle goes away when the group stops.
func (o Obstacle) EndsWithConsumers() bool { return o == Running || o == Committing }

// OfGroup reports whether the obstacle is the whole group's, and so is told once for all its rows.
func (o Obstacle) OfGroup() bool { return o.EndsWithConsumers() || o == NoGroup || o == External }

// Result is how the write of one row ended.
type Result string

// The results.
const (
	Verified     Result = "verified"
	MovedOn      Result = "moved-on" // acknowledged, but a consumer committed before the read-back
	Refused      Result = "refused"
	NoAnswer     Result = "unconfirmed"
	Acknowledged Result = "acknowledged" // but the target has not been read back
	LeftAlone    Result = "left-alone"   // the group passed the target while the plan was queued
	Overwritten  Result = "overwritten"  // in a live move, a removed member committed over the target
)

// Written reports whether the row is known to have been written.
func (r Result) Written() bool { return r == Verified || r == MovedOn }

// MayHaveWritten reports whether the row was written, or may have been.
func (r Result) MayHaveWritten() bool { return r != "" && r != Refused && r != LeftAlone }

// Move is one row of a plan.
type Move struct {
	offsets.GroupPartition
	TopicID    string
	Watermarks offsets.Maybe[offsets.Range]
	From       offsets.Maybe[offsets.Commit]
	To         offsets.Maybe[offsets.Commit] // unknown for a deletion, and where an obstacle hides the target
	Share      bool                          // the group is a share group, or is created as one, and these are its start offsets
	Delivered  int32                         // as in offsets.Position, before the move
	Delete     bool
	Chosen     bool
	Clamped    bool
	Note       string // explains the clamp, or why the row started unselected
	Obstacle   Obstacle
	Result     Result
	Cause      string // explains the obstacle or the result

	Translation *Translation // nil unless the target comes from a commit that counts another log
}

// Change counts the offsets that the move skips (above 0) or has the group read again (below 0).
// It is unknown where the consumer's reset policy decides one side of it.
func (m *Move) Change() offsets.Maybe[int64] {
	if !m.From.Known || !m.To.Known || !m.Watermarks.Known {
		return offsets.Maybe[int64]{}
	}
	return offsets.Some(m.Watermarks.Value.Clamp(m.To.Value.Offset) - m.Watermarks.Value.Clamp(m.From.Value.Offset))
}

// ShouldWrite reports whether the row is to be written, or was.
func (m *Move) ShouldWrite() bool { return m.Chosen && m.Result != LeftAlone }

func (m *Move) block(obstacle Obstacle, cause string) { m.Obstacle, m.Cause = obstacle, cause }

// ByGroup splits a plan's rows, which are always in Row order, by group.
func ByGroup(moves []Move) iter.Seq[[]Move] {
	return offsets.Runs(moves, func(m *Move) string { return m.Group })
}

// Chosen returns the chosen rows, which must not be changed: if all are chosen, they are not copied.
func Chosen(moves []Move) []Move {
	for i := range moves {
		if !moves[i].Chosen {
			return slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return !m.Chosen })
		}
	}
	return moves
}

// FindMove finds a row among a plan's rows, or returns nil.
func FindMove(moves []Move, row offsets.GroupPartition) *Move {
	i, found := slices.BinarySearchFunc(moves, row, func(m Move, want offsets.GroupPartition) int { return m.Compare(want) })
	if !found {
		return nil
	}
	return &moves[i]
}

// Words names the result for people.
func (r Result) Words() string {
	if r == MovedOn {
		return "written, then moved on"
	}
	return strings.ReplaceAll(string(r), "-", " ")
}
