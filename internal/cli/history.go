package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
)

// given returns the value of a flag that may be left out. An empty one, as from an unset shell variable, is refused.
func given(flag string, value *string) (string, error) {
	if value == nil {
		return "", nil
	}
	if strings.TrimSpace(*value) == "" {
		return "", fmt.Errorf("%s is empty", flag)
	}
	return *value, nil
}

type groupsHistoryCommand struct {
	Connection
	Group     string `arg:""`
	Topic     string `help:"Only this topic."`
	Partition string `placeholder:"N" help:"Only this partition of the topic."`
	Range     string `xor:"start" placeholder:"D" help:"How far back (default: 1h)."`
	Since     string `xor:"start" placeholder:"TIME" help:"From this time on, or a while ago like 2h. UTC unless it names a zone."`
	Until     string `placeholder:"TIME" help:"Up to this time, or a while ago."`
}

func (*groupsHistoryCommand) Help() string {
	return examples("tidemark groups history billing --range 7d", "tidemark groups history billing --topic orders --partition 3 --json")
}

func (c *groupsHistoryCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	q := query("name", c.Group, "topic", c.Topic, "partition", c.Partition, "range", c.Range, "from", c.Since, "to", c.Until)
	history, err := fetch[api.History](ctx, s, "Loading", api.Get("/group/history", q))
	if err != nil {
		return err
	}
	if history.Cut != "" {
		s.say("%s", history.Cut)
	}
	return show(s, history, history.Points, "TIME LAG BEHIND COMMITTED LOG-END", func(p api.Point) []string {
		return []string{utc(p.Time), optional(p.Lag), behind(api.Age{LagSeconds: p.LagSeconds}), optional(p.Committed), optional(p.LogEnd)}
	})
}

type groupsGoneCommand struct {
	Connection
	Search string `help:"Only groups whose name or topics hold this text."`
}

func (*groupsGoneCommand) Help() string {
	return examples("tidemark groups gone", "tidemark reset --group billing --as-of LAST-SEEN --execute")
}

func (c *groupsGoneCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	groups, err := allOf(func(q url.Values) ([]api.GoneGroup, int, error) {
		q.Set("q", c.Search)
		page, err := fetch[api.GoneGroups](ctx, s, "Listing", api.Get("/groups/gone", q))
		if err != nil {
			return nil, 0, err
		}
		return page.Items, page.Total, nil
	})
	if err != nil {
		return err
	}
	return show(s, groups, groups, "GROUP LAST-SEEN TOPICS", func(g api.GoneGroup) []string {
		return []string{g.Name, g.LastSeen.Format("2006-01-02T15:04:05.000Z"), human.List(g.Topics, len(g.Topics))}
	})
}
