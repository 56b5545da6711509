package api

// Topics is a page of topics, from the latest timed read.
type Topics struct {
	Items []Topic `json:"items"`
	Total int     `json:"total"`
}

// Topic is a topic with the groups that read it.
type Topic struct {
	Name             string           `json:"name"`
	ID               string           `json:"id"`
	Internal         bool             `json:"internal"`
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
