package api

import (
	"time"

	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// SnapshotRequest asks for a snapshot.
type SnapshotRequest struct {
	Name       string   `json:"name,omitempty"`
	Groups     []string `json:"groups,omitempty" doc:"All groups, if none is given."`
	Incomplete bool     `json:"incomplete,omitempty" doc:"Save what can be read, even if some groups cannot."`
	At         string   `json:"at,omitempty" doc:"Save what history has for this time, or a while ago like 2h."`
}

// SnapshotEdit asks for a changed copy of a snapshot.
type SnapshotEdit struct {
	Name  string       `json:"name,omitempty"`
	Edits []reset.Edit `json:"edits" doc:"A row that is not chosen is left out of the copy."`
}

// Snapshot is saved commits.
type Snapshot struct {
	ID        int64            `json:"id"`
	Name      string           `json:"name"`
	Note      string           `json:"note,omitempty" doc:"What is missing from it."`
	ClusterID string           `json:"cluster_id,omitempty"`
	Scheduled bool             `json:"scheduled,omitempty"`
	Parent    int64            `json:"parent,omitempty"`
	Actor     string           `json:"actor"`
	CreatedAt time.Time        `json:"created_at"`
	Groups    int              `json:"groups"`
	Offsets   []snapshot.Saved `json:"offsets,omitzero" doc:"A page of them, when one snapshot is asked for."`
	Total     int              `json:"total" doc:"The offsets that match, on all pages."`
}

// Comparison is a page of the rows on which a snapshot differs from another, or from the present.
type Comparison struct {
	Items []Difference `json:"items"`
	Total int          `json:"total"`
	Same  int          `json:"same"`
}

// Difference is one such row.
type Difference struct {
	offsets.GroupPartition
	Snapshot *int64 `json:"snapshot"`
	Other    *int64 `json:"other"`
	OtherLog bool   `json:"other_log,omitempty" doc:"The offsets are of different clusters, or the topic was re-created."`
}
