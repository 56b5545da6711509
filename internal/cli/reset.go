package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"tidemark/internal/api"
	"tidemark/internal/parse"
	"tidemark/offsets/reset"
)

type resetCommand struct {
	Planning
	AllGroups    bool   `group:"Scope" help:"Every group that has commits."`
	AllTopics    bool   `group:"Scope" help:"Every partition on which the group has a commit."`
	FromCluster  string `group:"Target" placeholder:"NAME" help:"The offsets on another cluster, of the same group or of --from-group. Add --by-time."`
	ResetOffsets bool   `hidden:""` // as Kafka's tool wants it

	ToEarliest    bool    `xor:"to" group:"Target" help:"The log start."`
	ToLatest      bool    `xor:"to" group:"Target" help:"The log end."`
	ToCurrent     bool    `xor:"to" group:"Target" help:"The present commit, or the log end where there is none."`
	ToOffset      *string `xor:"to" group:"Target" placeholder:"N" help:"This offset, on each partition."`
	ShiftBy       *string `xor:"to" group:"Target" placeholder:"N" help:"The present commit plus N, which may be negative."`
	SkipRecord    *string `xor:"to" group:"Target" placeholder:"N" help:"Just past the record at this offset, on one partition."`
	ToDatetime    *string `xor:"to" group:"Target" placeholder:"TIME" help:"The first record at or after this time. UTC unless it names a zone."`
	ByDuration    *string `xor:"to" group:"Target" placeholder:"D" help:"The first record since this long ago, like 15m or PT15M."`
	FromFile      *string `xor:"to" group:"Target" placeholder:"FILE" predictor:"file" help:"The offsets in a file, or on standard input for -."`
	FromGroup     *string `xor:"to" group:"Target" placeholder:"GROUP" help:"Another group's offsets."`
	AsOf          *string `xor:"to" group:"Target" placeholder:"TIME" help:"The offsets that the group had committed at this time."`
	DeleteOffsets bool    `xor:"to" group:"Target" help:"Delete the commits, so that the consumer's reset policy decides."`
}

func (*resetCommand) Help() string {
	return examples(
		"tidemark reset --group billing --all-topics --by-duration 2h",
		`tidemark reset --group billing --topic orders:3 --skip-record 1204 --execute --when-stopped --reason "bad record"`,
		"tidemark reset --all-groups --all-topics --to-current --export > offsets.csv",
		"tidemark reset --cluster west --group billing --from-cluster east --by-time",
		"tidemark reset --all-groups --from-file offsets.csv --execute && start-consumers",
	)
}

func (c *resetCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	switch {
	case c.AllGroups == (len(c.Group) > 0):
		return errors.New("give --group or --all-groups")
	case c.AllTopics && len(c.Topic) > 0, !c.AllTopics && len(c.Topic) == 0 && c.FromFile == nil && c.FromGroup == nil && c.AsOf == nil && c.FromCluster == "":
		return errors.New("give --topic or --all-topics")
	case c.FromCluster != "":
		return c.fromCluster(ctx, s)
	case c.FromFile != nil:
		return c.fromFile(ctx, s)
	}
	request, err := c.target()
	if err != nil {
		return err
	}
	request.AllGroups, request.AllTopics = c.AllGroups, len(c.Topic) == 0
	err = c.plan(ctx, s, request)
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Status == http.StatusNotFound && refused.Field != nil && *refused.Field == "groups" && c.AsOf == nil {
		return fmt.Errorf("%w Check the name, or add --create-group", err)
	}
	return err
}

func (c *resetCommand) target() (r api.PlanRequest, err error) {
	r.Offset = new(int64)
	switch {
	case c.ToEarliest:
		r.Strategy = reset.ToEarliest
	case c.ToLatest:
		r.Strategy = reset.ToLatest
	case c.ToCurrent:
		r.Strategy = reset.ToCurrent
	case c.DeleteOffsets:
		r.Strategy = reset.DeleteOffsets
	case c.ToOffset != nil:
		r.Strategy = reset.ToOffset
		*r.Offset, err = parse.Offset(*c.ToOffset)
	case c.SkipRecord != nil:
		r.Strategy = reset.SkipRecord
		*r.Offset, err = parse.Offset(*c.SkipRecord)
	case c.ShiftBy != nil:
		r.Strategy = reset.ShiftBy
		*r.Offset, err = parse.Shift(*c.ShiftBy)
	case c.ToDatetime != nil:
		r.Strategy, r.Time = reset.ToTime, *c.ToDatetime
	case c.ByDuration != nil:
		r.Strategy, r.Duration = "duration", *c.ByDuration
	case c.AsOf != nil:
		r.Strategy, r.Time = reset.AsOf, *c.AsOf
	case c.FromGroup != nil:
		r.Strategy, r.Source = reset.CopyGroup, *c.FromGroup
	default:
		err = errors.New("say where to move the offsets, for example with --to-earliest or --to-datetime; --help lists the ways")
	}
	return r, err
}

func (c *resetCommand) fromCluster(ctx context.Context, s *session) error {
	request := api.PlanRequest{Strategy: reset.FromCluster, From: c.FromCluster, AllGroups: c.AllGroups}
	switch other, _ := c.target(); {
	case c.FromFile != nil || other.Strategy != "" && c.FromGroup == nil:
		return errors.New("--from-cluster goes with no other target but --from-group")
	case c.FromGroup != nil && len(c.Group) != 1:
		return errors.New("--from-group with --from-cluster takes one --group")
	case c.FromGroup != nil:
		request.Groups, request.As = []string{*c.FromGroup}, c.Group[0]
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
	q["group"], q["topic"], q["reason"] = c.Group, c.Topic, []string{c.Reason}
	for name, on := range map[string]bool{
		"create_group": c.CreateGroup, "allow_clamp": c.AllowClamp, "skip_unmovable": c.SkipUnmovable,
		"when_stopped": c.WhenStopped, "assume_stopped": c.AssumeStopped, "same_offsets": c.SameOffsets, "by_time": c.ByTime,
	} {
		if on {
			q.Set(name, "true")
		}
	}
	return c.carryOut(ctx, s, api.Call{Method: http.MethodPost, Path: "/plans/from-file", Query: q, Body: file})
}
