package reset

import (
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Edit is a user's change to one row of a preview.
type Edit struct {
	offsets.GroupPartition
	Chosen bool   `json:"chosen"`
	Offset *int64 `json:"offset,omitempty" minimum:"0"` // nil keeps the row's target
}

func mergeEdits(edits []Edit) map[offsets.GroupPartition]Edit {
	merged := make(map[offsets.GroupPartition]Edit, len(edits))
	for _, edit := range edits {
		if edit.Offset == nil {
			edit.Offset = merged[edit.GroupPartition].Offset
		}
		merged[edit.GroupPartition] = edit
	}
	return merged
}

// KeepOnly leaves out every row that does not match a filter, whatever was chosen before.
func (r *Request) KeepOnly(filter string) {
	r.Filters = append(r.Filters, filter)
	for i := range r.Edits {
		r.Edits[i].Chosen = r.Edits[i].Chosen && r.Edits[i].NameContains(filter)
	}
}

func (r *Request) filtersOut(row offsets.GroupPartition) bool {
	return slices.ContainsFunc(r.Filters, func(filter string) bool { return !row.NameContains(filter) })
}

// EditSnapshot returns a copy of the set in which each chosen row has its new offset, and the other edited
// rows are gone. It also returns the changes, as the rows of a plan.
func EditSnapshot(s snapshot.Set, edits []Edit) (snapshot.Set, []Move, error) {
	pending := mergeEdits(edits)
	edited := snapshot.Set{ClusterID: s.ClusterID, Offsets: make([]snapshot.Saved, 0, len(s.Offsets))}
	var changes []Move
	for _, saved := range s.Offsets {
		edit, found := pending[saved.GroupPartition]
		delete(pending, saved.GroupPartition)
		change := Move{GroupPartition: saved.GroupPartition, TopicID: saved.TopicID, From: offsets.Some(saved.Commit), Chosen: true}
		if found && !edit.Chosen {
			change.Delete = true
			changes = append(changes, change)
			continue
		}
		if edit.Offset != nil && *edit.Offset != saved.Offset {
			saved.Commit, saved.Resume = offsets.At(*edit.Offset), snapshot.Resume{}
			change.To = offsets.Some(saved.Commit)
			changes = append(changes, change)
		}
		edited.Offsets = append(edited.Offsets, saved)
	}
	for row := range pending {
		return edited, nil, usererr.NotFound.Errorf("The snapshot has no offset of %s on %s.", row.Group, row.Partition)
	}
	if len(changes) == 0 {
		return edited, nil, usererr.Invalid.Errorf("Nothing was changed.")
	}
	return edited, changes, nil
}
