package snapshots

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
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// Request asks for a snapshot of some groups, or of all.
type Request struct {
	Name       string // made up if empty
	Groups     []string
	AllGroups  bool
	Incomplete bool      // save what can be read, even if some groups cannot
	At         time.Time // save what history has for this time, if it is not zero
}

// Take saves the commits of groups, read afresh or from history.
func (s Service) Take(ctx context.Context, r Request) (*snapshot.Snapshot, error) {
	if err := s.caller.NeedOnGroups(access.Operator, r.Groups...); err != nil {
		return nil, err
	}
	if r.AllGroups == (len(r.Groups) > 0) {
		return nil, usererr.InField("groups", usererr.Invalid.Errorf("Choose some groups, or all groups."))
	}
	state, at, err := s.stateFor(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.AllGroups {
		state.Groups = slices.DeleteFunc(state.Groups, func(g offsets.Group) bool { return !s.caller.Operates(&g) })
	}
	snap := &snapshot.Snapshot{Name: cmp.Or(strings.TrimSpace(r.Name), defaultName(r.Groups, at)), Note: incompleteNote(state)}
	if snap.Note != "" && !r.Incomplete {
		return nil, usererr.InField("incomplete", usererr.Unavailable.Errorf("No snapshot was taken. %s", snap.Note))
	}
	for _, name := range r.Groups {
		if g := state.Group(name); g.Err == nil && g.CheckReadable() != nil {
			return nil, usererr.InField("groups", g.CheckReadable())
		}
	}
	set := s.caller.Within(access.Operator, snapshot.Of(state))
	readResumeTimes(ctx, s.cluster, set)
	if err := estimateResumeTimes(ctx, s.cluster.Store, set); err != nil {
		return nil, err
	}
	return snap, s.save(ctx, "taken", snap, set, nil)
}

func (s Service) stateFor(ctx context.Context, r Request) (*offsets.ClusterState, time.Time, error) {
	if r.At.IsZero() {
		state, err := s.cluster.Reader.Read(ctx, offsets.Query{AllGroups: r.AllGroups, Groups: r.Groups, SkipWatermarks: true})
		return state, time.Now(), err
	}
	past, err := s.groups().StateAt(ctx, r.Groups, r.At)
	if err != nil {
		return nil, r.At, err
	}
	if len(past.Groups) == 1 {
		past.At = past.Groups[0].ReadAt
	}
	return past.ClusterState(), past.At, nil
}

func defaultName(groups []string, at time.Time) string {
	return fmt.Sprintf("%.150s at %s", cmp.Or(human.List(groups, len(groups)), "All groups"), human.Time(at))
}

// incompleteNote says what a snapshot of the state lacks, if anything.
func incompleteNote(state *offsets.ClusterState) string {
	if unread := state.Unread(); len(unread) > 0 {
		return "Incomplete: " + human.List(unread, len(unread)) + "."
	}
	return ""
}

// Edit saves a changed copy of a snapshot, which names the original as its parent.
func (s Service) Edit(ctx context.Context, id int64, name string, edits []reset.Edit) (*snapshot.Snapshot, error) {
	parent, set, err := s.Load(ctx, id)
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
	return snap, s.save(ctx, "edited", snap, set, changes)
}

func (s Service) save(ctx context.Context, how string, snap *snapshot.Snapshot, set snapshot.Set, changes []reset.Move) error {
	snap.Cluster, snap.Actor, snap.Name = s.cluster.Name, s.caller.Actor.Name, strings.TrimSpace(snap.Name)
	if err := parse.CheckText("name", snap.Name, 200); err != nil {
		return usererr.InField("name", err)
	}
	if len(set.Offsets) == 0 {
		return usererr.Invalid.Errorf("The snapshot would hold no offsets, so none was saved.")
	}
	if err := cmp.Or(set.Check(), access.NeedOperatorOn(s.caller.Rights, set.Offsets)); err != nil {
		return err
	}
	detail := human.Count(len(set.Offsets), "offset") + "."
	if snap.Parent != 0 {
		detail = fmt.Sprintf("%s to snapshot %d.", human.Count(len(changes), "change"), snap.Parent)
	}
	entry := s.caller.AuditEntry("snapshot."+how, snap.Name, strings.TrimSpace(detail+" "+snap.Note))
	return s.cluster.Store.CreateSnapshot(ctx, snap, set, entry, changes)
}

// Delete deletes a snapshot, if the actor is an operator of all of it. Its edits stay.
func (s Service) Delete(ctx context.Context, id int64) error {
	snap, err := s.get(ctx, id)
	if err != nil {
		return err
	}
	if snap.Partial {
		return access.Denied(access.Operator, "all that the snapshot holds")
	}
	entry := s.caller.AuditEntry("snapshot.deleted", snap.Name, human.Count(snap.Rows, "offset")+".")
	entry.Snapshot = id
	return s.cluster.Store.DeleteSnapshot(ctx, id, entry)
}
