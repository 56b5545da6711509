package api

import (
	"time"

	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
)

// Cluster is a cluster that the caller may see.
type Cluster struct {
	Name           string     `json:"name"`
	ReadOnly       bool       `json:"read_only"`
	SecondApprover bool       `json:"second_approver"`
	NoLiveMoves    bool       `json:"no_live_moves"`
	Sandbox        bool       `json:"sandbox"`
	Groups         int        `json:"groups"`
	ReadAt         *time.Time `json:"read_at"`
	Problem        string     `json:"problem,omitempty"`
	Events         Events     `json:"events"`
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
	Override bool   `json:"override,omitempty" doc:"For an admin in an emergency. It needs a reason, and is sent to every destination."`
	Reason   string `json:"reason,omitempty"`
}

// ShareRequest asks for a link to one group, or to the groups that pass a filter.
type ShareRequest struct {
	Group   string `json:"group,omitempty"`
	Search  string `json:"q,omitempty"`
	Show    string `json:"show,omitempty" enum:"attention,running,stopped,lagging"`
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

// Alerting is the rules that the caller may manage, and where they hold.
type Alerting struct {
	Alerts       []Alert       `json:"alerts"`
	Rules        []Rule        `json:"rules"`
	Destinations []Destination `json:"destinations"`
}

// Alert is a rule that holds for a group.
type Alert struct {
	Rule          int64      `json:"rule"`
	Group         string     `json:"group"`
	Firing        bool       `json:"firing" doc:"False during the hold time."`
	Since         time.Time  `json:"since"`
	Evidence      string     `json:"evidence"`
	SilencedUntil *time.Time `json:"silenced_until"`
}

// NewRule is an alert rule to create.
type NewRule struct {
	Name string `json:"name,omitempty"`
	alert.Condition
	Destination int64 `json:"destination"`
}

// Rule is an alert rule.
type Rule struct {
	ID int64 `json:"id"`
	NewRule
	SilencedUntil *time.Time     `json:"silenced_until"`
	Silences      []GroupSilence `json:"silences"`
	Idle          bool           `json:"idle" doc:"Its owner is no longer an operator."`
}

// GroupSilence is a group that a rule sends nothing about.
type GroupSilence struct {
	Group string    `json:"group"`
	Until time.Time `json:"until"`
}

// Silence keeps a rule from sending anything, or anything about one group.
type Silence struct {
	Group string `json:"group,omitempty"`
	For   string `json:"for" doc:"Like 2h. 0s ends a silence."`
}

// NewDestination is a destination to create.
type NewDestination struct {
	Name  string `json:"name,omitempty"`
	URL   string `json:"url"`
	Slack bool   `json:"slack,omitempty"`
}

// Destination is where notices go. Its URL is never shown.
type Destination struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	Slack   bool   `json:"slack"`
	Problem string `json:"problem,omitempty"`
}
