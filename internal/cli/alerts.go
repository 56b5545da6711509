package cli

import (
	"context"
	"strconv"

	"tidemark/internal/api"
	"tidemark/internal/human"
)

type alertsCommand struct {
	List    alertsListCommand    `cmd:"" help:"List where rules hold. JSON has the rules and destinations too."`
	Silence alertsSilenceCommand `cmd:"" help:"Keep a rule from sending anything, or anything about one group."`
	Rules   rulesListCommand     `cmd:"" help:"List the rules."`
	Add     rulesAddCommand      `cmd:"" help:"Add a rule, unless you have one just like it."`
	Edit    rulesEditCommand     `cmd:"" help:"Change the parts of a rule that are given."`
	Delete  rulesDeleteCommand   `cmd:"" help:"Delete a rule."`
}

type alertsListCommand struct{ Connection }

func (c *alertsListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	alerting, err := fetch[api.Alerting](ctx, s, "Listing", api.Get("/alerts", nil))
	if err != nil {
		return err
	}
	return show(s, alerting, alerting.Alerts, "RULE GROUP FIRING SILENCED SINCE EVIDENCE", func(a api.Alert) []string {
		return []string{
			decimal(a.Rule), a.Group, strconv.FormatBool(a.Firing), strconv.FormatBool(a.SilencedUntil != nil), utc(a.Since), a.Evidence,
		}
	})
}

type alertsSilenceCommand struct {
	Connection
	Rule  int64   `arg:""`
	Group *string `help:"Only for this group."`
	For   string  `default:"1h" placeholder:"D" help:"How long (default: 1h). 0s ends a silence."`
}

func (c *alertsSilenceCommand) Run(ctx context.Context, console Console) error {
	group, err := given("--group", c.Group)
	if err != nil {
		return err
	}
	return c.open(console).send(ctx, api.Post("/alerts/rules/"+human.ID(c.Rule)+"/silence", nil, api.Silence{Group: group, For: c.For}))
}
