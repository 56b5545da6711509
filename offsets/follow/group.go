// Package follow holds what was seen of a group after a plan moved it, until its replay is done or it has gone on from a skip.
// Kafka does not tell where a consumer began to read, so all of it rests on members and commits.
// Like package offsets, it uses no network, database or clock.
package follow

import (
	"cmp"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
)

// MaxAge is how long a move is followed.
const MaxAge = 7 * 24 * time.Hour

// MovedGroup is how one group has fared since a plan moved it. It is stored as JSON, and the API gives it as it is.
type MovedGroup struct {
	Name       string           `json:"group"`
	Outcome    reset.FollowUp   `json:"outcome" enum:"following,done,too-fast,overwritten,superseded,timed-out"`
	Detail     string           `json:"detail,omitempty" doc:"Explains an ending other than done."`
	MovedAt    time.Time        `json:"moved_at"`
	IdleAt     time.Time        `json:"idle_at" doc:"It began to read no sooner than this."`
	EndedAt    time.Time        `json:"ended_at,omitzero"`
	Removed    int              `json:"removed,omitempty" doc:"The members that a live move removed."`
	Share      bool             `json:"share,omitempty" doc:"It is a share group, whose start offsets stand for commits."`
	Members    []SeenMember     `json:"members" doc:"At the latest read."`
	Partitions []MovedPartition `json:"partitions" doc:"Those that the plan moved."`
}

// SeenMember is a member that was seen after the move.
type SeenMember struct {
	ID    string    `json:"id"`
	Label string    `json:"label"`
	Since time.Time `json:"since" doc:"When it was first seen."`
}

// MovedPartition is one that the plan moved.
type MovedPartition struct {
	offsets.Partition
	TopicID string    `json:"topic_id,omitempty"`
	From    *int64    `json:"from" doc:"The old position, within the log."`
	To      int64     `json:"to"`
	First   *Sighting `json:"first_commit" doc:"The first that was seen past the target."`
	Latest  *Sighting `json:"latest_commit"`
	DoneAt  time.Time `json:"done_at,omitzero" doc:"When it was seen to be past its replay, or to have gone on from a skip."`
	Unowned bool      `json:"unowned,omitempty" doc:"The group runs, but no member has this partition."`
}

// Sighting is a commit, and when it was first seen.
type Sighting struct {
	Offset int64     `json:"offset"`
	At     time.Time `json:"seen_at"`
	Exact  bool      `json:"exact,omitempty" doc:"It is from __consumer_offsets, so no commit came before it, and its time is the broker's."`
}

// Begin returns the groups that a plan has moved, with nothing seen of them yet.
func Begin(plan *reset.Plan, moves []reset.Move) (groups []*MovedGroup) {
	for rows := range reset.ByGroup(moves) {
		at := plan.WrittenAt.UTC()
		g := &MovedGroup{
			Name: rows[0].Group, Outcome: reset.Following, MovedAt: at, IdleAt: at,
			Removed: plan.Removed[rows[0].Group], Share: rows[0].Share, Members: []SeenMember{},
		}
		for i := range rows {
			if m := &rows[i]; m.Moved() {
				p := MovedPartition{Partition: m.Partition, TopicID: m.TopicID, To: m.To.Value.Offset}
				if m.From.Known {
					p.From = new(m.Watermarks.Value.Clamp(m.From.Value.Offset) + int64(m.Delivered))
				}
				g.Partitions = append(g.Partitions, p)
			}
		}
		if len(g.Partitions) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// Observe takes in a later read of the group, whose commits nothing but its consumers has changed. It reports whether that had news.
func (g *MovedGroup) Observe(h *health.Health) (changed bool) {
	at := h.ReadAt.UTC()
	changed = g.observeMembers(h.Members, at)
	for i := range g.Partitions {
		p := &g.Partitions[i]
		position, found := h.IndexOf(p.Partition)
		if found && p.DoneAt.IsZero() && h.Positions[position].Log.TopicID == p.TopicID {
			changed = p.observe(h, position, at) || changed
		}
	}
	if !h.Running() && !g.Committed() {
		g.IdleAt = h.Began.UTC()
	}
	return changed
}

func (g *MovedGroup) observeMembers(members []offsets.Member, at time.Time) (changed bool) {
	since := make(map[string]time.Time, len(g.Members))
	for _, m := range g.Members {
		since[m.ID] = m.Since
	}
	now := make([]SeenMember, len(members))
	for i := range members {
		now[i] = SeenMember{ID: offsets.Storable(members[i].ID), Label: members[i].Label(), Since: at}
		if first, known := since[now[i].ID]; known {
			now[i].Since = first
		}
	}
	changed, g.Members = !slices.Equal(now, g.Members), now
	return changed
}

func (p *MovedPartition) observe(h *health.Health, i int, at time.Time) (changed bool) {
	was, position := *p, &h.Positions[i]
	p.Unowned = h.State == offsets.Stable && len(h.Members) > 0 && position.Owner == nil
	commit := position.Commit.Value.Offset
	if position.Lag() == offsets.Some[int64](0) { // the start offset that Kafka gives for a share group may stay behind even then
		commit = position.Next()
	}
	if commit > p.Position() {
		p.Latest = &Sighting{Offset: commit, At: at}
		if p.First == nil {
			p.First = p.Latest
		}
	}
	// A consumer commits nothing while there is nothing to read, and never commits past a transaction's last marker.
	reading := position.Owner != nil || h.Committing || h.MembersHidden && h.State == offsets.Stable
	caughtUp := h.AgeAt(i) == offsets.Some[time.Duration](0) && (reading || p.First != nil)
	if caughtUp || p.First != nil && p.Position() >= p.To+p.ReplaySize() {
		p.DoneAt = at
	}
	return *p != was
}

// TakeFirstCommit takes in a partition's very first commit since the move, which reads may well have missed.
func (g *MovedGroup) TakeFirstCommit(first change.FirstCommit) {
	if p := g.partition(first.GroupPartition); p != nil {
		p.First = &Sighting{Offset: first.Offset, At: first.Time.UTC(), Exact: true}
		p.Latest = cmp.Or(p.Latest, p.First)
	}
}

// Position returns the furthest commit that has been seen.
func (p *MovedPartition) Position() int64 {
	if p.Latest == nil {
		return p.To
	}
	return p.Latest.Offset
}

// Committed reports whether a commit has been seen on any moved partition.
func (g *MovedGroup) Committed() bool {
	return slices.ContainsFunc(g.Partitions, func(p MovedPartition) bool { return p.First != nil })
}

// Through reports whether every moved partition is done.
func (g *MovedGroup) Through() bool {
	return !slices.ContainsFunc(g.Partitions, func(p MovedPartition) bool { return p.DoneAt.IsZero() })
}

// End ends the follow-up.
func (g *MovedGroup) End(outcome reset.FollowUp, detail string, at time.Time) {
	g.Outcome, g.Detail, g.EndedAt = outcome, detail, at.UTC()
}
