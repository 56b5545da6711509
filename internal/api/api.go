// Package api holds the types of Tidemark's JSON API, and a client for it. An unknown value is null.
package api

import (
	"time"

	"tidemark/offsets/health"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1"

// MaxLimit is the most items or rows of one page.
const MaxLimit = 100_000

// Error is the body of every answer whose status is not 2xx.
type Error struct {
	Status  int     `json:"status"`
	Message string  `json:"message"`
	Field   *string `json:"field" doc:"The parameter or field at fault, if there is one."`
}

func (e *Error) Error() string { return e.Message }

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

// List is a page of a list that is ordered newest first.
type List[T any] struct {
	Items      []T    `json:"items"`
	NextBefore *int64 `json:"next_before" doc:"Pass as before for the next page. Null on the last."`
}

// Groups is a page of groups, from the latest timed read.
type Groups struct {
	Items    []Group   `json:"items"`
	Total    int       `json:"total"`
	ReadAt   time.Time `json:"read_at"`
	Problems []string  `json:"problems" doc:"Why the list may be old or incomplete."`
}

// Group is where a consumer group stands.
type Group struct {
	Name   string        `json:"name"`
	Type   string        `json:"type" doc:"classic, consumer, streams or share; for a source, sql or zookeeper"`
	Source string        `json:"source,omitempty" doc:"Where its offsets live, if not in Kafka."`
	State  *string       `json:"state"`
	Status health.Status `json:"status" enum:"losing-data,down,stalled,falling-behind,unknown,catching-up,stopped,keeping-up,caught-up,no-consumer"`
	Reason string        `json:"reason" doc:"The evidence for the status."`
	Lag    *int64        `json:"lag"`
	Age
	ReadRate         *float64   `json:"read_rate" doc:"Offsets a second, over the last five minutes."`
	WriteRate        *float64   `json:"write_rate"`
	CatchUpSeconds   *float64   `json:"catch_up_seconds" doc:"Null unless the group is gaining."`
	RetentionSeconds *float64   `json:"retention_seconds" doc:"Until retention may delete unread records."`
	ExpiresAt        *time.Time `json:"expires_at" doc:"Kafka deletes the stopped group's offsets no sooner. Null where that cannot be known."`
	ExpiresExactly   bool       `json:"expires_exactly,omitempty" doc:"That time is from __consumer_offsets. Kafka deletes them at its next sweep after it."`
	Warning          string     `json:"warning,omitempty" doc:"For one group: that it keeps rebalancing."`
	Abandoned        bool       `json:"abandoned" doc:"Nobody seems to use it, so it needs no attention."`
	IdleSeconds      float64    `json:"idle_seconds" doc:"For how long Tidemark has watched it with no member and no change to its commits."`
	Team             string     `json:"team,omitempty" doc:"That owns it."`
	Runbook          string     `json:"runbook,omitempty"`
	Ignored          bool       `json:"ignored,omitempty" doc:"Its owner wants no alerts for it."`
	Cluster          string     `json:"cluster,omitempty" doc:"In a list that spans clusters."`
	Application      string     `json:"application,omitempty" enum:"streams,connect-sink,connect-workers" doc:"What runs it, if Tidemark can tell."`
	Connector        string     `json:"connector,omitempty" doc:"For a Connect sink."`
	Stateful         bool       `json:"stateful,omitempty" doc:"Its Streams application has state stores with changelogs."`
	TopicsHidden     bool       `json:"topics_hidden,omitempty" doc:"It reads a topic that Tidemark may not describe, which lag lacks."`
	Complete         bool       `json:"complete" doc:"Whether lag is current and counts every partition."`
	Lost             int64      `json:"lost"`
	Topics           []string   `json:"topics"`
	Members          []Member   `json:"members" doc:"Null where Kafka has members that Tidemark cannot list."`
	Partitions       []Position `json:"partitions,omitzero"`
	ReadAt           time.Time  `json:"read_at" doc:"For a past time, that of the sample."`
	Problem          string     `json:"problem,omitempty" doc:"Why the figures are old or missing."`
}

// Age is lag in time.
type Age struct {
	LagSeconds *float64 `json:"lag_seconds" doc:"The age of the oldest unread record."`
	Estimated  bool     `json:"lag_seconds_estimated" doc:"Whether that was estimated, and not read from the record."`
}

// Member is one consumer of a group.
type Member struct {
	ID         string `json:"id"`
	ClientID   string `json:"client_id"`
	Host       string `json:"host"`
	InstanceID string `json:"instance_id,omitempty" doc:"Of a static member."`
	Partitions int    `json:"partitions"`
	Lag        *int64 `json:"lag" doc:"On the partitions that it owns. Null if it owns none."`
	Complete   bool   `json:"complete" doc:"Whether lag is current and counts each of those."`
	Age
	Stalled   bool     `json:"stalled,omitempty"`
	ReadRate  *float64 `json:"read_rate" doc:"Offsets a second, over the last five minutes."`
	WriteRate *float64 `json:"write_rate" doc:"To its partitions."`
	Tasks     *Tasks   `json:"tasks,omitempty" doc:"Under the streams protocol."`
}

// Tasks is what a stream thread runs. A task's id is its subtopology and partition, like 0_3.
type Tasks struct {
	ProcessID string   `json:"process_id"`
	Active    []string `json:"active"`
	Standby   []string `json:"standby"`
	Warmup    []string `json:"warmup"`
}

// SharedOwner is one of the members that read a partition of a share group.
type SharedOwner struct {
	ID       string `json:"id"`
	ClientID string `json:"client_id"`
}

// Position is where a group stands on one partition.
type Position struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed" doc:"For a share group, the start offset."`
	LogStart  *int64 `json:"log_start"`
	LogEnd    *int64 `json:"log_end"`
	Lag       *int64 `json:"lag"`
	Lost      *int64 `json:"lost"`
	Age
	CommittedAt     *time.Time    `json:"committed_at,omitempty" doc:"For one group, where __consumer_offsets is followed: when it last committed here, as of a read interval ago."`
	Stalled         bool          `json:"stalled,omitempty"`
	NegativeCommit  bool          `json:"negative_commit,omitempty" doc:"The group committed a negative offset, which consumers take for none."`
	Owner           string        `json:"owner,omitempty" doc:"The client id of the member that reads it."`
	OwnerHost       string        `json:"owner_host,omitempty"`
	OwnerInstanceID string        `json:"owner_instance_id,omitempty" doc:"If that is a static member."`
	OwnerMemberID   string        `json:"owner_member_id,omitempty"`
	Owners          []SharedOwner `json:"owners,omitempty" doc:"In a share group: all the members that read it, of which owner is the first."`
	InternalTopic   string        `json:"internal_topic,omitempty" enum:"repartition,subscription" doc:"What the topic is to the group's Streams application."`
	Problem         string        `json:"problem,omitempty"`
}
