package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/alecthomas/kong"

	"tidemark/internal/api"
	"tidemark/offsets/reset"
)

type resetCommand struct {
	Planning
	Mapping
	AllGroups    bool   `group:"Scope" help:"Every group that has commits."`
	AllTopics    bool   `group:"Scope" help:"Every partition on which the group has a commit."`
	FromCluster  string `group:"Target" placeholder:"NAME" help:"The offsets on another cluster, of the same group or of --from-group. Add --by-time."`
	ResetOffsets bool   `hidden:""` // as Kafka's tool wants it

	// The flags of the other strategies are added by addStrategyFlags.
	FromFile *string `xor:"to" group:"Target" placeholder:"FILE" predictor:"file" help:"The offsets in a file, or on standard input for -."`
}

func (*resetCommand) Help() string {
	return examples(
		"tidemark reset --group billing --all-topics --by-duration 2h",
		`tidemark reset --group billing --topic orders:3 --skip-record 1204 --execute --live --reason "bad record"`,
		"tidemark reset --all-groups --all-topics --to-current --export > offsets.csv",
		"tidemark reset --cluster west --all-groups --from-cluster east --map-topic '*=east.*' --by-time",
		"tidemark reset --all-groups --from-file offsets.csv --execute && start-consumers",
	)
}

func (c *resetCommand) Run(ctx context.Context, console Console, parsed *kong.Context) error {
	s, target := c.open(console), chosenStrategy(parsed)
	topicsOptional := c.FromFile != nil || c.FromCluster != "" || target.Flag.TopicsOptional
	switch {
	case c.AllGroups == (len(c.Group) > 0):
		return errors.New("give --group or --all-groups")
	case c.AllTopics && len(c.Topic) > 0, !c.AllTopics && len(c.Topic) == 0 && !topicsOptional:
		return errors.New("give --topic or --all-topics")
	case c.FromCluster != "":
		return c.fromCluster(ctx, s, target)
	case c.FromFile != nil:
		return c.fromFile(ctx, s)
	case target.Name == "":
		return errors.New("say where to move the offsets, for example with --to-earliest or --to-datetime; --help lists the ways")
	}
	request := api.PlanRequest{AllGroups: c.AllGroups, AllTopics: len(c.Topic) == 0, MapTopics: c.MapTopic}
	if err := request.SetStrategy(target.Definition, target.typed); err != nil {
		return err
	}
	err := c.plan(ctx, s, request)
	if isUnknownGroup(err) && !target.Saved { // a saved set that lacks the group is not helped by creating it
		return fmt.Errorf("%w Check the name, or add --create-group", err)
	}
	return err
}

func isUnknownGroup(err error) bool {
	refused, ok := errors.AsType[*api.Error](err)
	return ok && refused.Status == http.StatusNotFound && refused.Field != nil && *refused.Field == "groups"
}

func (c *resetCommand) fromCluster(ctx context.Context, s *session, other strategyFlag) error {
	request := api.PlanRequest{Strategy: reset.FromCluster{}.Name(), From: c.FromCluster, AllGroups: c.AllGroups, MapTopics: c.MapTopic}
	fromGroup := other.Param == reset.GroupParam
	switch {
	case c.FromFile != nil || other.Name != "" && !fromGroup:
		return errors.New("--from-cluster goes with no other target but --from-group")
	case fromGroup && len(c.Group) != 1:
		return errors.New("--from-group with --from-cluster takes one --group")
	case fromGroup:
		request.Groups, request.As = []string{other.typed}, c.Group[0]
	}
	return c.plan(ctx, s, request)
}

func (c *resetCommand) fromFile(ctx context.Context, s *session) error {
	file, err := s.input(*c.FromFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	q := c.previewRows()
	q["group"], q["topic"], q["map_topic"], q["reason"] = c.Group, c.Topic, c.MapTopic, []string{c.Reason}
	for name, on := range map[string]bool{
		"create_group": c.CreateGroup, "allow_clamp": c.AllowClamp, "skip_unmovable": c.SkipUnmovable, "live": c.Live,
		"when_stopped": c.WhenStopped, "assume_stopped": c.AssumeStopped, "same_offsets": c.SameOffsets, "by_time": c.ByTime,
		"create_share_group": c.CreateShareGroup, "use_checkpoints": c.UseCheckpoints,
	} {
		if on {
			q.Set(name, "true")
		}
	}
	return c.carryOut(ctx, s, api.Call{Method: http.MethodPost, Path: "/plans/from-file", Query: q, Body: file})
}
