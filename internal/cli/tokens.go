package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"tidemark/internal/api"
)

type tokensCommand struct {
	List   tokensListCommand   `cmd:"" help:"List your tokens."`
	Create tokensCreateCommand `cmd:"" help:"Create a token, and print its secret."`
	Revoke tokensRevokeCommand `cmd:"" help:"End a token."`
}

func utcOrNever(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return utc(*t)
}

type tokensListCommand struct{ Connection }

func (c *tokensListCommand) Run(ctx context.Context, console Console) error {
	return list(ctx, c.open(console), "/tokens", "ID NAME LAST-USED EXPIRES LIMITS", func(t api.Token) []string {
		expires := utcOrNever(t.ExpiresAt)
		if t.Expired {
			expires += " (expired)"
		}
		return []string{decimal(t.ID), t.Name, utcOrNever(t.UsedAt), expires, t.Limits.String()}
	})
}

type tokensCreateCommand struct {
	Connection
	Name    string  `arg:"" help:"What will use it."`
	Expires *string `placeholder:"D" help:"How long it lasts, or never (default: 90d)."`
	Role    *string `enum:"viewer,reader,operator,admin" placeholder:"ROLE" help:"The highest role: one of ${enum}."`
	Limits
}

func (*tokensCreateCommand) Help() string {
	return examples(
		"tidemark tokens create prometheus --role viewer --expires never",
		"tidemark tokens create deploy --groups 'billing-*' --topics orders --expires 30d",
	)
}

func (c *tokensCreateCommand) Run(ctx context.Context, console Console) error {
	role, roleErr := given("--role", c.Role)
	expires, expiresErr := given("--expires", c.Expires)
	limit, err := c.parse(role)
	if err = cmp.Or(roleErr, expiresErr, err); err != nil {
		return err
	}
	s := c.open(console)
	request := api.NewToken{Name: c.Name, Limits: limit, Expires: expires}
	token, err := fetch[api.Token](ctx, s, "Creating", api.Post("/tokens", nil, request))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(s, token)
	}
	s.say("The secret cannot be shown again. Limits: %s. Expires: %s.", token.Limits, utcOrNever(token.ExpiresAt))
	s.say("To revoke it: %s", s.command("", "tokens revoke %d", token.ID))
	_, err = fmt.Fprintln(s.Out, token.Secret)
	return err
}

type tokensRevokeCommand struct {
	Connection
	Name string `arg:"" help:"Its name or id."`
}

func (c *tokensRevokeCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	tokens, err := fetch[[]api.Token](ctx, s, "Listing", api.Get("/tokens", nil))
	if err != nil {
		return err
	}
	id, err := findID(*tokens, "token", c.Name, func(t api.Token) (int64, string) { return t.ID, t.Name })
	if err != nil {
		return err
	}
	return s.send(ctx, api.Call{Method: http.MethodDelete, Path: "/tokens/" + id})
}
