package api

import (
	"time"

	"tidemark/offsets/access"
	"tidemark/offsets/alert"
)

// Alerting is the rules that the caller may manage, and where they hold.
type Alerting struct {
	Alerts       []Alert       `json:"alerts"`
	Rules        []Rule        `json:"rules"`
	Destinations []Destination `json:"destinations"`
}

// Alert is a rule that holds for a group, or for the cluster.
type Alert struct {
	Rule          int64      `json:"rule"`
	Group         string     `json:"group" doc:"Empty for the cluster."`
	SentTo        *int64     `json:"sent_to" doc:"The destination that was told. Null if none was."`
	Firing        bool       `json:"firing" doc:"False during the hold time."`
	Since         time.Time  `json:"since"`
	Evidence      string     `json:"evidence"`
	SilencedUntil *time.Time `json:"silenced_until"`
}

// NewRule is an alert rule to create, or to put in place of one.
type NewRule struct {
	Name string `json:"name,omitempty"`
	alert.Condition
	Destination int64 `json:"destination,omitempty"`
	ToOwners    bool  `json:"to_owners,omitempty" doc:"Send to the destination of each group's owner. The rule's own is then for groups that have none."`
}

// Rule is an alert rule.
type Rule struct {
	ID int64 `json:"id"`
	NewRule
	SilencedUntil *time.Time     `json:"silenced_until"`
	Silences      []GroupSilence `json:"silences"`
	Idle          bool           `json:"idle" doc:"Its maker is no longer an operator."`
	Declared      bool           `json:"declared" doc:"It is in the settings file, and can be changed only there."`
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
	Name       string            `json:"name,omitempty"`
	Kind       alert.Medium      `json:"kind,omitempty" enum:"webhook,slack,teams,pagerduty,alertmanager,email" doc:"webhook, if not given."`
	Slack      bool              `json:"slack,omitempty" doc:"Short for the kind slack."`
	URL        string            `json:"url,omitempty"`
	Headers    map[string]string `json:"headers,omitempty"`
	RoutingKey string            `json:"routing_key,omitempty" doc:"For pagerduty."`
	From       string            `json:"from,omitempty" doc:"For email."`
	To         []string          `json:"to,omitempty" doc:"For email."`
}

// Destination is where notices go. How it is reached is never shown.
type Destination struct {
	ID       int64        `json:"id"`
	Name     string       `json:"name"`
	Kind     alert.Medium `json:"kind" enum:"webhook,slack,teams,pagerduty,alertmanager,email"`
	Slack    bool         `json:"slack"`
	Declared bool         `json:"declared" doc:"It is in the settings file, and can be changed only there."`
	Problem  string       `json:"problem,omitempty"`
}

// NewOwner gives an owner to the groups that match some patterns.
type NewOwner struct {
	Groups      access.Patterns `json:"groups" doc:"Names, in which * is any text. One that starts with ! excludes."`
	Team        string          `json:"team,omitempty"`
	Runbook     string          `json:"runbook,omitempty" doc:"A link."`
	Destination int64           `json:"destination,omitempty" doc:"For the rules that send to owners."`
	Ignore      bool            `json:"ignore,omitempty" doc:"The groups need no attention, and raise no alerts."`
}

// Owner is the owner of some groups.
type Owner struct {
	ID int64 `json:"id"`
	NewOwner
	Declared bool `json:"declared" doc:"It is in the settings file, and can be changed only there."`
	Matches  int  `json:"matches" doc:"How many groups of the latest read its patterns match."`
}
