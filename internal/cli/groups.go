package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

type groupsCommand struct {
	List     groupsListCommand     `cmd:"" help:"List groups with their lag, as of the latest timed read."`
	Describe groupsDescribeCommand `cmd:"" help:"Read one group afresh, and show each of its partitions and members."`
	History  groupsHistoryCommand  `cmd:"" help:"Show a group's lag over time."`
	Gone     groupsGoneCommand     `cmd:"" help:"List groups whose offsets have expired or been deleted."`
	Delete   groupsDeleteCommand   `cmd:"" help:"Delete stopped groups, by name, pattern or idle time. Previews unless given --execute."`
}

type groupsListCommand struct {
	Connection
	Search      string  `help:"Only groups whose name or topics hold these words."`
	Team        *string `help:"Only the groups that this team owns, or - for those that none does."`
	Show        string  `placeholder:"WHICH" help:"Only some: attention, running, stopped, lagging or abandoned."`
	AllClusters bool    `help:"The groups of every cluster that you may see."`
	Sort        string  `default:"name" enum:"name,status,lag,behind,state,type,members" help:"One of ${enum}."`
}

func (*groupsListCommand) Help() string {
	return examples("tidemark groups list --sort lag", `tidemark groups list --json | jq '.[] | select(.lag > 1000) | .name'`)
}

func (c *groupsListCommand) Run(ctx context.Context, console Console) error {
	team, err := given("--team", c.Team)
	if err != nil {
		return err
	}
	filter := query(
		"q", c.Search, "team", team, "show", c.Show, "sort", c.Sort,
		"partitions", strconv.FormatBool(c.JSON), "all_clusters", strconv.FormatBool(c.AllClusters), "limit", "0",
	)
	show := c.showTable
	if c.JSON {
		show = showGroupsAsJSON
	}
	list, err := show(ctx, c.open(console), api.Get("/groups", filter))
	if err == nil && len(list.Problems) > 0 {
		return fmt.Errorf("the list is old or incomplete (last read at %s): %s", utc(list.ReadAt), strings.Join(list.Problems, "; "))
	}
	return err
}

// showGroupsAsJSON prints the items of the answer as they came.
func showGroupsAsJSON(ctx context.Context, s *session, call api.Call) (*api.Groups, error) {
	out, lead := newOutput(), ""
	defer out.close()
	_ = out.WriteByte('[') // printTo reports any error of these writes
	list, err := fetchList[api.Groups](ctx, s, call, "items", func(in *jsontext.Decoder) error {
		group, err := in.ReadValue()
		_, _ = out.WriteString(lead)
		_, _ = out.Write(group)
		lead = ","
		return err
	})
	if err != nil {
		return nil, err
	}
	_, _ = out.WriteString("]\n")
	return list, out.printTo(s.Out)
}

func (c *groupsListCommand) showTable(ctx context.Context, s *session, call api.Call) (*api.Groups, error) {
	rows, hasTeams := newTable("CLUSTER GROUP STATUS STATE TYPE MEMBERS LAG BEHIND TOPICS TEAM"), false
	defer rows.close()
	read := func(text []byte, g *api.Group) error {
		*g = api.Group{}
		return json.Unmarshal(text, g)
	}
	list, err := fetchList[api.Groups](ctx, s, call, "items", decoded(read, func(g *api.Group) error {
		hasTeams = hasTeams || g.Team != ""
		return rows.add(
			g.Cluster, g.Name, string(g.Status), *cmp.Or(g.State, new("")), g.Type, members(*g), totalLag(g.Lag, g.Complete),
			behind(g.Age), human.List(g.Topics, len(g.Topics)), g.Team,
		)
	}))
	if err != nil {
		return nil, err
	}
	if !c.AllClusters {
		rows.hide("CLUSTER")
	}
	if !hasTeams {
		rows.hide("TEAM")
	}
	return list, rows.print(s.Out)
}

func members(g api.Group) string {
	if g.Members == nil {
		return ""
	}
	return decimal(len(g.Members))
}

func totalLag(lag *int64, complete bool) string {
	if lag != nil && !complete {
		return optional(lag) + "+"
	}
	return optional(lag)
}

// behind prints a lag in time as one word, with a tilde for an estimate.
func behind(age api.Age) string {
	if age.LagSeconds == nil {
		return ""
	}
	text := strings.ReplaceAll(human.Duration(time.Duration(*age.LagSeconds*float64(time.Second))), " ", "")
	if age.Estimated {
		return "~" + text
	}
	return text
}

type groupsDescribeCommand struct {
	Connection
	Group   string  `arg:""`
	At      *string `help:"Show its offsets as they stood then, or a while ago like 2h. UTC unless it names a zone." xor:"what" placeholder:"TIME"`
	Members bool    `xor:"what" help:"Print the members, with their lag and rates, in place of the partitions."`
}

func (*groupsDescribeCommand) Help() string {
	return examples(
		"tidemark groups describe billing", "tidemark groups describe billing --json | jq .lag",
		"tidemark groups describe billing --members", `tidemark groups describe billing --at "2026-12-31 09:30"`,
	)
}

func (c *groupsDescribeCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	at, err := given("--at", c.At)
	if err != nil {
		return err
	}
	g, err := fetch[api.Group](ctx, s, "Reading", api.Get("/group", query("name", c.Group, "at", at)))
	switch {
	case err != nil:
		return err
	case at != "":
		s.say("This is the sample of %s, the last at or before that time.", utc(g.ReadAt))
	case g.Status == health.NoConsumer && !c.JSON:
		s.say("%s is no consumer. %s", g.Name, g.Reason)
	case !c.JSON:
		s.say(
			"%s is %s, with a lag of %s. Status: %s. %s", g.Name,
			*cmp.Or(g.State, new("in an unknown state")), cmp.Or(totalLag(g.Lag, g.Complete), "unknown size"), g.Status, g.Reason,
		)
	}
	if remark := kindRemark(g); remark != "" && !c.JSON {
		s.say("%s", remark)
	}
	if g.ExpiresAt != nil && !c.JSON {
		s.say("Its offsets expire no sooner than %s.", utc(*g.ExpiresAt))
	}
	if g.Team+g.Runbook != "" && !c.JSON {
		s.say("Team: %s. Runbook: %s", cmp.Or(g.Team, "none"), cmp.Or(g.Runbook, "none"))
	}
	if g.Warning != "" {
		s.say("%s", g.Warning)
	}
	if c.Members {
		err = showMembers(s, g)
	} else {
		err = showPartitions(s, g)
	}
	if err == nil && g.Problem != "" {
		return fmt.Errorf("these figures were read at %s: %s", utc(g.ReadAt), g.Problem)
	}
	return err
}

// kindRemark says what the table of a group that is no plain consumer does not.
func kindRemark(g *api.Group) string {
	switch {
	case g.Connector != "":
		return "It is the group of Connect's sink " + g.Connector + "."
	case g.Type == string(offsets.Share):
		return "It is a share group: COMMITTED is the start offset, and LAG leaves out the records past that which are done."
	case g.Application != string(offsets.StreamsApplication):
		return ""
	}
	remark := "Kafka Streams runs it."
	if g.Stateful {
		remark = "Kafka Streams runs it, with state."
	}
	var internal []string
	for _, p := range g.Partitions {
		if p.InternalTopic != "" && !slices.Contains(internal, p.Topic) {
			internal = append(internal, p.Topic)
		}
	}
	if len(internal) > 0 {
		remark += " Internal topics: " + strings.Join(internal, ", ") + "."
	}
	return remark
}

// ownersOf names the client that reads a partition, or the several of a share group.
func ownersOf(p api.Position) string {
	if len(p.Owners) == 0 {
		return p.Owner
	}
	clients := make([]string, len(p.Owners))
	for i, owner := range p.Owners {
		clients[i] = owner.ClientID
	}
	return strings.Join(clients, ",")
}

// showPartitions prints the partitions. The members follow on standard error, so that a script still reads a single table.
func showPartitions(s *session, g *api.Group) error {
	const header = "GROUP TOPIC PARTITION COMMITTED LOG-START LOG-END LAG LOST BEHIND OWNER LAST-COMMIT HOST INSTANCE MEMBER"
	err := show(s, g, g.Partitions, header, func(p api.Position) []string {
		committedAt := ""
		if p.CommittedAt != nil {
			committedAt = utc(*p.CommittedAt)
		}
		if p.Problem != "" {
			s.say("%s/%d: %s.", p.Topic, p.Partition, p.Problem)
		}
		return []string{
			g.Name, p.Topic, decimal(p.Partition), optional(p.Committed), optional(p.LogStart), optional(p.LogEnd), optional(p.Lag),
			optional(p.Lost), behind(p.Age), ownersOf(p), committedAt, p.OwnerHost, p.OwnerInstanceID,
			offsets.ShortMemberID(p.OwnerMemberID),
		}
	})
	if err != nil || s.json || len(g.Members) == 0 {
		return err
	}
	s.say("")
	return printTable(s.Err, memberHeader(g), g.Members, memberRow)
}

func showMembers(s *session, g *api.Group) error {
	if g.Members == nil {
		cause := "it is a " + g.Type + " group"
		if g.TopicsHidden {
			cause = "it reads a topic that Tidemark may not describe"
		}
		return fmt.Errorf("the members of %s cannot be listed: %s", g.Name, cmp.Or(g.Problem, cause))
	}
	return show(s, g.Members, g.Members, memberHeader(g), memberRow)
}

func memberHeader(g *api.Group) string {
	const header = "CLIENT HOST INSTANCE MEMBER PARTITIONS LAG BEHIND READS ARRIVE"
	if g.Type == string(offsets.Streams) {
		return header + " ACTIVE STANDBY WARMUP"
	}
	return header
}

func memberRow(m api.Member) []string {
	rate := func(perSecond *float64) string {
		if perSecond == nil {
			return ""
		}
		return strings.ReplaceAll(human.Rate(*perSecond), ",", "")
	}
	row := []string{
		m.ClientID, m.Host, m.InstanceID, offsets.ShortMemberID(m.ID), decimal(m.Partitions),
		totalLag(m.Lag, m.Complete), behind(m.Age), rate(m.ReadRate), rate(m.WriteRate),
	}
	if t := m.Tasks; t != nil {
		return append(row, strings.Join(t.Active, ","), strings.Join(t.Standby, ","), strings.Join(t.Warmup, ","))
	}
	return row
}

// examples lays out command lines for --help.
func examples(lines ...string) string { return "Examples:\n\n\t" + strings.Join(lines, "\n\t") }
