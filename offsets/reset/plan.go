// Package reset holds the rules for plans: how targets are chosen, what stands in their way, and what came of a write.
// Like package offsets, it uses no network, database or clock.
package reset

import "time"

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
	ID          int64
	Revision    int // rises with every change, so that nobody acts on a plan that they have not seen
	Cluster     string
	ClusterID   string
	Title       string
	Strategy    string // its name
	Options     Options
	State       State
	Detail      string   // why the plan is in that state
	Notes       []string // what the move cannot do
	StateResets []string // for each Streams application with state, the command that clears that
	Summary     Summary
	Actor       string         // who previewed it or, later, who had it applied
	Account     int64          // the actor's; 0 for the demo and the admin token
	Approver    string         // who approved it, or overrode the need for that
	Override    bool           // it was the latter
	Wait        time.Duration  // how long it may be queued once it is approved
	Live        bool           // its running groups are emptied by removing their members
	Disruption  *Disruption    // what that would mean, as of the preview; nil if no group was running
	Removed     map[string]int // by group, how many members it had when they were removed
	FollowUp    FollowUp
	Reason      string
	QuietPeriod time.Duration // how long its groups that commit without members must be still
	UndoOf      int64         // the plan that this one undoes, or 0
	UndoneBy    int64         // the latest plan that has undone all that this one wrote, or 0

	SuggestedMap []string // of topics, if MirrorMaker seems to have given them other names here

	CreatedAt   time.Time
	PreviewedAt time.Time
	ExpiresAt   time.Time
	QueuedAt    time.Time // zero unless it was ever queued
	WrittenAt   time.Time // when the old offsets were saved; zero if nothing was sent to Kafka
	EndedAt     time.Time
}

// StateBeforeApply is the state that the plan waits in until it is written.
func (p *Plan) StateBeforeApply() State {
	if p.QueuedAt.IsZero() {
		return Previewed
	}
	return Queued
}

// Deferred reports whether the plan takes its old offsets when it fires, so that ordinary progress does not make it stale.
// It has waited, for its groups or for approval, or it is live.
func (p *Plan) Deferred() bool { return !p.QueuedAt.IsZero() || p.Approver != "" || p.Live }

// UpdateSummary brings what the plan says of its rows up to date.
func (p *Plan) UpdateSummary(moves []Move, now FreshState) {
	p.Summary = Summarize(moves)
	for _, quiet := range now.Committing {
		p.QuietPeriod = max(p.QuietPeriod, quiet)
	}
}
