// Package snapshot holds saved commits, and compares them. Like package offsets, it uses no network, database or clock.
package snapshot

import (
	"slices"
	"time"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// Snapshot describes a set of saved commits. It never changes: editing one makes another.
type Snapshot struct {
	ID         int64
	Cluster    string
	ClusterID  string
	Name       string
	Note       string // what is missing from it
	Parent     int64  // the snapshot that this one is an edit of, or 0
	ParentName string
	ParentGone bool // it has been deleted, or has expired
	Actor      string
	Scheduled  bool // it expires, unlike a named one
	Partial    bool // it has more than is shown here, outside the actor's grants
	CreatedAt  time.Time
	Rows       int
	Groups     int
	SomeGroups []string // the first few
}

// Saved is one saved commit.
type Saved struct {
	offsets.GroupPartition
	offsets.Commit
	TopicID string `json:"topic_id,omitempty"`
	Resume  Resume `json:"resume,omitzero" required:"false"`
	Share   bool   `json:"share,omitempty" doc:"It is the start offset of a share group."`
}

// Set is saved commits, in Row order, with the id of the cluster that they came from, if known.
type Set struct {
	ClusterID string  `json:"cluster_id,omitempty"`
	Offsets   []Saved `json:"offsets"`
}

// Of returns every commit that a read of the cluster found.
func Of(r *offsets.ClusterState) Set {
	size := 0
	for i := range r.Groups {
		size += len(r.Groups[i].Positions)
	}
	set := Set{ClusterID: r.ClusterID, Offsets: make([]Saved, 0, size)}
	for i := range r.Groups {
		if !r.Groups[i].Savable() {
			continue
		}
		for _, p := range r.Groups[i].Positions {
			if p.Commit.Known {
				set.Offsets = append(set.Offsets, Saved{
					Group: r.Groups[i].Name, Partition: p.Log.Partition,
					Commit: p.Commit.Value, TopicID: p.Log.TopicID, Share: r.Groups[i].Type == offsets.Share,
				})
			}
		}
	}
	return set
}

// Check refuses a set that cannot be stored, or whose rows contradict each other.
// It puts the rows in order, and drops exact repeats.
func (s *Set) Check() error {
	if len(s.Offsets) > offsets.MaxRows {
		return offsets.ErrTooManyRows
	}
	slices.SortFunc(s.Offsets, func(a, b Saved) int { return a.Compare(b.GroupPartition) })
	s.Offsets = slices.Compact(s.Offsets)
	for i, saved := range s.Offsets {
		if i > 0 && saved.GroupPartition == s.Offsets[i-1].GroupPartition {
			return usererr.Invalid.Errorf("%s has two different commits on %s.", saved.Group, saved.Partition)
		}
		if saved.Offset < 0 || saved.ID < 0 {
			return usererr.Invalid.Errorf("%s on %s: offsets and partitions cannot be negative.", saved.Group, saved.Partition)
		}
	}
	groups, topics := offsets.Names(s.Offsets)
	for _, name := range groups {
		if err := offsets.CheckGroupName(name); err != nil {
			return err
		}
	}
	for _, name := range topics {
		if err := offsets.CheckTopicName(name); err != nil {
			return err
		}
	}
	return nil
}

// InKafka leaves out the commits of sources. It reuses the set's memory.
func (s Set) InKafka() Set {
	s.Offsets = slices.DeleteFunc(s.Offsets, func(saved Saved) bool { return !saved.GroupID().InKafka() })
	return s
}

// Schedule says when all groups are saved as a snapshot, and for how long those are kept.
type Schedule struct {
	Every time.Duration // 0 for never
	Keep  time.Duration
}
