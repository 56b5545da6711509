package cli

import (
	"context"
	"net/http"
	"strconv"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/access"
)

type ownersCommand struct {
	List   ownersListCommand   `cmd:"" help:"List which team answers for which groups."`
	Set    ownersSetCommand    `cmd:"" help:"Give some groups an owner, in place of any with the same patterns."`
	Delete ownersDeleteCommand `cmd:"" help:"Delete an owner."`
}

const ownerHeader = "ID GROUPS MATCHES TEAM DESTINATION IGNORE DECLARED RUNBOOK"

func ownerRow(destinations []api.Destination) func(api.Owner) []string {
	return func(o api.Owner) []string {
		return []string{
			decimal(o.ID), o.Groups.String(), decimal(o.Matches), o.Team, destinationName(destinations, o.Destination),
			strconv.FormatBool(o.Ignore), strconv.FormatBool(o.Declared), o.Runbook,
		}
	}
}

type ownersListCommand struct{ Connection }

func (c *ownersListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	destinations, err := fetchDestinations(ctx, s)
	if err != nil {
		return err
	}
	return list(ctx, s, "/owners", ownerHeader, ownerRow(destinations))
}

type ownersSetCommand struct {
	Connection
	Groups      string `arg:"" help:"Patterns, like 'billing-*,!billing-test-*'."`
	Team        string `help:"That answers for them."`
	Runbook     string `placeholder:"URL" help:"A link for their page and their alerts."`
	Destination string `placeholder:"NAME" help:"Where the rules that send to owners send their alerts."`
	Ignore      bool   `help:"They need no attention, and raise no alerts."`
}

func (c *ownersSetCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	destinations, err := fetchDestinations(ctx, s)
	if err != nil {
		return err
	}
	owner := api.NewOwner{Groups: access.ParsePatterns(c.Groups), Team: c.Team, Runbook: c.Runbook, Ignore: c.Ignore}
	if owner.Destination, err = destinationID(destinations, c.Destination); err != nil {
		return err
	}
	saved, err := fetch[api.Owner](ctx, s, "Saving", api.Post("/owners", nil, owner))
	if err != nil {
		return err
	}
	if saved.Matches == 0 {
		s.say("No group matches that at present.")
	}
	return show(s, saved, []api.Owner{*saved}, ownerHeader, ownerRow(destinations))
}

type ownersDeleteCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *ownersDeleteCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Call{Method: http.MethodDelete, Path: "/owners/" + human.ID(c.ID)})
}
