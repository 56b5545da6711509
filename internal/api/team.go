package api

import (
	"time"

	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

// Cluster is a cluster that the caller may see.
type Cluster struct {
	Name           string      `json:"name"`
	ReadOnly       bool        `json:"read_only"`
	SecondApprover bool        `json:"second_approver"`
	NoLiveMoves    bool        `json:"no_live_moves"`
	Sandbox        bool        `json:"sandbox"`
	Groups         int         `json:"groups"`
	ReadAt         *time.Time  `json:"read_at"`
	Problem        string      `json:"problem,omitempty"`
	Events         Events      `json:"events"`
	Background     *Background `json:"background,omitempty" doc:"Left out while PostgreSQL has not answered."`
}

// Background says how the work of a cluster's leading process stands.
type Background struct {
	HasLeader      bool       `json:"has_leader" doc:"Some process writes history, sends alerts and runs queued plans."`
	HistoryStalled bool       `json:"history_stalled" doc:"History is not being written."`
	HistoryEndsAt  *time.Time `json:"history_ends_at"`
	Problem        string     `json:"problem,omitempty" doc:"What is wrong, with the cause where it is known."`
}

// Events says how moves made outside Tidemark are found.
type Events struct {
	Basis   audit.Basis `json:"basis" enum:"timed-reads,consumer-offsets"`
	Problem string      `json:"problem,omitempty" doc:"Why __consumer_offsets is not followed, or is followed late."`
	Since   *time.Time  `json:"since,omitempty" doc:"It has been followed from then on."`
	ReadAt  *time.Time  `json:"read_at,omitempty" doc:"It has been read up to then."`
	Behind  int64       `json:"behind" doc:"Its records that are yet to be read."`
	Unknown int64       `json:"unknown_records" doc:"Those that were passed over, for their type or version."`
}

// Approval is a second person's go-ahead for a plan.
type Approval struct {
	Override bool   `json:"override,omitempty" doc:"For an admin in an emergency. It needs a reason, and is sent to the destinations of alerts."`
	Reason   string `json:"reason,omitempty"`
}

// ShareRequest asks for a link to one group, or to the groups that pass a filter.
type ShareRequest struct {
	Group   string `json:"group,omitempty"`
	Search  string `json:"q,omitempty"`
	Show    string `json:"show,omitempty" enum:"attention,running,stopped,lagging,abandoned"`
	Team    string `json:"team,omitempty"`
	Frozen  bool   `json:"frozen,omitempty"`
	Expires string `json:"expires,omitempty" doc:"How long it lasts. 7d if not given."`
}

// Share is a link that works with no account.
type Share struct {
	ID        int64     `json:"id"`
	Cluster   string    `json:"cluster"`
	URL       string    `json:"url,omitempty" doc:"Only when it is made."`
	Title     string    `json:"title"`
	Frozen    bool      `json:"frozen"`
	Actor     string    `json:"actor"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Account is someone who can sign in.
type Account struct {
	ID           int64         `json:"id"`
	Name         string        `json:"name"`
	Grants       access.Grants `json:"grants"`
	Disabled     bool          `json:"disabled"`
	SingleSignOn bool          `json:"single_sign_on"`
	Link         string        `json:"link,omitempty" doc:"Sets its password, once, within 24 hours. Only when it is made."`
	Warnings     []string      `json:"warnings,omitempty" doc:"When it is made or changed: where its grants may not do what was meant."`
}

// NewAccount is an account to create.
type NewAccount struct {
	Name   string        `json:"name"`
	Grants access.Grants `json:"grants"`
}

// AccountChange is what to change of an account.
type AccountChange struct {
	Grants   *access.Grants `json:"grants,omitempty"`
	Disabled *bool          `json:"disabled,omitempty"`
	NewLink  bool           `json:"new_link,omitempty"`
}
