package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// SnapshotRequest asks for a snapshot of some groups, or of all.
type SnapshotRequest struct {
	Name       string // made up if empty
	Groups     []string
	AllGroups  bool
	Incomplete bool      // save what can be read, even if some groups cannot
	At         time.Time // save what history has for this time, if it is not zero
}

// TakeSnapshot saves the commits of groups, read afresh or from history.
func (d *Desk) TakeSnapshot(ctx context.Context, r SnapshotRequest) (*offsets.Snapshot, error) {
	if err := d.needOnGroups(access.Operator, r.Groups...); err != nil {
		return nil, err
	}
	if r.AllGroups == (len(r.Groups) > 0) {
		return nil, offsets.InField("groups", offsets.Invalid.Errorf("Choose some groups, or all groups."))
	}
	reading, at, err := d.readingFor(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.AllGroups {
		reading.Groups = slices.DeleteFunc(reading.Groups, func(g offsets.Group) bool { return !d.operates(&g) })
	}
	snapshot := &offsets.Snapshot{Name: cmp.Or(strings.TrimSpace(r.Name), madeUpName(r.Groups, at)), Note: incomplete(reading)}
	if snapshot.Note != "" && !r.Incomplete {
		return nil, offsets.InField("incomplete", offsets.Unavailable.Errorf("No snapshot was taken. %s", snapshot.Note))
	}
	for _, name := range r.Groups {
		if g := reading.Group(name); g.Problem == "" && g.CheckReadable() != nil {
			return nil, offsets.InField("groups", g.CheckReadable())
		}
	}
	set := d.within(access.Operator, reading.Save())
	d.readResumes(ctx, set)
	if err := d.boundResumes(ctx, set); err != nil {
		return nil, err
	}
	return snapshot, d.saveSnapshot(ctx, "taken", snapshot, set, nil)
}

func (d *Desk) readingFor(ctx context.Context, r SnapshotRequest) (*offsets.Reading, time.Time, error) {
	if r.At.IsZero() {
		reading, err := d.reader.Read(ctx, kafka.Query{AllGroups: r.AllGroups, Groups: r.Groups, NoSpans: true})
		return reading, time.Now(), err
	}
	moment, err := d.moment(ctx, r.Groups, r.At)
	if err != nil {
		return nil, r.At, err
	}
	if len(moment.Groups) == 1 {
		moment.At = moment.Groups[0].ReadAt
	}
	return moment.Reading(), moment.At, nil
}

// within keeps the commits on which the actor has a role.
func (d *Desk) within(role access.Role, set offsets.SavedSet) offsets.SavedSet {
	if !d.Rights.Everywhere(role) {
		set.Offsets = slices.DeleteFunc(set.Offsets, func(s offsets.Saved) bool { return !d.Rights.On(role, s.Group, s.Topic) })
	}
	return set
}

func madeUpName(groups []string, at time.Time) string {
	return fmt.Sprintf("%.150s at %s", cmp.Or(offsets.List(groups, len(groups)), "All groups"), offsets.Stamp(at))
}

// incomplete says what a snapshot of the reading lacks, if anything.
func incomplete(reading *offsets.Reading) string {
	if unread := reading.Unread(); len(unread) > 0 {
		return "Incomplete: " + offsets.List(unread, len(unread)) + "."
	}
	return ""
}

// EditSnapshot saves a changed copy of a snapshot, which names the original as its parent.
func (d *Desk) EditSnapshot(ctx context.Context, id int64, name string, edits []offsets.Edit) (*offsets.Snapshot, error) {
	parent, set, err := d.SnapshotSet(ctx, id)
	if err != nil {
		return nil, err
	}
	set, changes, err := set.Edit(edits)
	if err != nil {
		return nil, err
	}
	snapshot := &offsets.Snapshot{
		Name:   cmp.Or(strings.TrimSpace(name), fmt.Sprintf("%.190s (edited)", strings.TrimSuffix(parent.Name, " (edited)"))),
		Parent: parent.ID, ParentName: parent.Name, Note: parent.Note,
	}
	return snapshot, d.saveSnapshot(ctx, "edited", snapshot, set, changes)
}

func (d *Desk) saveSnapshot(ctx context.Context, how string, snapshot *offsets.Snapshot, set offsets.SavedSet, changes []offsets.Move) error {
	snapshot.Cluster, snapshot.Actor, snapshot.Name = d.Name, d.Actor.Name, strings.TrimSpace(snapshot.Name)
	if err := offsets.CheckText("name", snapshot.Name, 200); err != nil {
		return offsets.InField("name", err)
	}
	if len(set.Offsets) == 0 {
		return offsets.Invalid.Errorf("The snapshot would hold no offsets, so none was saved.")
	}
	if err := cmp.Or(set.Check(), needOnRows(d.Rights, set.Offsets)); err != nil {
		return err
	}
	detail := offsets.Count(len(set.Offsets), "offset") + "."
	if snapshot.Parent != 0 {
		detail = fmt.Sprintf("%s to snapshot %d.", offsets.Count(len(changes), "change"), snapshot.Parent)
	}
	entry := &offsets.Entry{
		Cluster: d.Name, Actor: d.Actor.Name, Action: "snapshot." + how, Subject: snapshot.Name, Detail: strings.TrimSpace(detail + " " + snapshot.Note),
	}
	return d.store.CreateSnapshot(ctx, snapshot, set, entry, changes)
}

// DeleteSnapshot deletes a snapshot, if the actor is an operator of all of it. Its edits stay.
func (d *Desk) DeleteSnapshot(ctx context.Context, id int64) error {
	snapshot, err := d.snapshot(ctx, id)
	if err != nil {
		return err
	}
	if snapshot.Partial {
		return refuseUnless(false, access.Operator, "all that the snapshot holds")
	}
	entry := d.entry("snapshot.deleted", snapshot.Name, offsets.Count(snapshot.Rows, "offset")+".")
	entry.Snapshot = id
	return d.store.DeleteSnapshot(ctx, id, entry)
}
