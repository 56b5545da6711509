package ops

import (
	"context"
	"fmt"
	"slices"

	"tidemark/offsets"
	"tidemark/store"
)

// inputs loads the saved offsets that a request refers to, and names the plan.
func (d *Desk) inputs(ctx context.Context, r *offsets.Request) (title string, inputs offsets.Inputs, err error) {
	title = r.Title()
	switch r.Strategy { //nolint:exhaustive // The rest need only the cluster.
	case offsets.ToOffsets:
		err = offsets.InField("offsets", r.Given.Check())
		inputs.Saved = offsets.SavedSet{ClusterID: r.Given.ClusterID, Offsets: slices.Clone(r.Given.Offsets)}
	case offsets.Restore:
		title, inputs.Saved, err = d.restored(ctx, r)
	case offsets.AsOf:
		inputs, err = d.asOf(ctx, r)
	case offsets.FromCluster:
		inputs, err = d.on(r.Cluster).standing(ctx, r.Groups)
	case offsets.CopyGroup:
		inputs.Notes = d.stillRunning([]string{r.Source})
	case offsets.Undo:
		inputs, err = d.undone(ctx, r.UndoOf)
	case offsets.Finish:
		inputs, err = d.unfinished(ctx, r.RestOf)
	case offsets.PutBack:
		return d.putBack(ctx, r.Event)
	}
	if err != nil || !r.Strategy.IsSaved() {
		return title, inputs, err
	}
	scope := r.Scope
	if r.Options.ByTime {
		scope = scope.WholeTopics()
	}
	if r.AllGroups {
		inputs.Saved = inputs.Saved.InKafka()
	}
	all := len(inputs.Saved.Offsets)
	inputs.Saved, err = inputs.Saved.Narrow(scope, r.As)
	if rest := all - len(inputs.Saved.Offsets); rest > 0 && r.Strategy == offsets.ToOffsets {
		inputs.Notes = append(inputs.Notes, "Left out, as not of the chosen groups and topics: "+offsets.Count(rest, "given offset")+".")
	}
	return title, inputs, err
}

// restored loads a snapshot, which may be another cluster's.
func (d *Desk) restored(ctx context.Context, r *offsets.Request) (title string, set offsets.SavedSet, err error) {
	cluster, err := d.store.SnapshotCluster(ctx, r.Snapshot)
	if err != nil {
		return "", set, err
	}
	snapshot, set, err := d.on(cluster).SnapshotSet(ctx, r.Snapshot)
	if offsets.Forbidden.Is(err) { // which would name a cluster that the actor may not know of
		return "", set, offsets.NotFound.Errorf("There is no snapshot %d.", r.Snapshot)
	} else if err != nil {
		return "", set, err
	}
	return r.Title() + ": " + snapshot.Name, set, nil
}

func (d *Desk) asOf(ctx context.Context, r *offsets.Request) (offsets.Inputs, error) {
	moment, err := d.moment(ctx, r.Groups, r.Time)
	if err != nil {
		return offsets.Inputs{}, err
	}
	note := sampled(moment, r.Time) + " They are what the group had committed then, not the records written then."
	return offsets.Inputs{Saved: moment.Reading().Save(), Notes: []string{note}}, nil
}

func (d *Desk) undone(ctx context.Context, id int64) (inputs offsets.Inputs, err error) {
	plan, moves, _, err := d.PlanMoves(ctx, id, store.Slice{})
	if err != nil {
		return inputs, err
	}
	if !plan.State.Undoable() {
		return inputs, offsets.Conflict.Errorf("Plan %d has nothing to undo: its state is %s.", id, plan.State)
	}
	inputs.Saved.ClusterID, inputs.Earlier = plan.ClusterID, moves
	return inputs, nil
}

func (d *Desk) unfinished(ctx context.Context, id int64) (inputs offsets.Inputs, err error) {
	plan, moves, _, err := d.PlanMoves(ctx, id, store.Slice{})
	if err != nil {
		return inputs, err
	}
	if plan.State != offsets.Partial {
		return inputs, offsets.Conflict.Errorf("Only a partial plan can be finished, and the state of plan %d is %s.", id, plan.State)
	}
	inputs.Saved.ClusterID, inputs.Earlier = plan.ClusterID, moves
	return inputs, nil
}

// putBack treats an event as a plan that somebody else applied.
func (d *Desk) putBack(ctx context.Context, id int64) (title string, inputs offsets.Inputs, err error) {
	entry, moves, _, err := d.AuditEntry(ctx, id, store.Slice{})
	if err != nil {
		return "", inputs, err
	}
	if !entry.CanPutBack() {
		return "", inputs, offsets.Conflict.Errorf("Audit entry %d (%s) is not a move made elsewhere, so it cannot be put back.", id, entry.Action)
	}
	for i := range moves {
		moves[i].Result = offsets.Verified
	}
	inputs.Saved.ClusterID, inputs.Earlier = entry.ClusterID, moves
	inputs.Notes = []string{fmt.Sprintf("The targets are the commits that were read at %s. What the group read between then and the event, it reads again.", offsets.Stamp(entry.Since))}
	return fmt.Sprintf("Put back event %d: %s", id, entry.Subject), inputs, nil
}
