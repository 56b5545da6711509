package reset

import (
	"cmp"
	"context"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Translation tells how a commit that counts another log was placed in a row's own.
type Translation struct {
	Topic      string      `json:"topic" doc:"That the commit was saved on."`
	Commit     *int64      `json:"commit,omitempty" doc:"As it was saved. Absent if the partition counts differ."`
	ByTime     *int64      `json:"by_time,omitempty" doc:"Where record times lead, if anywhere."`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty" doc:"MirrorMaker's."`
	Reread     Reread      `json:"reread" doc:"On this partition."`
	OfGroup    Reread      `json:"group_reread" doc:"On all the chosen partitions of the row's group."`
}

// ReadElsewhere reports whether the group has read, on another log, what lies before the row's target.
func (m *Move) ReadElsewhere() bool {
	t, to := m.Translation, m.To.Value.Offset
	return t != nil && (t.ByTime != nil && to <= *t.ByTime || t.Checkpoint.usable() && to <= t.Checkpoint.Offset)
}

// Reread counts the records that a group has read, on another log or on this one, and reads again after a move.
type Reread struct {
	AtMost   *int64 `json:"at_most" doc:"Of the records that are here at the preview."`
	Unknown  string `json:"unknown,omitempty" doc:"Why at_most is null."`
	Estimate *int64 `json:"estimate,omitempty" doc:"If the group got no further than the saved commit."`
}

// noReread is where a sum starts.
func noReread() Reread { return Reread{AtMost: new(int64), Estimate: new(int64)} }

// plus returns a sum, of which each figure is unknown if a part of it is.
func (r Reread) plus(other Reread) Reread {
	add := func(a, b *int64) *int64 {
		if a == nil || b == nil {
			return nil
		}
		return new(*a + *b)
	}
	return Reread{add(r.AtMost, other.AtMost), cmp.Or(r.Unknown, other.Unknown), add(r.Estimate, other.Estimate)}
}

// Bound words AtMost.
func (r Reread) Bound() string {
	switch {
	case r.AtMost == nil:
		return "an unknown number of records"
	case *r.AtMost == 0:
		return "no record"
	}
	return "at most " + human.Count(*r.AtMost, "record")
}

// Words says what a group does, to follow its name.
func (r Reread) Words() string {
	words := "reads " + r.Bound() + " again"
	switch {
	case r.AtMost == nil:
		return words + ", since " + r.Unknown
	case r.Estimate != nil && *r.Estimate < *r.AtMost:
		return words + ", or about " + human.Number(*r.Estimate) + " if it got no further than its saved commits"
	}
	return words
}

// annotateTranslations gives each row that went by time its Translation, for the target that it has after the user's edits.
func (d *Draft) annotateTranslations() error {
	for i := range d.timed {
		row := &d.timed[i]
		m := FindMove(d.Moves, row.GroupPartition)
		if m == nil {
			continue
		}
		m.Translation = &Translation{
			Topic: row.saved.Topic, ByTime: row.ByTime.Pointer(), Checkpoint: row.Checkpoint, Reread: row.reread(m),
		}
		if !row.Spread {
			m.Translation.Commit = new(row.saved.Offset)
		}
	}
	for rows := range ByGroup(d.Moves) {
		sum := sumRereads(rows)
		for i := range rows {
			if t := rows[i].Translation; t != nil {
				t.OfGroup = *cmp.Or(sum, new(noReread()))
			}
		}
	}
	return nil
}

func (FromCluster) annotate(_ context.Context, d *Draft) error { return d.annotateTranslations() }
func (Restore) annotate(_ context.Context, d *Draft) error     { return d.annotateTranslations() }
func (ToOffsets) annotate(_ context.Context, d *Draft) error   { return d.annotateTranslations() }
func (AsOf) annotate(_ context.Context, d *Draft) error        { return d.annotateTranslations() }

// sumRereads adds up the chosen rows that may be written. It returns nil if none of those has a Translation.
func sumRereads(moves []Move) *Reread {
	var sum *Reread
	var rewound int64 // by the rows that go by number
	for i := range moves {
		switch m := &moves[i]; {
		case !m.Chosen || m.Result != "" && !m.Result.MayHaveWritten():
		case m.Translation == nil:
			rewound += m.ReadAgain()
		case sum == nil:
			sum = new(m.Translation.Reread)
		default:
			*sum = sum.plus(m.Translation.Reread)
		}
	}
	if sum != nil {
		*sum = sum.plus(Reread{AtMost: &rewound, Estimate: &rewound})
	}
	return sum
}

// reread bounds what the row's group reads again from a move's target on.
func (row *timestampTarget) reread(m *Move) Reread {
	if !m.To.Known || !m.Watermarks.Known {
		return Reread{Unknown: "a partition has no target"}
	}
	to, found := m.To.Value.Offset, row.Found.Offset.Value
	// The group may have read on after the commit was saved, and only the end of the log limits that.
	r := Reread{AtMost: new(max(m.Watermarks.Value.End-to, 0))}
	reached := row.commitHere()
	if reached.Known {
		r.Estimate = new(min(max(reached.Value-to, m.ReadAgain()), *r.AtMost))
	} else if *r.AtMost == 0 {
		r.Estimate = r.AtMost
	}
	switch {
	case row.Running.Value:
		r.AtMost, r.Unknown = nil, "the group is still reading on the other cluster"
	case row.Running.Known && row.Original.Same.Value && !row.saved.Share && !row.mayBeMirroredBack():
		// The commit is the group's last, and both logs have the same record. Past that record, offsets here may be
		// transaction markers, so a target that lies further on is not known to leave out as many records.
		// A share group is done with records past its start offset too, and records that are mirrored back may lie anywhere.
		r.AtMost = new(max(reached.Value-min(to, found), m.ReadAgain()))
	case row.By != "" && row.behind():
		r.AtMost, r.Unknown = nil, "this cluster lacks records that the group has read, and those may yet arrive"
	}
	return r
}

// commitHere returns how far into this log the saved commit can lie: as far past the record that was found as it is past its original.
func (row *timestampTarget) commitHere() offsets.Maybe[int64] {
	found := row.Found.Offset.Value
	switch {
	case row.By == "" || row.Spread || !row.Found.Offset.Known:
	case row.Timestamp == 0 && row.saved.Offset == 0:
		return offsets.Some(found)
	case !row.foundItself():
	case row.Original.Offset.Known:
		return offsets.Some(found + max(row.saved.Offset-row.Original.Offset.Value, 0))
	case row.By == snapshot.FirstUnread: // but for records with the same timestamp
		return offsets.Some(found)
	case row.By == snapshot.LastRead:
		return offsets.Some(found + 1)
	}
	return offsets.Maybe[int64]{}
}
