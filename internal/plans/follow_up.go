package plans

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/change"
	"tidemark/offsets/follow"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// followUp follows the groups of one plan.
type followUp struct {
	cluster *backend.Cluster
	id      int64

	plan     *reset.Plan          // nil until it is loaded
	open     []*follow.MovedGroup // whose follow-up has not ended
	viewedAt time.Time            // the last timed read that was taken in
	writesAt time.Time            // the plans that had ended by then have been taken in
}

// load goes on from what is stored, or else begins.
func (f *followUp) load(ctx context.Context) (err error) {
	if f.plan, err = f.cluster.Store.Plan(ctx, f.cluster.Name, f.id); err != nil {
		return err
	}
	f.writesAt = f.plan.EndedAt.Add(time.Microsecond)
	stored, err := f.cluster.Store.FollowUp(ctx, f.id, store.FollowUpFilter{})
	if err != nil {
		return err
	}
	if f.open = stored.Groups; len(f.open) > 0 {
		f.dropEnded()
		return nil
	}
	moves, _, err := f.cluster.Store.PlanMoves(ctx, f.id, store.RowFilter{})
	if err != nil {
		return err
	}
	f.open = follow.Begin(f.plan, moves)
	return f.cluster.Store.SaveFollowUp(ctx, f.id, f.open)
}

func (f *followUp) dropEnded() {
	f.open = slices.DeleteFunc(f.open, func(g *follow.MovedGroup) bool { return g.Outcome != reset.Following })
}

// advance takes in the reads that it has not seen, and stores any news. It makes some of its own, out of those that are left.
func (f *followUp) advance(ctx context.Context, closeReads *int) error {
	if f.plan == nil {
		if err := f.load(ctx); err != nil {
			return err
		}
	}
	view := f.cluster.Monitor.View()
	reads, fresh, changes := f.readClosely(ctx, view, closeReads), view.ReadAt.After(f.viewedAt), view.Changes
	if logged := f.cluster.Monitor.LoggedUpTo(); !logged.IsZero() { // the audit log then knows better than the timed reads
		fresh, changes = fresh && !logged.Before(view.ReadAt), &change.State{}
	}
	if fresh || len(reads) > 0 {
		// What else has moved the groups is asked after they are read, so that it covers all that the reads show.
		unclear, err := f.takeOtherMoves(ctx, changes)
		if err != nil {
			return err
		}
		var changed []*follow.MovedGroup
		for _, g := range f.open {
			read := reads[g.Name]
			if read == nil && fresh {
				read = f.viewed(view, g.Name)
			}
			news := g.Outcome == reset.Following && read != nil && !unclear[g.Name] && g.Observe(read)
			if err := f.conclude(ctx, g); err != nil {
				return err
			}
			if news || g.Outcome != reset.Following {
				changed = append(changed, g)
			}
		}
		if len(changed) > 0 {
			if err := f.cluster.Store.SaveFollowUp(ctx, f.id, changed); err != nil {
				return err
			}
		}
		if fresh {
			f.viewedAt = view.ReadAt
		}
		f.dropEnded()
	}
	if len(f.open) > 0 {
		return nil
	}
	return f.end(ctx)
}

// readClosely reads the groups whose first moments somebody may be watching. It keeps those that have members,
// since only the classifier can tell who has changed the commits of another.
func (f *followUp) readClosely(ctx context.Context, view *overview.View, left *int) map[string]*health.Health {
	reads := map[string]*health.Health{}
	if !view.Current() || view.ClusterID != f.plan.ClusterID || len(f.open) > *left {
		return reads
	}
	for _, g := range f.open {
		justStarted := len(g.Members) > 0 && time.Since(g.IdleAt) < closeFollowFor
		if time.Since(g.MovedAt) > closeFollowFor && !justStarted {
			continue
		}
		*left--
		// Should that fail, the timed read tells why.
		read, err := f.cluster.Monitor.RefreshGroup(ctx, g.Name, followInterval)
		if err == nil && read.HasMembers() {
			reads[g.Name] = &read.Health
		}
	}
	return reads
}

// viewed returns a group as the timed read found it after the plan, once the classifier has accounted for that.
func (f *followUp) viewed(view *overview.View, name string) *health.Health {
	g, after := view.Group(name), view.Began.After(f.plan.EndedAt) && view.ClusterID == f.plan.ClusterID
	if g == nil || g.Missed != nil || g.Err != nil || !after || !view.Changes.Group(name).SettledBy(view.ReadAt) {
		return nil
	}
	return &g.Health
}

// takeOtherMoves ends the follow-up of the groups that something else has moved. It returns those of which that cannot be told yet.
func (f *followUp) takeOtherMoves(ctx context.Context, changes *change.State) (unclear map[string]bool, err error) {
	names, asked := make([]string, len(f.open)), time.Now()
	for i, g := range f.open {
		names[i] = g.Name
	}
	writes, err := f.cluster.History.Writes(ctx, names, f.writesAt)
	if err != nil {
		return nil, err
	}
	since := offsets.Window{From: f.plan.WrittenAt, To: asked.Add(offsets.ClockSkew)}
	recorded, err := f.cluster.Store.OutsideMoves(ctx, f.cluster.Name, names, since)
	if err != nil {
		return nil, err
	}
	writing := slices.ContainsFunc(writes, func(w change.Write) bool { return w.EndedAt.IsZero() })
	if settled := asked.Add(-offsets.ClockSkew); !writing && settled.After(f.writesAt) {
		f.writesAt = settled
	}
	events := map[string][]change.Event{}
	for _, event := range recorded {
		events[event.Group()] = append(events[event.Group()], event)
	}
	unclear = map[string]bool{}
	for _, g := range f.open {
		unclear[g.Name] = g.TakeOtherMoves(writes, events[g.Name], changes.Group(g.Name))
	}
	return unclear, nil
}

// conclude ends the follow-up of a group that is through, or has been followed for long enough.
func (f *followUp) conclude(ctx context.Context, g *follow.MovedGroup) (err error) {
	switch now := time.Now(); {
	case g.Outcome != reset.Following:
	case g.Through():
		if err := f.cluster.Store.AddFirstCommits(ctx, f.id, []*follow.MovedGroup{g}); err != nil {
			return err
		}
		var peak float64
		if g.ReplayUnseen() {
			system := access.Actor{Name: access.System, Grants: access.Everything()}
			if peak, err = groups.New(f.cluster, system.On(f.cluster.Name)).PeakReadRate(ctx, g.Name, g.MovedAt); err != nil {
				return err
			}
		}
		g.Conclude(peak)
	case now.Sub(g.MovedAt) > follow.MaxAge:
		g.End(reset.FollowUpTimedOut, "Tidemark stopped following after "+human.Duration(follow.MaxAge)+". "+g.Sentence(now), now)
	}
	return nil
}

// end stores how the plan's groups have fared, with the audit entry. A later plan or an event has its own already.
func (f *followUp) end(ctx context.Context) error {
	report, err := f.cluster.Store.FollowUp(ctx, f.id, store.FollowUpFilter{Limit: 1})
	if err != nil {
		return err
	}
	outcome := report.Outcome()
	if report.Outcomes[reset.FollowUpSuperseded] == report.Total() {
		return f.cluster.Store.EndFollowUp(ctx, f.id, outcome, nil, nil)
	}
	moves, _, err := f.cluster.Store.PlanMoves(ctx, f.id, store.RowFilter{})
	if err != nil {
		return err
	}
	entry := planEntry(f.plan, "")
	entry.Actor, entry.Action, entry.Detail = access.System, reset.FollowUpPrefix+string(outcome), report.Sentence(time.Now())
	return f.cluster.Store.EndFollowUp(ctx, f.id, outcome, entry, reset.Chosen(moves))
}
