package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/store"
)

// applyTime bounds one application, should PostgreSQL or Kafka hang.
const applyTime = 10 * time.Minute

// apply is the only way in which Tidemark changes offsets. It locks the groups, checks the plan
// against the present, saves the old offsets, commits, reads back, and records each result.
// Once begun, it goes on even if the caller has gone.
func (c *Cluster) apply(ctx context.Context, plan *offsets.Plan, moves []offsets.Move) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTime)
	defer cancel()
	groups, topics := offsets.Names(offsets.Chosen(moves))
	if lost, err := c.lostRight(ctx, plan, moves); err != nil {
		return err
	} else if lost != "" {
		return c.end(ctx, plan, moves, offsets.Cancelled, lost+" Nothing was written.")
	}
	plan.State = offsets.Applying
	if err := c.store.SavePlan(ctx, plan, store.PlanChange{Hold: groups}); err != nil {
		plan.State = plan.Waiting()
		return err
	}
	leased, release := c.keepLease(ctx, plan.ID)
	defer release()

	now, err := c.present(leased, kafka.Query{Groups: groups, Topics: topics})
	if err != nil {
		return c.refuse(ctx, plan, moves, "Nothing was written. "+err.Error())
	}
	stale, err := c.overtaken(ctx, plan, moves, groups)
	if err != nil {
		return err
	}
	if stale == "" {
		stale = offsets.Recheck(plan, moves, now)
	}
	if plan.Describe(moves, now); stale != "" {
		return c.end(ctx, plan, moves, offsets.Stale, stale)
	}
	if offsets.Blocked(moves) {
		return c.refuse(ctx, plan, moves, plan.Summary.Refusal())
	}

	offsets.Intend(moves)
	plan.WrittenAt, plan.Detail = time.Now(), ""
	if err := c.store.SavePlan(ctx, plan, store.PlanChange{Moves: moves}); err != nil {
		return err
	}
	c.kafka.Write(leased, moves)
	c.readBack(ctx, plan, moves)
	defer c.monitor.Nudge()
	return c.finish(ctx, plan, moves, "")
}

// lostRight returns the cause if a plan that has waited may no longer be applied.
func (c *Cluster) lostRight(ctx context.Context, plan *offsets.Plan, moves []offsets.Move) (string, error) {
	if !plan.Bound() {
		return "", nil
	}
	grants, err := c.store.GrantsOf(ctx, plan.Account)
	switch allowed := needOnRows(grants.On(c.Name), moves) == nil; {
	case err != nil:
		return "", err
	case c.ReadOnly:
		return "The cluster has become read-only.", nil
	case c.SecondApprover && plan.Approver == "":
		return "The cluster has come to need a second approver.", nil
	case !allowed:
		return plan.Actor + " no longer has the right to move these offsets.", nil
	}
	return "", nil
}

// keepLease tells other processes that the plan is being worked on. The context that it returns ends
// when that can no longer be said, so that nothing is written to Kafka without PostgreSQL.
func (c *Cluster) keepLease(ctx context.Context, id int64) (context.Context, context.CancelFunc) {
	leased, release := context.WithCancel(ctx)
	go func() {
		defer release()
		for pace.Pause(leased, store.Lease/4) {
			renewing, cancel := context.WithTimeout(ctx, store.Lease/2)
			err := c.store.RenewLease(renewing, id)
			cancel()
			if err != nil {
				return
			}
		}
	}()
	return leased, release
}

// overtaken returns the cause if another plan, or an event, has moved any of a waiting plan's rows since its preview.
// Kafka alone cannot tell: a move forward looks like progress.
func (c *Cluster) overtaken(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, groups []string) (string, error) {
	if !plan.Bound() {
		return "", nil
	}
	writers, err := c.laterWriters(ctx, plan, groups, plan.PreviewedAt)
	if err != nil {
		return "", err
	}
	for i := range moves {
		if m := &moves[i]; m.Chosen && writers[m.Row] != 0 {
			return fmt.Sprintf("Plan %d moved %s on %s while this one waited.", writers[m.Row], m.Group, m.Partition), nil
		}
	}
	events, err := c.store.Entries(ctx, c.Name, store.AuditFilter{Since: plan.PreviewedAt, Only: store.Events, Cursor: store.Cursor{Limit: 10_000}})
	for _, event := range events {
		if _, ours := slices.BinarySearch(groups, append(event.Groups, "")[0]); !ours || !event.CanPutBack() {
			continue
		}
		moved, _, err := c.store.EntryMoves(ctx, event.ID, store.Slice{})
		if err != nil {
			return "", err
		}
		for _, outside := range moved { // one that the preview had seen already is no news
			if m := offsets.FindMove(moves, outside.Row); m != nil && m.Chosen && offsets.OffsetOf(m.From) != offsets.OffsetOf(outside.To) {
				return fmt.Sprintf("Something else moved %s on %s while this plan waited.", m.Group, m.Partition), nil
			}
		}
	}
	return "", err
}

// laterWriters tells, for each row of the groups that another plan has written since a time, which plan that was.
func (c *Cluster) laterWriters(ctx context.Context, plan *offsets.Plan, groups []string, since time.Time) (map[offsets.Row]int64, error) {
	others, err := c.store.PlansWritten(ctx, c.Name, groups, since)
	if err != nil {
		return nil, err
	}
	writers := map[offsets.Row]int64{}
	for _, other := range others {
		if other.ID == plan.ID {
			continue
		}
		moves, _, err := c.store.PlanMoves(ctx, other.ID, store.Slice{})
		if err != nil {
			return nil, err
		}
		for i := range moves {
			if moves[i].Result.MayHaveWritten() {
				writers[moves[i].Row] = other.ID
			}
		}
	}
	return writers, nil
}

// readBack settles what rows it can by what Kafka holds now, and reports whether it settled any.
// It leaves alone the rows that a later plan has written, since Kafka would show that plan's work.
func (c *Cluster) readBack(ctx context.Context, plan *offsets.Plan, moves []offsets.Move) (settled bool) {
	groups, _ := offsets.Names(offsets.Chosen(moves))
	reading, err := c.kafka.Read(ctx, kafka.Query{Groups: groups, NoSpans: true})
	if err != nil || reading.ClusterID != plan.ClusterID {
		return false
	}
	var later map[offsets.Row]int64
	if !plan.EndedAt.IsZero() {
		if later, err = c.laterWriters(ctx, plan, groups, plan.EndedAt); err != nil {
			return false
		}
	}
	for rows := range offsets.ByGroup(moves) {
		group := reading.Group(rows[0].Group)
		for i := range rows {
			settled = later[rows[i].Row] == 0 && rows[i].ReadBack(group) || settled
		}
	}
	return settled
}

// refuse deals with a plan that cannot be written now. A preview stays one, for the user to mend.
// A queued plan goes on waiting, unless waiting cannot help.
func (c *Cluster) refuse(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, cause string) error {
	if plan.State = plan.Waiting(); plan.State == offsets.Previewed {
		plan.Detail, plan.Approver = cause, ""
		change := store.PlanChange{Moves: moves, Entry: planEntry(plan, "refused"), EntryMoves: offsets.Chosen(moves)}
		return c.store.SavePlan(ctx, plan, change)
	}
	if plan.Summary.CanWait() {
		return c.store.SavePlan(ctx, plan, store.PlanChange{})
	}
	return c.end(ctx, plan, moves, offsets.Failed, cause)
}

// finish ends a plan in the state that the results of its rows call for.
func (c *Cluster) finish(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, preamble string) error {
	plan.Summary = offsets.Summarize(moves)
	return c.end(ctx, plan, moves, plan.Summary.Outcome(), preamble+plan.Summary.Tally())
}

// end stores a plan's final state together with its audit entry.
func (c *Cluster) end(ctx context.Context, plan *offsets.Plan, moves []offsets.Move, state offsets.State, detail string) error {
	if plan.State, plan.Detail = state, detail; plan.EndedAt.IsZero() {
		plan.EndedAt = time.Now()
	}
	change := store.PlanChange{Moves: moves, Entry: planEntry(plan, string(state)), EntryMoves: offsets.Chosen(moves)}
	return c.store.SavePlan(ctx, plan, change)
}
