package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/health"
	"tidemark/store"
)

const previewLife = 24 * time.Hour

// Preview works out what a request would do, and stores that as a new plan. It writes nothing to Kafka.
func (d *Desk) Preview(ctx context.Context, request *offsets.Request) (*offsets.Plan, error) {
	plan := &offsets.Plan{Cluster: d.Name, CreatedAt: time.Now()}
	if err := setReason(plan, request.Reason); err != nil {
		return nil, err
	}
	return plan, d.preview(ctx, plan, request)
}

// Revision is a user's changes to a preview.
type Revision struct {
	Plan    int64
	Seen    int // the revision that the user saw; 0 for whichever is the latest
	Edits   []offsets.Edit
	Options *offsets.Options // nil keeps them
	Reason  string
}

// Revise previews a plan afresh, keeping the user's earlier choices and adding new ones.
// A plan that has ended without writing anything stays as it is, and a new one is made from it. One that awaits
// approval is cancelled first, so that no approval can reach what was changed.
func (d *Desk) Revise(ctx context.Context, r Revision) (*offsets.Plan, error) {
	plan, err := d.Plan(ctx, r.Plan)
	if err == nil && plan.State == offsets.Awaiting {
		plan, err = d.Cancel(ctx, r.Plan)
	}
	switch {
	case err != nil:
		return nil, err
	case plan.State.Final() && !plan.State.Undoable():
		plan = &offsets.Plan{Cluster: d.Name, CreatedAt: time.Now(), Reason: plan.Reason}
	case plan.State != offsets.Previewed:
		return nil, offsets.Conflict.Errorf("Plan %d is %s, so it cannot be changed.", plan.ID, plan.State)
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
	if request.Edits = append(request.Edits, r.Edits...); r.Options != nil {
		request.Options = *r.Options
	}
	return plan, d.preview(ctx, plan, request)
}

// setReason keeps the plan's reason unless a new one is given.
func setReason(plan *offsets.Plan, reason string) error {
	if reason != "" {
		plan.Reason = reason
	}
	return offsets.InField("reason", offsets.CheckText("reason", reason, 2000))
}

func (d *Desk) preview(ctx context.Context, plan *offsets.Plan, request *offsets.Request) error {
	if err := cmp.Or(d.needOnGroups(access.Operator, request.Groups...), request.Validate(), d.checkNamed(request)); err != nil {
		return err
	}
	title, inputs, err := d.inputs(ctx, request)
	if err != nil {
		return err
	}
	if err := cmp.Or(needOnRows(d.Rights, inputs.Saved.Offsets), needOnRows(d.Rights, inputs.Undone)); err != nil {
		return err
	}
	if inputs.Saved.ClusterID != "" && request.As == "" {
		request.Options.CreateGroup = true // these offsets were read from a group of that very name
	}
	now, err := d.present(ctx, queryFor(request, inputs))
	if err != nil {
		return err
	}
	if request.AllGroups {
		now.Groups = slices.DeleteFunc(now.Groups, func(g offsets.Group) bool { return g.Name != request.Source && !d.operates(&g) })
	}
	if request.Strategy == offsets.ToTime {
		if inputs.ByTime, err = d.offsetsAt(ctx, request, now.Reading); err != nil {
			return err
		}
	}
	if request.Options.ByTime {
		if err := d.land(ctx, &inputs, now.Reading); err != nil {
			return err
		}
	}
	moves, err := offsets.Preview(request, now, inputs)
	if err := cmp.Or(err, needOnRows(d.Rights, moves), d.checkCopied(request, moves)); err != nil {
		return err
	}
	if request.Strategy == offsets.SkipRecord {
		if inputs.Notes, err = d.skipNotes(ctx, request, &moves[0]); err != nil {
			return err
		}
	}
	plan.ClusterID, plan.Title, plan.Strategy, plan.Options = now.ClusterID, title, request.Strategy, request.Options
	plan.State, plan.Detail, plan.Actor, plan.Account = offsets.Previewed, "", d.Actor.Name, d.Actor.AccountID
	plan.PreviewedAt, plan.ExpiresAt = time.Now(), time.Now().Add(previewLife)
	plan.Notes = slices.Concat(inputs.Notes, offsets.Notes(moves, now), d.expiryNotes(moves, now))
	plan.Describe(moves, now)
	return d.store.SavePlan(ctx, plan, store.PlanChange{Request: request, Moves: moves})
}

// checkNamed refuses the topics and the source that a request names, before Kafka can tell whether they exist.
func (d *Desk) checkNamed(r *offsets.Request) error {
	for _, topic := range r.TopicNames() {
		if !d.Rights.Everywhere(access.Operator) && !d.Rights.OnTopic(access.Operator, topic) {
			return d.needOnTopic(access.Operator, topic)
		}
	}
	if r.Strategy == offsets.CopyGroup {
		return d.needOnGroups(access.Viewer, r.Source)
	}
	return nil
}

func (d *Desk) checkCopied(r *offsets.Request, moves []offsets.Move) error {
	hidden := r.Strategy == offsets.CopyGroup && slices.ContainsFunc(moves, func(m offsets.Move) bool { return !d.Rights.On(access.Viewer, r.Source, m.Topic) })
	return refuseUnless(!hidden, access.Viewer, "each of these topics, for group "+r.Source)
}

// operates reports whether a group is among those that "all groups" means to the actor.
func (d *Desk) operates(g *offsets.Group) bool {
	return d.Rights.OnWholeGroup(access.Operator, g.Name) ||
		slices.ContainsFunc(g.Positions, func(p offsets.Position) bool { return d.Rights.On(access.Operator, g.Name, p.Log.Topic) })
}

// expiryNotes warns of the groups whose offsets expire whether they are moved or not.
func (c *Cluster) expiryNotes(moves []offsets.Move, now offsets.Present) []string {
	view := c.monitor.View()
	var stopped []*health.Health
	for rows := range offsets.ByGroup(moves) {
		if g := view.Group(rows[0].Group); g != nil && now.Group(g.Name).State == offsets.Empty {
			stopped = append(stopped, &g.Health)
		}
	}
	return health.ExpiryNotes(stopped, view.Settings.OffsetsRetention)
}

func queryFor(r *offsets.Request, inputs offsets.Inputs) kafka.Query {
	query := kafka.Query{AllGroups: r.AllGroups && !r.Strategy.HasOwnRows(), Groups: r.Groups, Topics: r.TopicNames()}
	switch r.Strategy { //nolint:exhaustive // The rest read just their scope.
	case offsets.CopyGroup:
		query.Groups = append(slices.Clone(r.Groups), r.Source)
	case offsets.ToOffsets, offsets.Restore, offsets.AsOf, offsets.FromCluster:
		query.Groups, query.Topics = offsets.Names(inputs.Saved.Offsets)
	case offsets.Undo, offsets.PutBack:
		query.Groups, query.Topics = offsets.Names(offsets.Chosen(inputs.Undone))
	}
	return query
}

// offsetsAt looks up the request's time on each of its partitions.
func (c *Cluster) offsetsAt(ctx context.Context, r *offsets.Request, reading *offsets.Reading) (map[offsets.Partition]offsets.TimeOffset, error) {
	rows, err := r.Rows(reading)
	times := map[offsets.Partition]time.Time{}
	for _, row := range rows {
		times[row.Partition] = r.Time
	}
	return c.lookUp(ctx, times, reading), err
}
