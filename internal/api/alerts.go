package api

import (
	"time"

	"tidemark/offsets/alert"
)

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
