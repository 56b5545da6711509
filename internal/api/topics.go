package api

import "time"

// Topics is a page of topics, from the latest timed read.
type Topics struct {
	Items []Topic `json:"items"`
	Total int     `json:"total"`

	UnknownReaders []string `json:"unknown_readers,omitempty" doc:"With unread: why groups may read these topics all the same."`
}

// Topic is a topic with the groups that read it.
type Topic struct {
	Name             string           `json:"name"`
	ID               string           `json:"id"`
	Internal         bool             `json:"internal"`
	Streams          *StreamsUse      `json:"streams,omitempty" doc:"If it is an internal topic of a Streams application."`
	PartitionCount   int              `json:"partition_count"`
	Replicas         int              `json:"replicas"`
	Offline          int              `json:"offline" doc:"Partitions with no leader."`
	Shrunk           int              `json:"shrunk" doc:"Other partitions with a replica that is out of sync."`
	Offsets          *int64           `json:"offsets"`
	WriteRate        *float64         `json:"write_rate"`
	Cleanup          *string          `json:"cleanup_policy"`
	RetentionSeconds *float64         `json:"retention_seconds" doc:"Null if there is no limit, or cleanup_policy is unknown."`
	RetentionBytes   *int64           `json:"retention_bytes"`
	Groups           []string         `json:"groups"`
	Partitions       []TopicPartition `json:"partitions,omitzero" doc:"Left out of lists."`
	Problem          string           `json:"problem,omitempty"`

	HiddenGroups bool          `json:"hidden_groups,omitempty" doc:"Groups that you may not see read it too."`
	DiskBytes    *int64        `json:"disk_bytes,omitempty" doc:"Of all replicas. Absent unless sizes were asked for, and this one is known."`
	DiskProblem  string        `json:"disk_problem,omitempty" doc:"Why it is unknown."`
	RetentionCut *RetentionCut `json:"retention_cut,omitempty" doc:"Absent unless a retention was given."`
}

// RetentionCut is what a shorter retention would delete now, at most.
type RetentionCut struct {
	RetentionSeconds float64     `json:"retention_seconds"`
	Before           time.Time   `json:"before" doc:"Older records would go."`
	Detail           string      `json:"detail"`
	Deleted          int64       `json:"deleted" doc:"Offsets."`
	Losses           []GroupLoss `json:"losses" doc:"Those of running groups first, and then the greatest."`
	SafeGroups       int         `json:"safe_groups" doc:"How many of the topic's groups would lose nothing."`
	Problems         []string    `json:"problems" doc:"What the counts leave out."`
}

// GroupLoss is what a shorter retention would take from one group.
type GroupLoss struct {
	Group       string `json:"group"`
	Running     bool   `json:"running"`
	Lost        int64  `json:"lost" doc:"Unread offsets, not counting those that retention has deleted already."`
	Partitions  int    `json:"partitions" doc:"That those are on."`
	Uncommitted int    `json:"uncommitted" doc:"Other partitions that would lose records, on which the group has no commit."`
}

// TopicPartition is one partition of a topic.
type TopicPartition struct {
	Partition int32    `json:"partition"`
	Leader    *int32   `json:"leader"`
	Replicas  []int32  `json:"replicas"`
	InSync    []int32  `json:"in_sync"`
	Offline   []int32  `json:"offline"`
	LogStart  *int64   `json:"log_start"`
	LogEnd    *int64   `json:"log_end"`
	WriteRate *float64 `json:"write_rate"`
}

// NewTopic is a topic to create.
type NewTopic struct {
	Name       string `json:"name"`
	Partitions int64  `json:"partitions,omitempty" doc:"The brokers' default, if left out."`
	Replicas   int64  `json:"replicas,omitempty"`
}

// StreamsUse is what a topic is to a Streams application.
type StreamsUse struct {
	Application string `json:"application" doc:"Its group."`
	Kind        string `json:"kind" enum:"repartition,subscription,changelog"`
}
