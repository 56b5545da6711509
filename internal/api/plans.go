package api

import (
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

// PlanRequest asks for a preview.
type PlanRequest struct {
	Strategy  string              `json:"strategy"` // the server lists the choices in its schema
	Groups    []string            `json:"groups,omitempty"`
	AllGroups bool                `json:"all_groups,omitempty"`
	Topics    []reset.TopicChoice `json:"topics,omitempty" doc:"With no partitions listed, all of the topic's."`
	AllTopics bool                `json:"all_topics,omitempty" doc:"The partitions that have a commit, within topics if any are given."`

	Offset   *int64   `json:"offset,omitempty" doc:"For offset and shift. For skip, the record."`
	Time     string   `json:"time,omitempty" doc:"For time and as-of: a time, or a while ago like 2h. UTC unless it names a zone."`
	Duration string   `json:"duration,omitempty" doc:"For duration: how long ago, like 15m or PT15M."`
	Source   string   `json:"source,omitempty" doc:"For copy: the group to copy from."`
	From     string   `json:"from_cluster,omitempty" doc:"For cluster: where the groups stand now."`
	Offsets  []Offset `json:"offsets,omitempty" doc:"For offsets."`
	Snapshot int64    `json:"snapshot,omitempty" doc:"For restore. It may be another cluster's."`
	As       string   `json:"as,omitempty" doc:"For restore and cluster: another name for the one group."`
	UndoOf   int64    `json:"undo_of,omitempty" doc:"For undo: the plan."`
	RestOf   int64    `json:"rest_of,omitempty" doc:"For finish: the partial plan."`
	Event    int64    `json:"event,omitempty" doc:"For put-back: the audit entry."`

	MapTopics []string `json:"map_topics,omitempty" doc:"For cluster, restore, as-of and offsets: names of topics here, like *=east.*"`

	Match []string `json:"match,omitempty" doc:"For delete-groups: patterns of more groups. * is any text, and a leading ! excludes."`
	Idle  string   `json:"idle,omitempty" doc:"For delete-groups: only groups that Tidemark has seen idle for this long, like 5d."`

	Options reset.Options `json:"options,omitzero" required:"false"`
	Reason  string        `json:"reason,omitempty"`
}

// Offset is one group's offset on one partition.
type Offset struct {
	offsets.GroupPartition
	Offset int64 `json:"offset" minimum:"0"`
}

// PlanChange previews a plan afresh, with changes.
type PlanChange struct {
	Revision int            `json:"revision,omitempty" doc:"If given, the change is refused unless this is the plan's revision."`
	Edits    []reset.Edit   `json:"edits,omitempty"`
	Options  *reset.Options `json:"options,omitempty" doc:"Replaces all options."`

	MapTopics []string `json:"map_topics,omitzero" required:"false" doc:"Replaces all mappings of topics."`
}

// Submission is the go-ahead for a preview.
type Submission struct {
	Revision    int    `json:"revision,omitempty" doc:"If given, the plan is applied only if this is still its revision."`
	Reason      string `json:"reason,omitempty"`
	WhenStopped bool   `json:"when_stopped,omitempty" doc:"Queue the plan if its groups are running."`
	Live        bool   `json:"live,omitempty" doc:"Remove the members of its running groups. The plan may come back as applying. It may be a queued one."`
	Expires     string `json:"expires,omitempty" doc:"How long a queued plan waits. 1h if not given."`
}

// Cancellation says why a plan is cancelled or rejected.
type Cancellation struct {
	Reason string `json:"reason,omitempty"`
}

// Plan is a change to offsets, with a page of its rows.
type Plan struct {
	ID         int64             `json:"id"`
	Cluster    string            `json:"cluster"`
	Revision   int               `json:"revision"`
	State      reset.State       `json:"state" enum:"preview,awaiting-approval,queued,applying,applied,partial,failed,unconfirmed,stale,cancelled,expired"`
	Strategy   string            `json:"strategy"`
	Title      string            `json:"title"`
	Detail     string            `json:"detail" doc:"Why the plan is in this state."`
	Notes      []string          `json:"notes" doc:"What the move cannot do."`
	Options    reset.Options     `json:"options"`
	Summary    reset.Summary     `json:"summary"`
	Actor      string            `json:"actor"`
	Approver   string            `json:"approver,omitempty"`
	Overridden bool              `json:"overridden,omitempty" doc:"The approver did not approve it, but overrode the need for that."`
	UndoneBy   int64             `json:"undone_by,omitempty" doc:"The plan that has undone all of this one."`
	Live       bool              `json:"live,omitempty" doc:"It is applied by removing members."`
	Disruption *reset.Disruption `json:"disruption,omitempty" doc:"What that would mean, as of the preview. Absent if no group was running."`
	FollowUp   reset.FollowUp    `json:"follow_up,omitempty" enum:"following,done,too-fast,overwritten,superseded,timed-out" doc:"Absent for a plan that is not followed."`
	Reason     string            `json:"reason"`
	CreatedAt  time.Time         `json:"created_at"`
	ExpiresAt  time.Time         `json:"expires_at"`
	EndedAt    *time.Time        `json:"ended_at"`
	Moves      []Move            `json:"moves,omitzero" doc:"Left out of lists."`
	Total      int               `json:"total" doc:"The rows that match, on all pages."`

	StateResets  []string `json:"state_resets,omitempty" doc:"For each Streams application with state, the command that clears it."`
	SuggestedMap []string `json:"suggested_map_topics,omitempty" doc:"Mappings to the names that MirrorMaker seems to have given the topics."`
}

// Move is one row of a plan or an audit entry.
type Move struct {
	offsets.GroupPartition
	From        *int64         `json:"from"`
	To          *int64         `json:"to" doc:"The target."`
	After       *int64         `json:"after" doc:"The target, once the row is known to have been written."`
	Change      *int64         `json:"change" doc:"Offsets skipped (above 0) or read again (below 0). Null for a row that ended unwritten."`
	Share       bool           `json:"share,omitempty" doc:"From and to are a share group's start offsets."`
	Delivered   int32          `json:"delivered,omitempty" doc:"Offsets past from that the share group was done with."`
	Delete      bool           `json:"delete,omitempty"`
	Chosen      bool           `json:"chosen"`
	Clamped     bool           `json:"clamped,omitempty"`
	Note        string         `json:"note,omitempty"`
	Obstacle    reset.Obstacle `json:"obstacle,omitempty" enum:"running,committing,no-group,past-end,other-log,external,unmovable"`
	Result      reset.Result   `json:"result,omitempty" enum:"verified,moved-on,refused,unconfirmed,acknowledged,left-alone,overwritten"`
	Cause       string         `json:"cause,omitempty" doc:"Explains the obstacle or the result."`
	FirstRecord *FirstRecord   `json:"first_record,omitempty"`

	Translation *reset.Translation `json:"translation,omitempty" doc:"For a target that comes from a commit on another log."`
}

// FirstRecord is the start of the record that a group reads first after a move.
type FirstRecord struct {
	Offset int64 `json:"offset"`
	Stamp
	Preview string `json:"preview"`
}

// Entry is one entry of the audit log, with a page of its rows.
type Entry struct {
	ID         int64        `json:"id"`
	Time       time.Time    `json:"time"`
	Since      *time.Time   `json:"since,omitempty" doc:"An event happened between this and time."`
	Basis      audit.Basis  `json:"basis,omitempty" enum:"timed-reads,consumer-offsets" doc:"What an event rests on. With consumer-offsets, time is the broker's."`
	Origin     audit.Origin `json:"origin,omitempty" enum:"member,outside" doc:"Whether an event's commit came from a member of the group, if that is known."`
	Actor      string       `json:"actor"`
	Address    string       `json:"address,omitempty" doc:"The IP address of the client whose request caused it. Only admins and its actor get it."`
	Action     string       `json:"action"`
	Subject    string       `json:"subject"`
	Reason     string       `json:"reason"`
	Detail     string       `json:"detail"`
	Plan       int64        `json:"plan,omitempty"`
	Snapshot   int64        `json:"snapshot,omitempty"`
	CanPutBack bool         `json:"can_put_back,omitempty"`
	Groups     []string     `json:"groups" doc:"The first five."`
	Moves      []Move       `json:"moves"`
	Total      int          `json:"total" doc:"The rows that match, on all pages."`
}
