package plans

import (
	"context"
	"slices"
	"sync"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// applyTimeout bounds one application, should PostgreSQL or Kafka hang.
const applyTimeout = 10 * time.Minute

// Applier applies the plans of one cluster.
type Applier struct {
	cluster  *backend.Cluster
	applying sync.RWMutex // held for reading by each plan that is being applied
	drained  sync.Once
}

// NewApplier returns the applier of a cluster. It uses the background connections, so that busy pages hold up no plan.
func NewApplier(cluster *backend.Cluster) *Applier { return &Applier{cluster: cluster.Background()} }

// Drain waits for the plans that are being applied, and lets no other begin.
func (a *Applier) Drain() { a.drained.Do(a.applying.Lock) }

// apply is the only way in which Tidemark changes offsets. It locks the groups, checks the plan
// against the present, saves the old offsets, commits, reads back, and records each result.
// Once begun, it goes on even if the caller has gone.
func (a *Applier) apply(ctx context.Context, plan *reset.Plan, moves []reset.Move, last *change.State) error {
	if !a.applying.TryRLock() {
		return usererr.Unavailable.Errorf("Tidemark is shutting down, so nothing was written. Try again once it is back.")
	}
	defer a.applying.RUnlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTimeout)
	defer cancel()
	groups, topics := offsets.Names(reset.Chosen(moves))
	rights, err := a.rightsBehind(ctx, plan)
	if err != nil {
		return err
	}
	if lost := a.lostRight(plan, moves, rights); lost != "" {
		return a.end(ctx, plan, moves, reset.Cancelled, lost+" Nothing was written.")
	}
	read, err := a.awaitDowntimeRead(ctx, plan, time.Now().Add(downtimeWait))
	if err != nil {
		return err
	}
	if !read {
		return a.refuse(ctx, plan, moves, "Nothing was written. Tidemark is still reading what happened while it was down. "+
			"Try again in a moment, or update the preview.")
	}
	plan.State = reset.Applying
	if err := a.cluster.Store.SavePlan(ctx, plan, store.PlanChange{Hold: groups}); err != nil {
		plan.State = plan.StateBeforeApply()
		return err
	}
	leased, release := a.keepLease(ctx, plan.ID)
	defer release()

	var previewed []reset.Move
	if plan.Live {
		previewed = slices.Clone(moves)
	}
	readGroups := readFresh
	if plan.DeletesGroups() {
		readGroups = readActivity
	}
	now, changes, err := readGroups(leased, a.cluster, offsets.Query{Groups: groups, Topics: topics}, last)
	if err != nil {
		return a.refuse(ctx, plan, moves, "Nothing was written. "+err.Error())
	}
	stale, err := a.conflict(ctx, plan, moves, groups, changes)
	if err != nil {
		return err
	}
	if stale == "" {
		stale = reset.Recheck(plan, moves, now, rights)
	}
	plan.UpdateSummary(moves, now)
	if stale != "" {
		return a.end(ctx, plan, moves, reset.Stale, stale)
	}
	if reset.Blocked(moves) {
		return a.refuse(ctx, plan, moves, plan.Summary.Refusal())
	}

	stopped, running := a.splitByRemoval(plan, moves, previewed, now.ClusterState)
	for _, rows := range stopped {
		reset.MarkInFlight(rows)
	}
	plan.WrittenAt, plan.Detail = time.Now(), ""
	if err := a.cluster.Store.SavePlan(ctx, plan, running.intent(plan, moves, len(stopped) > 0)); err != nil {
		return err
	}
	defer a.cluster.Monitor.RequestRead()
	if len(stopped) > 0 {
		a.write(leased, plan, moves, now.ClusterState)
		a.readBack(ctx, plan, moves)
	}
	running.write(ctx, leased)
	if err := a.auditLateRemovals(ctx, plan, moves, running); err != nil {
		return err
	}
	return a.finish(ctx, plan, moves, running.account())
}

// write sends the rows that are in flight.
func (a *Applier) write(ctx context.Context, plan *reset.Plan, moves []reset.Move, state *offsets.ClusterState) {
	if plan.DeletesGroups() {
		a.cluster.Kafka.DeleteGroups(ctx, moves)
	} else {
		a.cluster.Kafka.Write(ctx, moves, state)
	}
}

// rightsBehind returns the present rights of whoever had a plan applied, if they have to be checked again.
func (a *Applier) rightsBehind(ctx context.Context, plan *reset.Plan) (access.Rights, error) {
	if !plan.Deferred() {
		return nil, nil
	}
	grants, err := a.cluster.Store.GrantsOf(ctx, plan.Account)
	return grants.On(a.cluster.Name), err
}

// lostRight returns the cause if a plan that has waited may no longer be applied.
func (a *Applier) lostRight(plan *reset.Plan, moves []reset.Move, rights access.Rights) string {
	switch {
	case !plan.Deferred():
	case a.cluster.ReadOnly:
		return "The cluster has become read-only."
	case a.cluster.SecondApprover && plan.Approver == "":
		return "The cluster has come to need a second approver."
	case a.cluster.NoLiveMoves && plan.Live:
		return "The cluster has come to forbid live moves."
	case access.NeedOperatorOn(rights, moves) != nil:
		return plan.Actor + " no longer has the right to move these offsets."
	}
	return ""
}
