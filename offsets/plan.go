package offsets

import (
	"iter"
	"slices"
	"time"
)

// State is how far a plan has come.
type State string

// The states of a plan. All but the first four are final, though a commit that lands late can
// still settle an unconfirmed plan.
const (
	Previewed   State = "preview"
	Awaiting    State = "awaiting-approval"
	Queued      State = "queued"
	Applying    State = "applying"
	Applied     State = "applied"
	Partial     State = "partial"
	Failed      State = "failed"
	Unconfirmed State = "unconfirmed"
	Stale       State = "stale"
	Cancelled   State = "cancelled"
	Expired     State = "expired"
)

// Final reports whether nothing more will be written for the plan.
func (s State) Final() bool { return s != Previewed && s != Awaiting && s != Queued && s != Applying }

// Undoable reports whether a plan in this state wrote something, or may have.
func (s State) Undoable() bool { return s == Applied || s == Partial || s == Unconfirmed }

// Plan is one change to committed offsets, without its rows.
type Plan struct {
	ID        int64
	Revision  int // rises with every change, so that nobody acts on a plan that they have not seen
	Cluster   string
	ClusterID string
	Title     string
	Strategy  Strategy
	Options   Options
	State     State
	Detail    string   // why the plan is in that state
	Notes     []string // what the move cannot do
	Summary   Summary
	Actor     string        // who previewed it or, later, who had it applied
	Account   int64         // the actor's; 0 for the demo and the admin token
	Approver  string        // who approved it, or overrode the need for that
	Override  bool          // it was the latter
	Wait      time.Duration // how long it may be queued once it is approved
	Reason    string
	Quiet     time.Duration // how long its groups that commit without members must be still
	UndoOf    int64         // the plan that this one undoes, or 0
	UndoneBy  int64         // the latest plan that has undone all that this one wrote, or 0

	CreatedAt   time.Time
	PreviewedAt time.Time
	ExpiresAt   time.Time
	QueuedAt    time.Time // zero unless it was ever queued
	WrittenAt   time.Time // when the old offsets were saved; zero if nothing was sent to Kafka
	EndedAt     time.Time
}

// Waiting is the state that the plan waits in until it is written.
func (p *Plan) Waiting() State {
	if p.QueuedAt.IsZero() {
		return Previewed
	}
	return Queued
}

// Bound reports whether the plan has waited, for its groups or for approval, so that ordinary progress does not make it stale.
func (p *Plan) Bound() bool { return !p.QueuedAt.IsZero() || p.Approver != "" }

// Describe brings what the plan says of its rows up to date.
func (p *Plan) Describe(moves []Move, now Present) {
	p.Summary = Summarize(moves)
	for _, quiet := range now.Committing {
		p.Quiet = max(p.Quiet, quiet)
	}
}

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

// Passes reports whether the obstacle goes away when the group stops.
func (o Obstacle) Passes() bool { return o == Running || o == Committing }

// OfGroup reports whether the obstacle is the whole group's, and so is told once for all its rows.
func (o Obstacle) OfGroup() bool { return o.Passes() || o == NoGroup || o == External }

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
)

// Written reports whether the row is known to have been written.
func (r Result) Written() bool { return r == Verified || r == MovedOn }

// MayHaveWritten reports whether the row was written, or may have been.
func (r Result) MayHaveWritten() bool { return r != "" && r != Refused && r != LeftAlone }

// Move is one row of a plan.
type Move struct {
	Row
	TopicID  string
	Span     Maybe[Span]
	From     Maybe[Commit]
	To       Maybe[Commit] // unknown for a deletion, and where an obstacle hides the target
	Delete   bool
	Chosen   bool
	Clamped  bool
	Note     string // explains the clamp, or why the row started unselected
	Obstacle Obstacle
	Result   Result
	Cause    string // explains the obstacle or the result
}

// Change counts the offsets that the move skips (above 0) or has the group read again (below 0).
// It is unknown where the consumer's reset policy decides one side of it.
func (m *Move) Change() Maybe[int64] {
	if !m.From.Known || !m.To.Known || !m.Span.Known {
		return Maybe[int64]{}
	}
	return Some(m.Span.Value.Clamp(m.To.Value.Offset) - m.Span.Value.Clamp(m.From.Value.Offset))
}

// Due reports whether the row is to be written, or was.
func (m *Move) Due() bool { return m.Chosen && m.Result != LeftAlone }

func (m *Move) block(obstacle Obstacle, cause string) { m.Obstacle, m.Cause = obstacle, cause }

// Runs splits items into their runs of equal keys.
func Runs[T any, K comparable](items []T, key func(*T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			first, n := key(&rest[0]), 1
			for n < len(rest) && key(&rest[n]) == first {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// ByGroup splits a plan's rows, which are always in Row order, by group.
func ByGroup(moves []Move) iter.Seq[[]Move] {
	return Runs(moves, func(m *Move) string { return m.Group })
}

// Chosen returns a copy of the chosen rows.
func Chosen(moves []Move) []Move {
	return slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return !m.Chosen })
}

// FindMove finds a row among a plan's rows, or returns nil.
func FindMove(moves []Move, row Row) *Move {
	i, found := slices.BinarySearchFunc(moves, row, func(m Move, want Row) int { return m.Compare(want) })
	if !found {
		return nil
	}
	return &moves[i]
}

// Names lists the distinct groups and topics of some rows, each in order.
func Names[T interface{ Place() Row }](rows []T) (groups, topics []string) {
	var last Row
	for i := range rows {
		row := rows[i].Place()
		if i == 0 || row.Group != last.Group {
			groups = append(groups, row.Group)
		}
		if i == 0 || row.Topic != last.Topic {
			topics = append(topics, row.Topic)
		}
		last = row
	}
	slices.Sort(groups)
	slices.Sort(topics)
	return slices.Compact(groups), slices.Compact(topics)
}

// Place returns the row itself, also of the types that embed one.
func (r Row) Place() Row { return r }
