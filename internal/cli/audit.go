package cli

import (
	"context"
	"net/url"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
)

type auditCommand struct {
	Connection
	Recent
	Search string  `placeholder:"TEXT" help:"Only those of groups whose names hold this text."`
	Actor  string  `help:"Only what this account did."`
	Since  string  `placeholder:"TIME" help:"Only from this time on, or a while ago like 2h. UTC unless it names a zone."`
	Until  string  `placeholder:"TIME" help:"Only up to this time, or a while ago. A date alone takes in that day."`
	Events bool    `help:"Only what Tidemark did not cause."`
	After  *string `xor:"after" placeholder:"ID" help:"All entries after this one, oldest first. 0 is before the first."`
	Follow bool    `xor:"follow" help:"Go on with new entries, in JSON one to a line. With no start given, begin with the last 10."`
	CSV    bool    `xor:"after,follow" help:"Print every entry that matches as CSV, with a line for each partition."`
}

func (*auditCommand) Help() string {
	return examples(
		"tidemark audit --group billing", `tidemark audit --since "2026-12-31 09:00" --csv > audit.csv`,
		"tidemark audit --after 1204 --follow --json",
	)
}

func (c *auditCommand) Run(ctx context.Context, console Console) error {
	s, filter := c.open(console), query("group", c.Group, "q", c.Search, "actor", c.Actor, "since", c.Since, "until", c.Until)
	if c.Events {
		filter.Set("only", "events")
	}
	if c.CSV {
		return s.download(ctx, "/audit.csv", filter)
	}
	if c.After != nil || c.Follow {
		return c.feed(ctx, s, filter)
	}
	entries, err := listRecent[api.Entry](ctx, s, "/audit", c.Recent, filter)
	for i := 0; i < len(entries) && err == nil && c.JSON; i++ {
		err = loadRows(&entries[i], c.Group, func(call api.Call) (*api.Entry, error) { return fetch[api.Entry](ctx, s, "Loading", call) })
	}
	if err != nil {
		return err
	}
	return show(s, entries, entries, entryHeader, entryCells)
}

// loadRows adds the rows that a list has left out of an entry.
func loadRows(e *api.Entry, group string, get func(api.Call) (*api.Entry, error)) (err error) {
	e.Moves, err = restOf(e.Moves, e.Total, func(q url.Values) ([]api.Move, error) {
		q.Set("group", group)
		page, err := get(api.Get("/audit/"+human.ID(e.ID), q))
		if err != nil {
			return nil, err
		}
		return page.Moves, nil
	})
	return err
}

const entryHeader = "ID TIME ACTOR ACTION PLAN GROUPS SUBJECT REASON"

func entryCells(e api.Entry) []string {
	plan := offsets.Maybe[int64]{Value: e.Plan, Known: e.Plan != 0}
	return []string{
		decimal(e.ID), utc(e.Time), e.Actor, e.Action, optional(plan.Pointer()),
		human.List(e.Groups, len(e.Groups)), e.Subject, e.Reason,
	}
}
