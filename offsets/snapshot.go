package offsets

import (
	"slices"
	"time"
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
	Row
	Commit
	TopicID string `json:"topic_id,omitempty"`
	Resume  Resume `json:"resume,omitzero" required:"false"`
}

// SavedSet is saved commits, in Row order, with the id of the cluster that they came from, if known.
type SavedSet struct {
	ClusterID string  `json:"cluster_id,omitempty"`
	Offsets   []Saved `json:"offsets"`
}

// Save returns every commit in the reading.
func (r *Reading) Save() SavedSet {
	size := 0
	for i := range r.Groups {
		size += len(r.Groups[i].Positions)
	}
	set := SavedSet{ClusterID: r.ClusterID, Offsets: make([]Saved, 0, size)}
	for i := range r.Groups {
		if !r.Groups[i].savable() {
			continue
		}
		for _, p := range r.Groups[i].Positions {
			if p.Commit.Known {
				set.Offsets = append(set.Offsets, Saved{Row: Row{r.Groups[i].Name, p.Log.Partition}, Commit: p.Commit.Value, TopicID: p.Log.TopicID})
			}
		}
	}
	return set
}

func (g *Group) savable() bool { return len(g.Positions) > 0 && CheckGroupName(g.Name) == nil }

// Check refuses a set that cannot be stored, or whose rows contradict each other.
// It puts the rows in order, and drops exact repeats.
func (s *SavedSet) Check() error {
	if len(s.Offsets) > MaxRows {
		return errTooManyRows
	}
	slices.SortFunc(s.Offsets, func(a, b Saved) int { return a.Compare(b.Row) })
	s.Offsets = slices.Compact(s.Offsets)
	for i, saved := range s.Offsets {
		if i > 0 && saved.Row == s.Offsets[i-1].Row {
			return Invalid.Errorf("%s has two different commits on %s.", saved.Group, saved.Partition)
		}
		if saved.Offset < 0 || saved.ID < 0 {
			return Invalid.Errorf("%s on %s: offsets and partitions cannot be negative.", saved.Group, saved.Partition)
		}
	}
	groups, topics := Names(s.Offsets)
	for _, name := range groups {
		if err := CheckGroupName(name); err != nil {
			return err
		}
	}
	for _, name := range topics {
		if err := CheckTopicName(name); err != nil {
			return err
		}
	}
	return nil
}

// Narrow keeps the commits in scope, under the group name as if that is not empty. It reuses the set's memory.
func (s SavedSet) Narrow(scope Scope, as string) (SavedSet, error) {
	inScope := scope.Matcher()
	s.Offsets = slices.DeleteFunc(s.Offsets, func(saved Saved) bool { return !inScope(saved.Row) })
	groups, topics := Names(s.Offsets)
	for _, name := range scope.Groups {
		if _, found := slices.BinarySearch(groups, name); !found {
			return s, InField("groups", NotFound.Errorf("None of the chosen offsets belongs to a group named %s.", name))
		}
	}
	for _, name := range scope.TopicNames() {
		if _, found := slices.BinarySearch(topics, name); !found {
			return s, InField("topics", NotFound.Errorf("None of the chosen offsets is on a topic named %s.", name))
		}
	}
	if as == "" {
		return s, nil
	}
	if len(groups) > 1 {
		return s, InField("as", Invalid.Errorf("Only one group can be restored under another name, and %s are chosen.", Number(len(groups))))
	}
	for i := range s.Offsets {
		s.Offsets[i].Group = as
	}
	return s, nil
}

// Edit returns a copy of the set in which each chosen row has its new offset, and the other edited
// rows are gone. It also returns the changes, as the rows of a plan.
func (s SavedSet) Edit(edits []Edit) (SavedSet, []Move, error) {
	pending := mergeEdits(edits)
	edited := SavedSet{ClusterID: s.ClusterID, Offsets: make([]Saved, 0, len(s.Offsets))}
	var changes []Move
	for _, saved := range s.Offsets {
		edit, found := pending[saved.Row]
		delete(pending, saved.Row)
		change := Move{Row: saved.Row, TopicID: saved.TopicID, From: Some(saved.Commit), Chosen: true}
		if found && !edit.Chosen {
			change.Delete = true
			changes = append(changes, change)
			continue
		}
		if edit.Offset != nil && *edit.Offset != saved.Offset {
			saved.Commit, saved.Resume = At(*edit.Offset), Resume{}
			change.To = Some(saved.Commit)
			changes = append(changes, change)
		}
		edited.Offsets = append(edited.Offsets, saved)
	}
	for row := range pending {
		return edited, nil, NotFound.Errorf("The snapshot has no offset of %s on %s.", row.Group, row.Partition)
	}
	if len(changes) == 0 {
		return edited, nil, Invalid.Errorf("Nothing was changed.")
	}
	return edited, changes, nil
}

// Difference is a row on which two sets of commits disagree.
type Difference struct {
	Row
	Left, Right Maybe[int64]
	OtherLog    bool // the two offsets count different logs, so they cannot be compared
}

// Compare lists the rows on which two sets differ, and counts those on which they agree.
func Compare(left, right SavedSet) (differences []Difference, same int) {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	l, r := left.Offsets, right.Offsets
	for len(l) > 0 || len(r) > 0 {
		switch {
		case len(l) > 0 && len(r) > 0 && l[0].Row == r[0].Row:
			otherLog := differ(left.ClusterID, right.ClusterID) || differ(l[0].TopicID, r[0].TopicID)
			if otherLog || l[0].Offset != r[0].Offset {
				differences = append(differences, Difference{l[0].Row, Some(l[0].Offset), Some(r[0].Offset), otherLog})
			} else {
				same++
			}
			l, r = l[1:], r[1:]
		case len(r) == 0 || len(l) > 0 && l[0].Compare(r[0].Row) < 0:
			differences = append(differences, Difference{Row: l[0].Row, Left: Some(l[0].Offset)})
			l = l[1:]
		default:
			differences = append(differences, Difference{Row: r[0].Row, Right: Some(r[0].Offset)})
			r = r[1:]
		}
	}
	return differences, same
}
