package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const (
	previewLife = 24 * time.Hour
	maxReason   = 2000 // characters
)

// Preview works out what a request would do, and stores that as a new plan. It writes nothing to Kafka.
func (d *Desk) Preview(ctx context.Context, request *reset.Request) (*reset.Plan, error) {
	plan := &reset.Plan{Cluster: d.Name, CreatedAt: time.Now()}
	if err := setReason(plan, offsets.Some(request.Reason)); err != nil {
		return nil, err
	}
	return plan, d.preview(ctx, plan, request)
}

// Revision is a user's changes to a preview.
type Revision struct {
	Plan    int64
	Seen    int // the revision that the user saw; 0 for whichever is the latest
	Edits   []reset.Edit
	Options *reset.Options        // nil keeps them
	Only    string                // if not empty, the rows that do not match this filter are left out
	Reason  offsets.Maybe[string] // unknown keeps it
	Remark  string                // on a plan that awaits approval, and is cancelled for the change
}

// Revise previews a plan afresh, keeping the user's earlier choices and adding new ones.
// A plan that has ended without writing anything stays as it is, and a new one is made from it. One that awaits
// approval is cancelled first, so that no approval can reach what was changed.
func (d *Desk) Revise(ctx context.Context, r Revision) (*reset.Plan, error) {
	plan, err := d.Plan(ctx, r.Plan)
	if err == nil && plan.State == reset.Awaiting {
		plan, err = d.Cancel(ctx, r.Plan, r.Remark)
	}
	switch {
	case err != nil:
		return nil, err
	case plan.State.Final() && !plan.State.Undoable():
		plan = &reset.Plan{Cluster: d.Name, CreatedAt: time.Now(), Reason: plan.Reason}
	case plan.State != reset.Previewed:
		return nil, usererr.Conflict.Errorf("Plan %d is %s, so it cannot be changed.", plan.ID, plan.State)
	case r.Seen != 0 && r.Seen != plan.Revision:
		return nil, store.ErrPlanChanged
	}
	if err := setReason(plan, r.Reason); err != nil {
		return nil, err
	}
	request, err := d.store.PlanRequest(ctx, r.Plan)
	if err != nil {
		return nil, err
	}
	request.Edits = append(request.Edits, r.Edits...)
	if r.Only != "" {
		request.KeepOnly(r.Only)
	}
	if r.Options != nil {
		request.Options = *r.Options
	}
	return plan, d.preview(ctx, plan, request)
}

// SetReason changes a preview's reason, and leaves its targets as they are.
func (d *Desk) SetReason(ctx context.Context, id int64, seen int, reason string) error {
	plan, err := d.Plan(ctx, id)
	if err != nil {
		return err
	}
	if plan.State != reset.Previewed || plan.Revision != seen {
		return store.ErrPlanChanged
	}
	if err := setReason(plan, offsets.Some(reason)); err != nil {
		return err
	}
	return d.store.SavePlan(ctx, plan, store.PlanChange{})
}

// setReason keeps the plan's reason unless a new one is given.
func setReason(plan *reset.Plan, reason offsets.Maybe[string]) error {
	if reason.Known {
		plan.Reason = reason.Value
	}
	return checkReason(reason.Value)
}

// checkReason refuses a reason or a remark that cannot be stored.
func checkReason(text string) error {
	return usererr.InField("reason", parse.CheckText("reason", text, maxReason))
}

func (d *Desk) preview(ctx context.Context, plan *reset.Plan, request *reset.Request) error {
	if err := cmp.Or(d.needOnGroups(access.Operator, request.Groups...), request.Validate(), d.checkNamed(request)); err != nil {
		return err
	}
	title, inputs, err := d.inputs(ctx, request)
	if err != nil {
		return err
	}
	if err := cmp.Or(needOnRows(d.Rights, inputs.Saved.Offsets), needOnRows(d.Rights, inputs.Earlier)); err != nil {
		return err
	}
	inputs.Now = time.Now()
	now, _, err := d.present(ctx, queryFor(request, inputs), d.monitor.View().Changes)
	if err != nil {
		return err
	}
	if err := d.allowOwnGroups(ctx, request, inputs, now); err != nil {
		return err
	}
	if request.AllGroups {
		now.Groups = slices.DeleteFunc(now.Groups, func(g offsets.Group) bool { return g.Name != request.Source && !d.operates(&g) })
	}
	if request.Strategy == reset.ToTime {
		if inputs.ByTime, err = d.offsetsAt(ctx, request, now.ClusterState); err != nil {
			return err
		}
	}
	if request.Options.ByTime {
		if err := d.land(ctx, &inputs, now.ClusterState); err != nil {
			return err
		}
	}
	moves, err := reset.Preview(request, now, inputs)
	if err := cmp.Or(err, needOnRows(d.Rights, moves), d.checkCopied(request, moves)); err != nil {
		return err
	}
	if request.Strategy == reset.SkipRecord {
		if inputs.Notes, err = d.skipNotes(ctx, request, &moves[0]); err != nil {
			return err
		}
	}
	plan.ClusterID, plan.Title, plan.Strategy, plan.Options = now.ClusterID, title, request.Strategy, request.Options
	plan.State, plan.Detail, plan.Actor, plan.Account = reset.Previewed, "", d.Actor.Name, d.Actor.AccountID
	// A move that is found after the read began may be one that the preview does not show.
	plan.PreviewedAt, plan.ExpiresAt = inputs.Now, inputs.Now.Add(previewLife)
	plan.Notes = slices.Concat(inputs.Notes, d.logNotes(ctx, request, moves), reset.Notes(moves, now), d.expiryNotes(moves, now))
	if request.Strategy == reset.Undo {
		plan.UndoOf = request.UndoOf
	}
	plan.UpdateSummary(moves, now)
	return d.store.SavePlan(ctx, plan, store.PlanChange{Request: request, Moves: moves})
}

// allowOwnGroups lets a plan create the groups that its offsets were read from, since restoring them is a request for that.
// A name that only a file vouches for may be mistyped.
func (d *Desk) allowOwnGroups(ctx context.Context, r *reset.Request, inputs reset.Inputs, now reset.LiveState) error {
	if r.Options.CreateGroup || inputs.Saved.ClusterID == "" || r.As != "" {
		return nil
	}
	var missing []string
	if r.Strategy == reset.ToOffsets || r.Strategy == reset.Restore {
		groups, _ := offsets.Names(inputs.Saved.Offsets)
		missing = slices.DeleteFunc(groups, func(name string) bool { return !now.Group(name).Missing() })
	}
	if len(missing) == 0 {
		r.Options.CreateGroup = true
		return nil
	}
	seen, err := d.store.SeenGroups(ctx, missing)
	r.Options.CreateGroup = len(seen) == len(missing)
	return err
}

// checkNamed refuses the topics and the source that a request names, before Kafka can tell whether they exist.
func (d *Desk) checkNamed(r *reset.Request) error {
	for _, topic := range r.TopicNames() {
		if !d.Rights.Everywhere(access.Operator) && !d.Rights.OnTopic(access.Operator, topic) {
			return d.needOnTopic(access.Operator, topic)
		}
	}
	if r.Strategy == reset.CopyGroup {
		return d.needOnGroups(access.Viewer, r.Source)
	}
	return nil
}

func (d *Desk) checkCopied(r *reset.Request, moves []reset.Move) error {
	hidden := r.Strategy == reset.CopyGroup && slices.ContainsFunc(moves, func(m reset.Move) bool { return !d.Rights.On(access.Viewer, r.Source, m.Topic) })
	return refuseUnless(!hidden, access.Viewer, "each of these topics, for group "+r.Source)
}

// operates reports whether a group is among those that "all groups" means to the actor.
func (d *Desk) operates(g *offsets.Group) bool {
	return d.Rights.OnWholeGroup(access.Operator, g.Name) ||
		slices.ContainsFunc(g.Positions, func(p offsets.Position) bool { return d.Rights.On(access.Operator, g.Name, p.Log.Topic) })
}

// expiryNotes warns of the groups whose offsets expire whether they are moved or not.
func (c *Cluster) expiryNotes(moves []reset.Move, now reset.LiveState) []string {
	view := c.monitor.View()
	var stopped []*health.Health
	for rows := range reset.ByGroup(moves) {
		if g := view.Group(rows[0].Group); g != nil && now.Group(g.Name).State == offsets.Empty {
			stopped = append(stopped, &g.Health)
		}
	}
	return health.ExpiryNotes(stopped, view.Settings.OffsetsRetention)
}

func queryFor(r *reset.Request, inputs reset.Inputs) kafka.Query {
	query := kafka.Query{AllGroups: r.AllGroups && !r.Strategy.HasOwnRows(), Groups: r.Groups, Topics: r.TopicNames()}
	switch r.Strategy { //nolint:exhaustive // The rest read just their scope.
	case reset.CopyGroup:
		query.Groups = append(slices.Clone(r.Groups), r.Source)
	case reset.ToOffsets, reset.Restore, reset.AsOf, reset.FromCluster:
		query.Groups, query.Topics = offsets.Names(inputs.Saved.Offsets)
	case reset.Undo, reset.PutBack, reset.Finish:
		query.Groups, query.Topics = offsets.Names(reset.Chosen(inputs.Earlier))
	}
	return query
}

// offsetsAt looks up the request's time on each of its partitions.
func (c *Cluster) offsetsAt(ctx context.Context, r *reset.Request, state *offsets.ClusterState) (map[offsets.Partition]offsets.TimeOffset, error) {
	rows, err := r.Rows(state)
	times := map[offsets.Partition]time.Time{}
	for _, row := range rows {
		times[row.Partition] = r.Time
	}
	return c.lookUp(ctx, times, state), err
}
