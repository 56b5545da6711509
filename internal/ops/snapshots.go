package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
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
func (d *Desk) TakeSnapshot(ctx context.Context, r SnapshotRequest) (*snapshot.Snapshot, error) {
	if err := d.needOnGroups(access.Operator, r.Groups...); err != nil {
		return nil, err
	}
	if r.AllGroups == (len(r.Groups) > 0) {
		return nil, usererr.InField("groups", usererr.Invalid.Errorf("Choose some groups, or all groups."))
	}
	state, at, err := d.readingFor(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.AllGroups {
		state.Groups = slices.DeleteFunc(state.Groups, func(g offsets.Group) bool { return !d.operates(&g) })
	}
	snap := &snapshot.Snapshot{Name: cmp.Or(strings.TrimSpace(r.Name), madeUpName(r.Groups, at)), Note: incomplete(state)}
	if snap.Note != "" && !r.Incomplete {
		return nil, usererr.InField("incomplete", usererr.Unavailable.Errorf("No snapshot was taken. %s", snap.Note))
	}
	for _, name := range r.Groups {
		if g := state.Group(name); g.Err == nil && g.CheckReadable() != nil {
			return nil, usererr.InField("groups", g.CheckReadable())
		}
	}
	set := d.within(access.Operator, snapshot.Of(state))
	d.readResumes(ctx, set)
	if err := d.boundResumes(ctx, set); err != nil {
		return nil, err
	}
	return snap, d.saveSnapshot(ctx, "taken", snap, set, nil)
}

func (d *Desk) readingFor(ctx context.Context, r SnapshotRequest) (*offsets.ClusterState, time.Time, error) {
	if r.At.IsZero() {
		state, err := d.reader.Read(ctx, kafka.Query{AllGroups: r.AllGroups, Groups: r.Groups, SkipWatermarks: true})
		return state, time.Now(), err
	}
	past, err := d.moment(ctx, r.Groups, r.At)
	if err != nil {
		return nil, r.At, err
	}
	if len(past.Groups) == 1 {
		past.At = past.Groups[0].ReadAt
	}
	return past.ClusterState(), past.At, nil
}

// within keeps the commits on which the actor has a role.
func (d *Desk) within(role access.Role, set snapshot.Set) snapshot.Set {
	if !d.Rights.Everywhere(role) {
		set.Offsets = slices.DeleteFunc(set.Offsets, func(s snapshot.Saved) bool { return !d.Rights.On(role, s.Group, s.Topic) })
	}
	return set
}

func madeUpName(groups []string, at time.Time) string {
	return fmt.Sprintf("%.150s at %s", cmp.Or(human.List(groups, len(groups)), "All groups"), human.Time(at))
}

// incomplete says what a snapshot of the reading lacks, if anything.
func incomplete(state *offsets.ClusterState) string {
	if unread := state.Unread(); len(unread) > 0 {
		return "Incomplete: " + human.List(unread, len(unread)) + "."
	}
	return ""
}

// EditSnapshot saves a changed copy of a snapshot, which names the original as its parent.
func (d *Desk) EditSnapshot(ctx context.Context, id int64, name string, edits []reset.Edit) (*snapshot.Snapshot, error) {
	parent, set, err := d.SnapshotSet(ctx, id)
	if err != nil {
		return nil, err
	}
	set, changes, err := reset.EditSnapshot(set, edits)
	if err != nil {
		return nil, err
	}
	snap := &snapshot.Snapshot{
		Name:   cmp.Or(strings.TrimSpace(name), fmt.Sprintf("%.190s (edited)", strings.TrimSuffix(parent.Name, " (edited)"))),
		Parent: parent.ID, ParentName: parent.Name, Note: parent.Note,
	}
	return snap, d.saveSnapshot(ctx, "edited", snap, set, changes)
}

func (d *Desk) saveSnapshot(ctx context.Context, how string, snap *snapshot.Snapshot, set snapshot.Set, changes []reset.Move) error {
	snap.Cluster, snap.Actor, snap.Name = d.Name, d.Actor.Name, strings.TrimSpace(snap.Name)
	if err := parse.CheckText("name", snap.Name, 200); err != nil {
		return usererr.InField("name", err)
	}
	if len(set.Offsets) == 0 {
		return usererr.Invalid.Errorf("The snapshot would hold no offsets, so none was saved.")
	}
	if err := cmp.Or(set.Check(), needOnRows(d.Rights, set.Offsets)); err != nil {
		return err
	}
	detail := human.Count(len(set.Offsets), "offset") + "."
	if snap.Parent != 0 {
		detail = fmt.Sprintf("%s to snapshot %d.", human.Count(len(changes), "change"), snap.Parent)
	}
	entry := &audit.Entry{
		Cluster: d.Name, Actor: d.Actor.Name, Action: "snapshot." + how, Subject: snap.Name, Detail: strings.TrimSpace(detail + " " + snap.Note),
	}
	return d.store.CreateSnapshot(ctx, snap, set, entry, changes)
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
	entry := d.entry("snapshot.deleted", snapshot.Name, human.Count(snapshot.Rows, "offset")+".")
	entry.Snapshot = id
	return d.store.DeleteSnapshot(ctx, id, entry)
}
