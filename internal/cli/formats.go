package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"tidemark/internal/api"
	"tidemark/offsets/format"
)

type formatsCommand struct {
	List  formatsListCommand  `cmd:"" help:"List the topics that have chosen formats."`
	Try   formatsTryCommand   `cmd:"" help:"Show a topic's newest records in some formats, and save nothing."`
	Set   formatsSetCommand   `cmd:"" help:"Choose the formats in which everybody sees and searches a topic."`
	Clear formatsClearCommand `cmd:"" help:"Forget a topic's formats and its descriptor file."`
}

const formatsHeader = "TOPIC KEY VALUE DESCRIPTOR SET-BY SET-AT"

func formatsRow(f api.Formats) []string {
	var file, at string
	if f.Descriptor != nil {
		file = f.Descriptor.Name
	}
	if !f.SetAt.IsZero() {
		at = utc(f.SetAt)
	}
	return []string{f.Topic, f.Key, f.Value, file, f.SetBy, at}
}

type formatsListCommand struct{ Connection }

func (c *formatsListCommand) Run(ctx context.Context, console Console) error {
	return list(ctx, c.open(console), "/formats", formatsHeader, formatsRow)
}

// FormatFlags holds a change to a topic's formats.
type FormatFlags struct {
	Topic      string `arg:""`
	Key        string `help:"auto, raw, int, long, double, uuid, msgpack or protobuf:MESSAGE; alone or inside gzip, time-window, session-window or window-changelog, like time-window+long." placeholder:"FORMAT"`
	Value      string `help:"As for --key. The one that is not given stays as it is." placeholder:"FORMAT"`
	Descriptor string `help:"For Protobuf: a descriptor set or one .proto file, or - for standard input." placeholder:"FILE"`
}

func (f FormatFlags) request(s *session) (api.NewFormats, error) {
	request := api.NewFormats{Topic: f.Topic, Key: f.Key, Value: f.Value}
	if f.Descriptor == "" {
		return request, nil
	}
	if f.Descriptor != "-" {
		request.DescriptorName = filepath.Base(f.Descriptor)
	}
	file, err := s.input(f.Descriptor)
	if err != nil {
		return request, err
	}
	defer func() { _ = file.Close() }()
	request.Descriptor, err = io.ReadAll(io.LimitReader(file, format.MaxDescriptorSize+1))
	switch {
	case len(request.Descriptor) > format.MaxDescriptorSize:
		return request, format.ErrDescriptorTooLarge
	case err == nil && len(request.Descriptor) == 0:
		return request, errors.New("the descriptor file is empty")
	}
	return request, err
}

type formatsTryCommand struct {
	Connection
	FormatFlags
}

func (c *formatsTryCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	request, err := c.request(s)
	if err != nil {
		return err
	}
	trial, err := fetch[api.FormatTrial](ctx, s, "Reading", api.Post("/formats/try", nil, request))
	if err != nil {
		return err
	}
	for _, problem := range trial.Problems {
		s.say("Left out: %s.", problem)
	}
	s.say("The newest records, with keys as %s and values as %s. Nothing is saved.", trial.Key, trial.Value)
	return show(s, trial, trial.Records, "PARTITION OFFSET KEY VALUE", func(r api.Record) []string {
		return []string{decimal(r.Partition), decimal(r.Offset), tried(r.Key, r.KeyError), tried(r.Value, r.ValueError)}
	})
}

func tried(text *string, problem string) string {
	switch {
	case problem != "":
		return "(not decoded: " + problem + ")"
	case text == nil:
		return ""
	}
	return fmt.Sprintf("%.300s", *text)
}

type formatsSetCommand struct {
	Connection
	FormatFlags
}

func (c *formatsSetCommand) Run(ctx context.Context, console Console) error {
	if c.Key+c.Value+c.Descriptor == "" {
		return errors.New("give --key, --value or --descriptor")
	}
	s := c.open(console)
	request, err := c.request(s)
	if err != nil {
		return err
	}
	return setFormats(ctx, s, request)
}

type formatsClearCommand struct {
	Connection
	Topic string `arg:""`
}

func (c *formatsClearCommand) Run(ctx context.Context, console Console) error {
	return setFormats(ctx, c.open(console), api.NewFormats{Topic: c.Topic, Key: "auto", Value: "auto"})
}

func setFormats(ctx context.Context, s *session, request api.NewFormats) error {
	saved, err := fetch[api.Formats](ctx, s, "Saving", api.Post("/formats", nil, request))
	if err != nil {
		return err
	}
	return show(s, saved, []api.Formats{*saved}, formatsHeader, formatsRow)
}
