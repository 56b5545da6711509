package api

import (
	"time"

	"tidemark/offsets/commitlog"
)

// History is a group's figures over a range of time.
type History struct {
	From        time.Time       `json:"from"`
	To          time.Time       `json:"to"`
	StepSeconds float64         `json:"step_seconds" doc:"The usual time between points."`
	Points      []Point         `json:"points"`
	Marks       []Mark          `json:"marks" doc:"The plans and events that changed the group's offsets: the newest 200."`
	Rebalances  []TimelineEntry `json:"rebalances" doc:"Its joins, leaves and rebalances, where __consumer_offsets is followed: the newest 500 of the last 7 days."`
	Cut         string          `json:"cut,omitempty" doc:"What history has left out of the group, and why."`
}

// TimelineEntry is one rebalance of a group.
type TimelineEntry struct {
	commitlog.Rebalance
	Detail string `json:"detail"`
}

// Point is one sample. Lag and its seconds are the highest since the point before. One with no figures is a gap.
type Point struct {
	Time       time.Time `json:"time"`
	Lag        *int64    `json:"lag"`
	LagSeconds *float64  `json:"lag_seconds" doc:"Estimated."`
	Committed  *int64    `json:"committed" doc:"Summed over the partitions."`
	LogEnd     *int64    `json:"log_end"`
}

// Mark is an audit entry on a chart.
type Mark struct {
	Entry   int64     `json:"entry,omitempty"`
	Time    time.Time `json:"time"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
}

// GoneGroups is a page of the groups that history remembers, and that have no commits now.
type GoneGroups struct {
	Items []GoneGroup `json:"items"`
	Total int         `json:"total"`
}

// GoneGroup is one of them.
type GoneGroup struct {
	Name     string    `json:"name"`
	Topics   []string  `json:"topics"`
	LastSeen time.Time `json:"last_seen" doc:"A plan as of this time restores it."`
}
