package reset

import (
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Strategy is the way in which a plan's targets are chosen. Plans differ in nothing else.
type Strategy string

// The strategies.
const (
	ToEarliest    Strategy = "earliest"
	ToLatest      Strategy = "latest"
	ToCurrent     Strategy = "current" // keeps each commit; a partition with none goes to its end
	ToOffset      Strategy = "offset"  // one offset for every partition
	ToOffsets     Strategy = "offsets" // an offset per partition
	SkipRecord    Strategy = "skip"    // to just after one record of one partition
	ShiftBy       Strategy = "shift"
	ToTime        Strategy = "time"
	CopyGroup     Strategy = "copy"
	DeleteOffsets Strategy = "delete"
	Restore       Strategy = "restore"
	Undo          Strategy = "undo"
	PutBack       Strategy = "put-back" // undoes an event
	Finish        Strategy = "finish"   // the rows that a partial plan did not write
	AsOf          Strategy = "as-of"    // the commits that history has for a time
	FromCluster   Strategy = "cluster"  // the commits that the groups have on another cluster
)

// Request is all that a user asked of a plan. Previewing it again gives fresh targets, and keeps
// the user's choices.
type Request struct {
	Strategy Strategy `json:"strategy"`
	Scope

	Offset   int64        `json:"offset,omitempty"` // for ToOffset, SkipRecord and ShiftBy
	Time     time.Time    `json:"time,omitzero"`
	Source   string       `json:"source,omitempty"`  // the group to copy
	Cluster  string       `json:"cluster,omitempty"` // for FromCluster
	Snapshot int64        `json:"snapshot,omitempty"`
	As       string       `json:"as,omitempty"`      // restore under this group name
	UndoOf   int64        `json:"undo_of,omitempty"` // a plan
	RestOf   int64        `json:"rest_of,omitempty"` // a plan, for Finish
	Event    int64        `json:"event,omitempty"`   // an audit entry
	Given    snapshot.Set `json:"given,omitzero"`    // for ToOffsets

	Filters []string `json:"filters,omitempty"` // a row starts unselected unless it matches them all
	Edits   []Edit   `json:"edits,omitempty"`   // applied in order
	Options Options  `json:"options"`
	Reason  string   `json:"-"` // kept with the plan
}

// Options are the things that a plan does only when the user says so.
type Options struct {
	CreateGroup   bool `json:"create_group,omitempty"`
	AllowClamp    bool `json:"allow_clamp,omitempty"`    // an exact offset past the end becomes the end
	SkipUnmovable bool `json:"skip_unmovable,omitempty"` // drop the rows that cannot be moved
	WhenStopped   bool `json:"when_stopped,omitempty"`   // the plan will wait, so running groups are not dropped
	AssumeStopped bool `json:"assume_stopped,omitempty"` // a group that commits without members has stopped
	IncludeMoved  bool `json:"include_moved,omitempty"`  // an undo also takes rows that have moved since
	SameOffsets   bool `json:"same_offsets,omitempty"`   // saved numbers hold on this cluster and topic
	ByTime        bool `json:"by_time,omitempty"`        // where they do not, go to the time at which the group would have resumed
}

// HasOwnRows reports whether the strategy's source, not the scope, lists the rows.
func (s Strategy) HasOwnRows() bool {
	return s.IsSaved() || s.Reverses() || s == Finish
}

// IsSaved reports whether the strategy's targets are a set of saved commits.
func (s Strategy) IsSaved() bool {
	return s == ToOffsets || s == Restore || s == AsOf || s == FromCluster
}

// Reverses reports whether the strategy leads back to where some moves began.
func (s Strategy) Reverses() bool { return s == Undo || s == PutBack }

// Validate refuses a request that is incomplete, whatever the cluster holds.
func (r *Request) Validate() error {
	invalid := func(field, message string) error {
		return &usererr.Error{Kind: usererr.Invalid, Field: field, Message: message}
	}
	known := []Strategy{
		ToEarliest, ToLatest, ToCurrent, ToOffset, ToOffsets, SkipRecord, ShiftBy, ToTime,
		CopyGroup, DeleteOffsets, Restore, Undo, PutBack, Finish, AsOf, FromCluster,
	}
	switch {
	case !slices.Contains(known, r.Strategy):
		return invalid("strategy", "Choose where to move the offsets.")
	case r.AllGroups && len(r.Groups) > 0:
		return invalid("groups", "Choose some groups or all groups, not both.")
	case (!r.Strategy.HasOwnRows() || r.Strategy == AsOf || r.Strategy == FromCluster) && len(r.Groups) == 0 && !r.AllGroups:
		return invalid("groups", "Choose at least one group.")
	case !r.Strategy.HasOwnRows() && len(r.Topics) == 0 && !r.Committed:
		return invalid("topics", "Choose at least one topic.")
	case r.Strategy == ToOffset && r.Offset < 0:
		return invalid("offset", "An offset cannot be negative.")
	case r.Strategy == SkipRecord && (len(r.Groups) != 1 || len(r.Topics) != 1 || len(r.Topics[0].Partitions) != 1):
		return invalid("topics", "A record is skipped for one group, on one partition, like orders:3.")
	case r.Strategy == ToOffsets && len(r.Given.Offsets) == 0:
		return invalid("offsets", "Give an offset for at least one partition.")
	case r.Strategy == ToTime && r.Time.Before(time.UnixMilli(0)):
		// Kafka would take a negative timestamp for "earliest" or "latest".
		return invalid("time", "Give a time from 1970 on.")
	case r.Strategy == FromCluster && r.Cluster == "":
		return invalid("cluster", "Name the cluster to copy from.")
	case r.Options.ByTime && (!r.Strategy.IsSaved() || r.Options.SameOffsets):
		return invalid("by_time", "Going by time is for offsets from a snapshot, a file, history or another cluster, whose numbers do not hold here.")
	case r.Strategy == CopyGroup && r.Source == "":
		return invalid("source", "Name the group to copy from.")
	case r.Strategy == CopyGroup && slices.Contains(r.Groups, r.Source):
		return invalid("source", "A group cannot be copied onto itself.")
	}
	for _, name := range slices.Concat(r.Groups, []string{r.Source, r.As}) {
		if err := offsets.CheckGroupName(name); err != nil {
			return usererr.InField("groups", err)
		}
	}
	for _, choice := range r.Topics {
		if err := offsets.CheckTopicName(choice.Topic); err != nil {
			return usererr.InField("topics", err)
		}
	}
	return nil
}

// Title says in a few words what the request does.
func (r *Request) Title() string {
	switch r.Strategy {
	case ToEarliest:
		return "Move to the earliest offsets"
	case ToLatest:
		return "Move to the latest offsets"
	case ToCurrent:
		return "Commit the current offsets"
	case ToOffset:
		return "Move to offset " + human.Number(r.Offset)
	case ToOffsets:
		return "Move to exact offsets"
	case SkipRecord:
		return "Skip record " + human.Number(r.Offset) + " of " + r.Topics[0].First().String()
	case ShiftBy:
		return "Shift by " + human.Number(r.Offset)
	case ToTime:
		return "Move to " + r.Time.Format("2006-01-02 15:04:05.999 MST")
	case CopyGroup:
		return "Copy the offsets of " + r.Source
	case DeleteOffsets:
		return "Delete offsets"
	case Restore:
		return "Restore snapshot " + human.ID(r.Snapshot)
	case Finish:
		return "Finish plan " + human.ID(r.RestOf)
	case FromCluster:
		return "Copy the offsets from cluster " + r.Cluster
	case AsOf:
		return "Go back to the offsets of " + r.Time.Format("2006-01-02 15:04:05 MST")
	default:
		return "Undo plan " + human.ID(r.UndoOf)
	}
}
