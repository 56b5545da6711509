package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"tidemark/internal/api"
	"tidemark/offsets"
)

type groupsCommand struct {
	List     groupsListCommand     `cmd:"" help:"List groups with their lag, as of the latest timed read."`
	Describe groupsDescribeCommand `cmd:"" help:"Read one group afresh, and show each of its partitions."`
}

type groupsListCommand struct {
	Connection
	Search string `help:"Only groups whose name or topics hold these words."`
	Sort   string `default:"name" enum:"name,lag,state,type,members" help:"One of ${enum}."`
}

func (*groupsListCommand) Help() string {
	return examples("tidemark groups list --sort lag", `tidemark groups list --json | jq '.[] | select(.lag > 1000) | .name'`)
}

func (c *groupsListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	list := &api.Groups{}
	page := func(q url.Values) (_ []api.Group, err error) {
		q["q"], q["sort"], q["partitions"] = []string{c.Search}, []string{c.Sort}, []string{strconv.FormatBool(c.JSON)}
		if list, err = fetch[api.Groups](ctx, s, "Listing", api.Get("/groups", q)); err != nil {
			return nil, err
		}
		return list.Items, nil
	}
	groups, err := page(rowsFrom(0))
	if err == nil {
		groups, err = restOf(groups, list.Total, page)
	}
	if err != nil {
		return err
	}
	err = show(s, groups, groups, "GROUP STATE TYPE MEMBERS LAG TOPICS", func(g api.Group) []string {
		return []string{g.Name, *cmp.Or(g.State, new("")), g.Type, members(g), totalLag(g), offsets.List(g.Topics, len(g.Topics))}
	})
	if err == nil && len(list.Problems) > 0 {
		return fmt.Errorf("the list is old or incomplete (last read at %s): %s", utc(list.ReadAt), strings.Join(list.Problems, "; "))
	}
	return err
}

func members(g api.Group) string {
	if g.Members == nil {
		return ""
	}
	return decimal(len(g.Members))
}

func totalLag(g api.Group) string {
	if g.Lag != nil && !g.Complete {
		return optional(g.Lag) + "+"
	}
	return optional(g.Lag)
}

type groupsDescribeCommand struct {
	Connection
	Group string `arg:""`
}

func (*groupsDescribeCommand) Help() string {
	return examples("tidemark groups describe billing", "tidemark groups describe billing --json | jq .lag")
}

func (c *groupsDescribeCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	g, err := fetch[api.Group](ctx, s, "Reading", api.Get("/group", query("name", c.Group)))
	if err != nil {
		return err
	}
	if !c.JSON {
		s.say("%s is %s, with a lag of %s.", g.Name, *cmp.Or(g.State, new("in an unknown state")), cmp.Or(totalLag(*g), "unknown size"))
	}
	err = show(s, g, g.Partitions, "GROUP TOPIC PARTITION COMMITTED LOG-START LOG-END LAG LOST OWNER", func(p api.Position) []string {
		if p.Problem != "" {
			s.say("%s/%d: %s.", p.Topic, p.Partition, p.Problem)
		}
		return []string{g.Name, p.Topic, decimal(p.Partition), optional(p.Committed), optional(p.LogStart), optional(p.LogEnd), optional(p.Lag), optional(p.Lost), p.Owner}
	})
	if err == nil && g.Problem != "" {
		return fmt.Errorf("these figures were read at %s: %s", utc(g.ReadAt), g.Problem)
	}
	return err
}

// examples lays out command lines for --help.
func examples(lines ...string) string { return "Examples:\n\n\t" + strings.Join(lines, "\n\t") }
