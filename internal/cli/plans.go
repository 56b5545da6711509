package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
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
	return c.open(console).showPlanFrom(ctx, api.Get(planPath(c.ID), rowsFrom(0)))
}

type plansCancelCommand struct {
	Connection
	ID     int64  `arg:""`
	Reason string `placeholder:"TEXT" help:"A remark, for the plan and the audit log."`
}

func (c *plansCancelCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).showPlanFrom(ctx, api.Post(planPath(c.ID)+"/cancel", rowsFrom(0), api.Cancellation{Reason: c.Reason}))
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
		planPath(c.ID)+"/approve", rowsFrom(0), api.Approval{Override: c.Override, Reason: c.Reason},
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
func (s *session) showPlan(ctx context.Context, plan *api.Plan) (err error) {
	plan.Moves, err = restOf(plan.Moves, plan.Total, func(q url.Values) ([]api.Move, error) {
		page, err := fetch[api.Plan](ctx, s, "Loading", api.Get(planPath(plan.ID), q))
		if err != nil {
			return nil, err
		}
		if page.Revision != plan.Revision {
			return nil, errors.New("the plan changed while its rows were loading; show it again")
		}
		return page.Moves, nil
	})
	if err != nil {
		return err
	}
	if reset.DeletesGroups(plan.Strategy) {
		return s.showDeletion(plan)
	}
	s.describePlan(plan)
	s.describeRereads(plan)
	if slices.ContainsFunc(plan.Moves, hasCheckpoint) {
		return show(s, plan, plan.Moves, checkpointHeader, checkpointRow)
	}
	return show(s, plan, plan.Moves, "GROUP TOPIC PARTITION FROM TO CHANGE RESULT NOTE", moveRow)
}

func moveRow(m api.Move) []string {
	to := optional(m.To)
	if m.Delete {
		to = "deleted"
	}
	if m.Obstacle.OfGroup() {
		m.Cause = "" // said once for the group
	}
	return []string{m.Group, m.Topic, decimal(m.ID), optional(m.From), to, optional(m.Change), resultOf(m), noteOf(m)}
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
	s.say("Plan %d: %s. %s, %s read again, %s skipped.", plan.ID, plan.Title, partitions, again, human.Number(sum.NeverRead()))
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
