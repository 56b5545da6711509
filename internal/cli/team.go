package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/access"
)

// list prints a list that comes in one piece.
func list[T any](ctx context.Context, s *session, path, header string, row func(T) []string) error {
	items, err := fetch[[]T](ctx, s, "Listing", api.Get(path, nil))
	if err != nil {
		return err
	}
	return show(s, *items, *items, header, row)
}

type clustersCommand struct{ Connection }

func (c *clustersCommand) Run(ctx context.Context, console Console) error {
	const header = "CLUSTER GROUPS READ-ONLY SECOND-APPROVER EVENTS PROBLEM"
	return list(ctx, c.open(console), "/clusters", header, func(c api.Cluster) []string {
		background := cmp.Or(c.Background, &api.Background{})
		return []string{
			c.Name, decimal(c.Groups), strconv.FormatBool(c.ReadOnly), strconv.FormatBool(c.SecondApprover),
			string(c.Events.Basis), cmp.Or(c.Problem, background.Problem, c.Events.Problem),
		}
	})
}

type accountsCommand struct {
	List    accountsListCommand    `cmd:"" help:"List accounts."`
	Add     accountsAddCommand     `cmd:"" help:"Create an account, and print the link that sets its password."`
	Disable accountsDisableCommand `cmd:"" help:"Disable an account, and end its sign-ins, tokens and share links."`
}

const accountHeader = "ID NAME DISABLED ACCESS"

func accountRow(a api.Account) []string {
	return []string{decimal(a.ID), a.Name, strconv.FormatBool(a.Disabled), a.Grants.String()}
}

type accountsListCommand struct{ Connection }

func (c *accountsListCommand) Run(ctx context.Context, console Console) error {
	return list(ctx, c.open(console), "/accounts", accountHeader, accountRow)
}

// Limits holds the flags that limit a grant or a token.
type Limits struct {
	Clusters *string `placeholder:"PATTERNS" help:"Only on these clusters."`
	Groups   *string `placeholder:"PATTERNS" help:"Only these groups, like 'billing-*,!*-test'."`
	Topics   *string `placeholder:"PATTERNS" help:"Only on these topics."`
}

func (l Limits) parse(role string) (access.Limit, error) {
	var patterns [3]access.Patterns
	for i, flag := range []*string{l.Clusters, l.Groups, l.Topics} {
		if flag != nil {
			patterns[i] = access.ParsePatterns(*flag)
			if len(patterns[i]) == 0 {
				return access.Limit{}, fmt.Errorf("--%s is empty, and would limit nothing", strings.Fields("clusters groups topics")[i])
			}
		}
	}
	return access.Limit{Role: access.Role(role), Clusters: patterns[0], Groups: patterns[1], Topics: patterns[2]}, nil
}

type accountsAddCommand struct {
	Connection
	Name string `arg:""`
	Role string `required:"" enum:"viewer,reader,operator,admin" help:"One of ${enum}."`
	Limits
}

func (c *accountsAddCommand) Run(ctx context.Context, console Console) error {
	limit, err := c.parse(c.Role)
	if err != nil {
		return err
	}
	s := c.open(console)
	account, err := fetch[api.Account](ctx, s, "Creating", api.Post("/accounts", nil, api.NewAccount{
		Name: c.Name, Grants: access.Grants{limit.Grant()},
	}))
	if err != nil {
		return err
	}
	for _, warning := range account.Warnings {
		s.say("Warning: %s", warning)
	}
	return show(s, account, []api.Account{*account}, accountHeader+" PASSWORD-LINK", func(a api.Account) []string {
		return append(accountRow(a), a.Link)
	})
}

type accountsDisableCommand struct {
	Connection
	Account string `arg:"" help:"Its name or id."`
}

func (c *accountsDisableCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	accounts, err := fetch[[]api.Account](ctx, s, "Listing", api.Get("/accounts", nil))
	if err != nil {
		return err
	}
	id, err := findID(*accounts, "account", c.Account, func(a api.Account) (int64, string) { return a.ID, a.Name })
	if err != nil {
		return err
	}
	return s.send(ctx, api.Post("/accounts/"+id, nil, api.AccountChange{Disabled: new(true)}))
}

// findID returns the id of the one item that has the name or id which the user typed.
func findID[T any](items []T, noun, typed string, identify func(T) (id int64, name string)) (string, error) {
	var meant []string
	for _, item := range items {
		id, name := identify(item)
		if human.ID(id) == typed || strings.EqualFold(name, strings.TrimSpace(typed)) {
			meant = append(meant, human.ID(id))
		}
	}
	switch len(meant) {
	case 0:
		return "", fmt.Errorf("there is no %s with the name or id %q", noun, typed)
	case 1:
		return meant[0], nil
	}
	return "", fmt.Errorf("%s is the name of one %s and the id of another; give the first one's id, or the second one's name", typed, noun)
}
