package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"tidemark/internal/api"
	"tidemark/internal/human"
)

type shareCommand struct {
	Connection
	Group   *string `xor:"scope" help:"One group. Without it, all groups that you may see."`
	Search  *string `xor:"scope" placeholder:"TEXT" help:"The groups whose name or topics hold these words."`
	Team    *string `help:"Only the groups that this team owns."`
	Frozen  bool    `help:"Keep showing this moment."`
	Expires string  `placeholder:"D" help:"How long it lasts (default: 7d)."`
}

func (*shareCommand) Help() string {
	return examples("tidemark share --group billing --expires 2h", "tidemark share --search payments --frozen --expires 90d")
}

func (c *shareCommand) Run(ctx context.Context, console Console) error {
	group, groupErr := given("--group", c.Group)
	team, teamErr := given("--team", c.Team)
	search, err := given("--search", c.Search)
	if err = cmp.Or(groupErr, teamErr, err); err != nil {
		return err
	}
	s := c.open(console)
	share, err := fetch[api.Share](ctx, s, "Sharing", api.Post("/shares", nil, api.ShareRequest{
		Group: group, Search: search, Team: team, Frozen: c.Frozen, Expires: c.Expires,
	}))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(s, share)
	}
	s.say("It expires at %s. To revoke it: %s", utc(share.ExpiresAt), s.command(share.Cluster, "shares revoke %d", share.ID))
	_, err = fmt.Fprintln(s.Out, share.URL)
	return err
}

type sharesCommand struct {
	List   sharesListCommand   `cmd:"" help:"List your links or, for an admin, everybody's."`
	Revoke sharesRevokeCommand `cmd:"" help:"End a link."`
}

type sharesListCommand struct{ Connection }

func (c *sharesListCommand) Run(ctx context.Context, console Console) error {
	return list(ctx, c.open(console), "/shares", "ID EXPIRES BY FROZEN SHOWS", func(s api.Share) []string {
		return []string{decimal(s.ID), utc(s.ExpiresAt), s.Actor, strconv.FormatBool(s.Frozen), s.Title}
	})
}

type sharesRevokeCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *sharesRevokeCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Call{Method: http.MethodDelete, Path: "/shares/" + human.ID(c.ID)})
}
