package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

type groupsDeleteCommand struct {
	Connection
	Names       []string `arg:"" optional:"" sep:"none" name:"group" help:"Groups to delete."`
	Match       []string `sep:"none" placeholder:"PATTERN" help:"Also the stopped groups that match. * is any text; a leading ! excludes."`
	Idle        *string  `placeholder:"D" help:"Only those that Tidemark has watched without members or commits for this long."`
	SkipRunning bool     `help:"Leave out named groups that are running, rather than refuse the plan."`
	DryRun      bool     `xor:"mode" group:"Applying" help:"Only preview, which is the default."`
	Execute     bool     `xor:"mode" group:"Applying" help:"Apply the plan, and wait for its result."`
	NoWait      bool     `group:"Applying" help:"Return once the plan awaits approval."`
	Reason      string   `group:"Applying" placeholder:"TEXT" help:"Why, for the audit log."`
}

func (*groupsDeleteCommand) Help() string {
	return examples(
		"tidemark groups delete old-billing --execute", "tidemark groups delete --match 'console-consumer-*'",
		`tidemark groups delete --match '!nightly-*' --idle 5d --execute --reason "spring cleaning"`,
	)
}

func (c *groupsDeleteCommand) Run(ctx context.Context, console Console) (err error) {
	request := api.PlanRequest{
		Strategy: reset.DeleteGroups{}.Name(), Groups: c.Names, Reason: c.Reason, Options: reset.Options{SkipUnmovable: c.SkipRunning},
	}
	if slices.Contains(c.Names, "") {
		return errors.New("a group's name is empty")
	}
	if request.Idle, err = given("--idle", c.Idle); err != nil {
		return err
	}
	for _, text := range c.Match {
		patterns := access.ParsePatterns(text)
		if len(patterns) == 0 { // as from an unset shell variable, which must not mean every group
			return errors.New("--match is empty")
		}
		request.Match = append(request.Match, patterns...)
	}
	p := Planning{Execute: c.Execute, Connection: c.Connection, NoWait: c.NoWait, Reason: c.Reason}
	return p.carryOut(ctx, c.open(console), api.Post("/plans", p.previewRows(), request))
}

func (s *session) describeDeletion(plan *api.Plan) {
	s.say("Plan %d: %s. %s, with %s.", plan.ID, plan.Title,
		human.Count(plan.Summary.ChosenGroups, "group"), human.Count(plan.Summary.Deletions, "offset"))
	for _, note := range plan.Notes {
		s.say("%s", note)
	}
}

// showDeletion prints the rows of a plan that deletes groups, with a line for each group.
func (s *session) showDeletion(moves offsets.Stream[api.Move]) error {
	groups := newTable("GROUP OFFSETS TOPICS RESULT NOTE")
	defer groups.close()
	var rows []api.Move // of one group
	err := moves(func(m *api.Move) (err error) {
		if len(rows) > 0 && rows[0].Group != m.Group {
			err, rows = addDeletion(groups, rows), rows[:0]
		}
		rows = append(rows, *m)
		return err
	})
	if err == nil && len(rows) > 0 {
		err = addDeletion(groups, rows)
	}
	if err != nil {
		return err
	}
	return groups.print(s.Out)
}

func addDeletion(groups *table, rows []api.Move) error {
	first := rows[0]
	if first.From == nil {
		rows = nil
	}
	_, topics := offsets.Names(rows)
	return groups.add(first.Group, decimal(len(rows)), human.List(topics, len(topics)), resultOf(first), noteOf(first))
}

// deletionRefusal is refusal for a plan that deletes groups, which neither waits nor removes members.
func deletionRefusal(plan *api.Plan) error {
	if !plan.Summary.CanWait() {
		return errors.New(plan.Summary.Refusal())
	}
	return fmt.Errorf("%s A running group is never deleted: stop it, or give groups delete --skip-running", plan.Summary.Refusal())
}
