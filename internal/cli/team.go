package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
		return []string{
			c.Name, decimal(c.Groups), strconv.FormatBool(c.ReadOnly), strconv.FormatBool(c.SecondApprover),
			string(c.Events.Basis), cmp.Or(c.Problem, c.Events.Problem),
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

type accountsAddCommand struct {
	Connection
	Name     string  `arg:""`
	Role     string  `required:"" enum:"viewer,reader,operator,admin" help:"One of ${enum}."`
	Clusters *string `placeholder:"PATTERNS" help:"Only on these clusters."`
	Groups   *string `placeholder:"PATTERNS" help:"Only these groups, like billing-*,ledger."`
	Topics   *string `placeholder:"PATTERNS" help:"Only on these topics."`
}

func (c *accountsAddCommand) Run(ctx context.Context, console Console) error {
	var limits [3]access.Patterns
	for i, flag := range []*string{c.Clusters, c.Groups, c.Topics} {
		if flag != nil {
			limits[i] = access.ParsePatterns(*flag)
			if len(limits[i]) == 0 {
				return fmt.Errorf("--%s is empty, and would limit nothing", strings.Fields("clusters groups topics")[i])
			}
		}
	}
	s, grant := c.open(console), access.Grant{Role: access.Role(c.Role), Clusters: limits[0], Groups: limits[1], Topics: limits[2]}
	account, err := fetch[api.Account](ctx, s, "Creating", api.Post("/accounts", nil, api.NewAccount{
		Name: c.Name, Grants: access.Grants{grant},
	}))
	if err != nil {
		return err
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
	meant := slices.DeleteFunc(*accounts, func(a api.Account) bool {
		return human.ID(a.ID) != c.Account && !strings.EqualFold(a.Name, strings.TrimSpace(c.Account))
	})
	switch len(meant) {
	case 0:
		return fmt.Errorf("there is no account with the name or id %q", c.Account)
	case 1:
		return s.send(ctx, api.Post("/accounts/"+human.ID(meant[0].ID), nil, api.AccountChange{Disabled: new(true)}))
	}
	return fmt.Errorf("%s is the name of one account and the id of another; give the first one's id, or the second one's name", c.Account)
}
