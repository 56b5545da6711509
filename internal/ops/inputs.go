package ops

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// inputs loads the saved offsets that a request refers to, and names the plan.
func (d *Desk) inputs(ctx context.Context, r *reset.Request) (title string, inputs reset.Inputs, err error) {
	title = r.Title()
	switch r.Strategy { //nolint:exhaustive // The rest need only the cluster.
	case reset.ToOffsets:
		err = usererr.InField("offsets", r.Given.Check())
		inputs.Saved = snapshot.Set{ClusterID: r.Given.ClusterID, Offsets: slices.Clone(r.Given.Offsets)}
	case reset.Restore:
		title, inputs.Saved, err = d.restored(ctx, r)
	case reset.AsOf:
		inputs, err = d.asOf(ctx, r)
	case reset.FromCluster:
		inputs, err = d.on(r.Cluster).standing(ctx, r.Groups)
	case reset.CopyGroup:
		inputs.Notes = d.stillRunning([]string{r.Source})
	case reset.Undo:
		inputs, err = d.undone(ctx, r.UndoOf)
	case reset.Finish:
		inputs, err = d.unfinished(ctx, r.RestOf)
	case reset.PutBack:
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
	inputs.Saved, err = scope.Narrow(inputs.Saved, r.As)
	if rest := all - len(inputs.Saved.Offsets); rest > 0 && r.Strategy == reset.ToOffsets {
		inputs.Notes = append(inputs.Notes, "Left out, as not of the chosen groups and topics: "+human.Count(rest, "given offset")+".")
	}
	return title, inputs, err
}

// restored loads a snapshot, which may be another cluster's.
func (d *Desk) restored(ctx context.Context, r *reset.Request) (title string, set snapshot.Set, err error) {
	cluster, err := d.store.SnapshotCluster(ctx, r.Snapshot)
	if err != nil {
		return "", set, err
	}
	snapshot, set, err := d.on(cluster).SnapshotSet(ctx, r.Snapshot)
	if usererr.Forbidden.Is(err) { // which would name a cluster that the actor may not know of
		return "", set, usererr.NotFound.Errorf("There is no snapshot %d.", r.Snapshot)
	} else if err != nil {
		return "", set, err
	}
	return r.Title() + ": " + snapshot.Name, set, nil
}

func (d *Desk) asOf(ctx context.Context, r *reset.Request) (reset.Inputs, error) {
	past, err := d.moment(ctx, r.Groups, r.Time)
	if err != nil {
		return reset.Inputs{}, err
	}
	note := sampled(past, r.Time) + " They are what the group had committed then, not the records written then."
	return reset.Inputs{Saved: snapshot.Of(past.ClusterState()), Notes: []string{note}}, nil
}

func (d *Desk) undone(ctx context.Context, id int64) (inputs reset.Inputs, err error) {
	plan, moves, _, err := d.PlanMoves(ctx, id, store.RowFilter{})
	if err != nil {
		return inputs, err
	}
	if !plan.State.Undoable() {
		return inputs, usererr.Conflict.Errorf("Plan %d has nothing to undo: its state is %s.", id, plan.State)
	}
	inputs.Saved.ClusterID, inputs.Earlier = plan.ClusterID, moves
	return inputs, nil
}

func (d *Desk) unfinished(ctx context.Context, id int64) (inputs reset.Inputs, err error) {
	plan, moves, _, err := d.PlanMoves(ctx, id, store.RowFilter{})
	if err != nil {
		return inputs, err
	}
	if plan.State != reset.Partial {
		return inputs, usererr.Conflict.Errorf("Only a partial plan can be finished, and the state of plan %d is %s.", id, plan.State)
	}
	inputs.Saved.ClusterID, inputs.Earlier = plan.ClusterID, moves
	return inputs, nil
}

// putBack treats an event as a plan that somebody else applied.
func (d *Desk) putBack(ctx context.Context, id int64) (title string, inputs reset.Inputs, err error) {
	entry, moves, _, err := d.AuditEntry(ctx, id, store.RowFilter{})
	if err != nil {
		return "", inputs, err
	}
	if !entry.CanPutBack() {
		return "", inputs, usererr.Conflict.Errorf("Audit entry %d (%s) is not a move made elsewhere, so it cannot be put back.", id, entry.Action)
	}
	for i := range moves {
		moves[i].Result = reset.Verified
	}
	inputs.Saved.ClusterID, inputs.Earlier = entry.ClusterID, moves
	inputs.Notes = []string{fmt.Sprintf("The targets are the commits that were read at %s. What the group read between then and the event, it reads again.", human.Time(entry.Since))}
	return fmt.Sprintf("Put back event %d: %s", id, entry.Subject), inputs, nil
}
