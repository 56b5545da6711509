package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/auth"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/store"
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
func (c *Cluster) TakeSnapshot(ctx context.Context, actor auth.Actor, r SnapshotRequest) (*offsets.Snapshot, error) {
	if r.AllGroups == (len(r.Groups) > 0) {
		return nil, offsets.InField("groups", offsets.Invalid.Errorf("Choose some groups, or all groups."))
	}
	reading, at, err := c.readingFor(ctx, r)
	if err != nil {
		return nil, err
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
	return snapshot, c.saveSnapshot(ctx, actor, "taken", snapshot, reading.Save(), nil)
}

func (c *Cluster) readingFor(ctx context.Context, r SnapshotRequest) (*offsets.Reading, time.Time, error) {
	if r.At.IsZero() {
		reading, err := c.kafka.Read(ctx, kafka.Query{AllGroups: r.AllGroups, Groups: r.Groups, NoSpans: true})
		return reading, time.Now(), err
	}
	moment, err := c.moment(ctx, r.Groups, r.At)
	if err != nil {
		return nil, r.At, err
	}
	if len(moment.Groups) == 1 {
		moment.At = moment.Groups[0].ReadAt
	}
	return moment.Reading(), moment.At, nil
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
func (c *Cluster) EditSnapshot(ctx context.Context, actor auth.Actor, id int64, name string, edits []offsets.Edit) (*offsets.Snapshot, error) {
	parent, set, err := c.SnapshotSet(ctx, id)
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
	return snapshot, c.saveSnapshot(ctx, actor, "edited", snapshot, set, changes)
}

func (c *Cluster) saveSnapshot(ctx context.Context, actor auth.Actor, how string, snapshot *offsets.Snapshot, set offsets.SavedSet, changes []offsets.Move) error {
	snapshot.Cluster, snapshot.Actor, snapshot.Name = c.Name, actor.Name, strings.TrimSpace(snapshot.Name)
	if err := offsets.CheckText("name", snapshot.Name, 200); err != nil {
		return offsets.InField("name", err)
	}
	if len(set.Offsets) == 0 {
		return offsets.Invalid.Errorf("The snapshot would hold no offsets, so none was saved.")
	}
	if err := set.Check(); err != nil {
		return err
	}
	detail := offsets.Count(len(set.Offsets), "offset") + "."
	if snapshot.Parent != 0 {
		detail = fmt.Sprintf("%s to snapshot %d.", offsets.Count(len(changes), "change"), snapshot.Parent)
	}
	entry := &offsets.Entry{
		Cluster: c.Name, Actor: actor.Name, Action: "snapshot." + how, Subject: snapshot.Name, Detail: strings.TrimSpace(detail + " " + snapshot.Note),
	}
	return c.store.CreateSnapshot(ctx, snapshot, set, entry, changes)
}

// DeleteSnapshot deletes a snapshot. Its edits stay.
func (c *Cluster) DeleteSnapshot(ctx context.Context, actor auth.Actor, id int64) error {
	snapshot, err := c.store.Snapshot(ctx, c.Name, id)
	if err != nil {
		return err
	}
	return c.store.DeleteSnapshot(ctx, id, &offsets.Entry{
		Cluster: c.Name, Actor: actor.Name, Action: "snapshot.deleted", Subject: snapshot.Name, Snapshot: id,
		Detail: offsets.Count(snapshot.Rows, "offset") + ".",
	})
}

// Snapshots lists snapshots, newest first.
func (c *Cluster) Snapshots(ctx context.Context, filter store.SnapshotFilter) ([]*offsets.Snapshot, error) {
	return c.store.Snapshots(ctx, c.Name, filter)
}

// SnapshotOffsets returns a snapshot with some of its commits, and how many match.
func (c *Cluster) SnapshotOffsets(ctx context.Context, id int64, slice store.Slice) (*offsets.Snapshot, []offsets.Saved, int, error) {
	snapshot, err := c.store.Snapshot(ctx, c.Name, id)
	if err != nil {
		return nil, nil, 0, err
	}
	saved, total, err := c.store.SnapshotOffsets(ctx, id, slice)
	return snapshot, saved, total, err
}

// SnapshotNames returns a snapshot with the groups and topics of its commits that match a search.
func (c *Cluster) SnapshotNames(ctx context.Context, id int64, search string) (snapshot *offsets.Snapshot, groups, topics []string, err error) {
	if snapshot, err = c.store.Snapshot(ctx, c.Name, id); err == nil {
		groups, topics, err = c.store.SnapshotNames(ctx, id, search)
	}
	return snapshot, groups, topics, err
}

// SnapshotSet returns a snapshot with all its commits.
func (c *Cluster) SnapshotSet(ctx context.Context, id int64) (*offsets.Snapshot, offsets.SavedSet, error) {
	snapshot, saved, _, err := c.SnapshotOffsets(ctx, id, store.Slice{})
	if err != nil {
		return nil, offsets.SavedSet{}, err
	}
	return snapshot, offsets.SavedSet{ClusterID: snapshot.ClusterID, Offsets: saved}, nil
}

// Comparison is how a snapshot differs from another, or from the present.
type Comparison struct {
	Left, Right *offsets.Snapshot // Right is nil for the present
	Differences []offsets.Difference
	Same        int
}

// CompareSnapshot compares a snapshot with another or, if other is 0, with what its groups hold now.
func (c *Cluster) CompareSnapshot(ctx context.Context, id, other int64) (*Comparison, error) {
	var comparison Comparison
	var left, right offsets.SavedSet
	var err error
	if comparison.Left, left, err = c.SnapshotSet(ctx, id); err != nil {
		return nil, err
	}
	if other != 0 {
		comparison.Right, right, err = c.SnapshotSet(ctx, other)
	} else {
		right, err = c.commitsNow(ctx, left)
	}
	if err != nil {
		return nil, err
	}
	comparison.Differences, comparison.Same = offsets.Compare(left, right)
	return &comparison, nil
}

func (c *Cluster) commitsNow(ctx context.Context, like offsets.SavedSet) (offsets.SavedSet, error) {
	groups, _ := offsets.Names(like.Offsets)
	reading, err := c.kafka.Read(ctx, kafka.Query{Groups: groups, NoSpans: true})
	if err != nil {
		return offsets.SavedSet{}, err
	}
	return reading.Save(), reading.CheckComplete()
}
