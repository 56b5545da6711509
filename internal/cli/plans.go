package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

type plansCommand struct {
	List    plansListCommand    `cmd:"" help:"List plans, newest first."`
	Show    plansShowCommand    `cmd:"" help:"Show a plan with its rows."`
	Apply   plansApplyCommand   `cmd:"" help:"Apply a previewed plan, exactly as previewed."`
	Watch   plansWatchCommand   `cmd:"" help:"Follow a plan until its replay is done, or its groups have gone on."`
	Approve plansApproveCommand `cmd:"" help:"Approve a plan that another operator has asked for, and wait for its result."`
	Cancel  plansCancelCommand  `cmd:"" help:"Discard a preview, or take a plan out of the queue."`
	Undo    plansUndoCommand    `cmd:"" help:"Go back to the offsets from before a plan. Previews unless given --execute."`
	Finish  plansFinishCommand  `cmd:"" help:"Move the partitions that a partial plan did not. Previews unless given --execute."`
	PutBack plansPutBackCommand `cmd:"" help:"Undo a move that was made outside Tidemark. Previews unless given --execute."`
}

func (*plansCommand) Help() string {
	return examples("tidemark plans list --group billing", "tidemark plans apply 12 --when-stopped", "tidemark plans undo 12 --execute")
}

func planPath(id int64) string { return "/plans/" + human.ID(id) }

type plansListCommand struct {
	Connection
	Recent
}

func (c *plansListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	plans, err := listRecent[api.Plan](ctx, s, "/plans", c.Recent, query())
	if err != nil {
		return err
	}
	return show(s, plans, plans, "ID STATE CREATED BY GROUPS PARTITIONS PLAN", func(p api.Plan) []string {
		return []string{
			decimal(p.ID), string(p.State), utc(p.CreatedAt), p.Actor,
			human.List(p.Summary.SomeGroups, p.Summary.Groups), decimal(p.Summary.Chosen), p.Title,
		}
	})
}

type plansShowCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *plansShowCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).showPlanFrom(ctx, api.Get(planPath(c.ID), firstRows()))
}

type plansCancelCommand struct {
	Connection
	ID     int64  `arg:""`
	Reason string `placeholder:"TEXT" help:"A remark, for the plan and the audit log."`
}

func (c *plansCancelCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).showPlanFrom(ctx, api.Post(planPath(c.ID)+"/cancel", firstRows(), api.Cancellation{Reason: c.Reason}))
}

type plansApplyCommand struct {
	Applying
	ID int64 `arg:""`
}

func (c *plansApplyCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	return c.conclude(ctx, s)(c.submit(ctx, s, c.ID, 0))
}

// conclude prints a plan that has been given the go-ahead, and how it ended.
func (a *Applying) conclude(ctx context.Context, s *session) func(*api.Plan, error) error {
	return func(plan *api.Plan, err error) error {
		if err == nil {
			err = s.showPlan(ctx, plan)
		}
		if err != nil {
			return err
		}
		return a.outcome(s, plan)
	}
}

type plansApproveCommand struct {
	Connection
	ID       int64  `arg:""`
	Reason   string `placeholder:"TEXT" help:"A remark, for the audit log."`
	Override bool   `help:"As an admin in an emergency, do without a second person. It needs --reason, and is sent to every alert destination."`
	NoWait   bool   `help:"Return once the plan is queued."`
}

func (c *plansApproveCommand) Run(ctx context.Context, console Console) error {
	s, a := c.open(console), Applying{NoWait: c.NoWait}
	return a.conclude(ctx, s)(a.goAhead(ctx, s, c.ID, api.Post(
		planPath(c.ID)+"/approve", firstRows(), api.Approval{Override: c.Override, Reason: c.Reason},
	)))
}

// Reversing holds the flags of the commands whose rows are those of an earlier plan or event.
type Reversing struct {
	Planning
	IncludeMoved bool `group:"Permissions" help:"Also take in partitions that have moved since."`
}

func (r *Reversing) reverse(ctx context.Context, console Console, request api.PlanRequest) error {
	request.Options.IncludeMoved = r.IncludeMoved
	return r.plan(ctx, r.open(console), request)
}

type plansUndoCommand struct {
	ID int64 `arg:""`
	Reversing
}

func (c *plansUndoCommand) Run(ctx context.Context, console Console) error {
	return c.reverse(ctx, console, api.PlanRequest{Strategy: reset.Undo{}.Name(), UndoOf: c.ID})
}

type plansFinishCommand struct {
	ID int64 `arg:""`
	Reversing
}

func (c *plansFinishCommand) Run(ctx context.Context, console Console) error {
	return c.reverse(ctx, console, api.PlanRequest{Strategy: reset.Finish{}.Name(), RestOf: c.ID})
}

type plansPutBackCommand struct {
	Entry int64 `arg:"" help:"The event's id, from tidemark audit --events."`
	Reversing
}

func (c *plansPutBackCommand) Run(ctx context.Context, console Console) error {
	return c.reverse(ctx, console, api.PlanRequest{Strategy: reset.PutBack{}.Name(), Event: c.Entry})
}

func (s *session) showPlanFrom(ctx context.Context, call api.Call) error {
	plan, err := fetch[api.Plan](ctx, s, "Loading", call)
	if err != nil {
		return err
	}
	s.say("Its state is %s. %s", plan.State, plan.Detail)
	return s.showPlan(ctx, plan)
}

// showPlan prints a plan with all its rows.
func (s *session) showPlan(ctx context.Context, plan *api.Plan) error {
	deletes, complete := reset.DeletesGroups(plan.Strategy), len(plan.Moves) == plan.Total
	if deletes {
		s.describeDeletion(plan)
	} else {
		s.describePlan(plan)
	}
	moves := offsets.StreamOf(plan.Moves)
	if !complete {
		moves = s.movesOf(ctx, plan)
	}
	switch {
	case s.json:
	case deletes:
		return s.showDeletion(moves)
	default:
		return s.showMoves(moves, s.describeRereads(plan))
	}
	if plan.Summary.Reread != nil {
		if err := moves(s.describeRereads(plan)); err != nil {
			return err
		}
	}
	if complete {
		return printJSON(s, plan)
	}
	return s.download(ctx, planPath(plan.ID), allRows())
}

// movesOf fetches all of a plan's rows, as they are used.
func (s *session) movesOf(ctx context.Context, plan *api.Plan) offsets.Stream[api.Move] {
	return func(use func(*api.Move) error) error {
		latest, err := fetchList[api.Plan](ctx, s, api.Get(planPath(plan.ID), allRows()), "moves", decoded(api.ReadMove, use))
		if err == nil && latest.Revision != plan.Revision {
			return errors.New("the plan changed while its rows were loading; show it again")
		}
		return err
	}
}

func (s *session) showMoves(moves offsets.Stream[api.Move], describe func(*api.Move) error) error {
	rows := newTable("GROUP TOPIC PARTITION FROM TO CHANGE RESULT BY-TIME CHECKPOINT NOTE")
	defer rows.close()
	hasCheckpoints := false
	err := moves(func(m *api.Move) error {
		hasCheckpoints = hasCheckpoints || hasCheckpoint(m)
		return cmp.Or(describe(m), addMove(rows, *m))
	})
	if err != nil {
		return err
	}
	if !hasCheckpoints {
		rows.hide("BY-TIME", "CHECKPOINT")
	}
	return rows.print(s.Out)
}

func addMove(rows *table, m api.Move) error {
	to := optional(m.To)
	if m.Delete {
		to = "deleted"
	}
	if m.Obstacle.OfGroup() {
		m.Cause = "" // said once for the group
	}
	byTime, checkpoint := translationCells(&m)
	return rows.add(m.Group, m.Topic, decimal(m.ID), optional(m.From), to, optional(m.Change), resultOf(m), byTime, checkpoint, noteOf(m))
}

func resultOf(m api.Move) string {
	if !m.Chosen {
		return "left-out"
	}
	return string(cmp.Or(m.Result, reset.Result(m.Obstacle)))
}

func noteOf(m api.Move) string { return strings.TrimSpace(m.Cause + " " + m.Note) }

func (s *session) describePlan(plan *api.Plan) {
	sum := plan.Summary
	partitions := human.Count(sum.Chosen, "partition")
	if plan.State.Final() && !plan.State.Undoable() {
		s.say("Plan %d: %s. %s, of which none was moved.", plan.ID, plan.Title, partitions)
		return
	}
	again := human.Count(sum.ReadAgain, "offset")
	if sum.Reread != nil {
		again = sum.Reread.Bound()
	}
	effect := again + " read again, " + human.Number(sum.NeverRead()) + " skipped"
	if sum.Untargeted > 0 {
		effect = human.Number(sum.Untargeted) + " with no target yet"
	}
	s.say("Plan %d: %s. %s, %s.", plan.ID, plan.Title, partitions, effect)
	for _, caution := range append(sum.Cautions(), plan.Notes...) {
		s.say("%s", caution)
	}
	if len(plan.StateResets) > 0 {
		s.say("%s", reset.StateResetAdvice)
	}
	for _, command := range plan.StateResets {
		s.say("  %s", command)
	}
	if left := sum.Rows - sum.Chosen; left > 0 {
		s.say("Left out: %s.", human.Count(left, "partition"))
	}
	s.offerMirrorFlags(plan)
}
