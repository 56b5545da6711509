package handlers

import (
	"cmp"
	"context"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/format"
)

func wireFormats(c format.Choice) api.Formats {
	f := api.Formats{Topic: c.Topic, Key: c.Key.String(), Value: c.Value.String(), SetBy: c.SetBy, SetAt: c.SetAt.UTC()}
	if c.Descriptor.SHA256 != "" {
		f.Descriptor = &api.Descriptor{Name: c.Descriptor.Name, SHA256: c.Descriptor.SHA256}
	}
	return f
}

// formatIn reads a format. A blank field gives none, never auto.
func formatIn(field, text string) (offsets.Maybe[format.Format], error) {
	f, err := format.Parse(text)
	return offsets.Maybe[format.Format]{Value: f, Known: !blank(text)}, usererr.InField(field, err)
}

func formatChangeOf(in api.NewFormats) (records.FormatChange, error) {
	key, keyErr := formatIn("key", in.Key)
	value, valueErr := formatIn("value", in.Value)
	change := records.FormatChange{Topic: in.Topic, Key: key, Value: value, File: in.Descriptor, FileName: in.DescriptorName}
	return change, cmp.Or(keyErr, valueErr)
}

func (s *server) apiFormats(ctx context.Context, svc *cluster.Services, _ *struct{}) (*reply[[]api.Formats], error) {
	choices, err := svc.Records().ListFormats(ctx)
	return &reply[[]api.Formats]{each(choices, wireFormats)}, err
}

func (s *server) apiSetFormats(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewFormats }) (*reply[api.Formats], error) {
	change, err := formatChangeOf(in.Body)
	if err != nil {
		return nil, err
	}
	choice, err := svc.Records().SetFormats(ctx, change)
	return &reply[api.Formats]{wireFormats(choice)}, err
}

func (s *server) apiTryFormats(
	ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewFormats },
) (*reply[api.FormatTrial], error) {
	change, err := formatChangeOf(in.Body)
	if err != nil {
		return nil, err
	}
	trial, err := svc.Records().TryFormats(ctx, change, true)
	if err != nil {
		return nil, err
	}
	return &reply[api.FormatTrial]{api.FormatTrial{
		Formats: wireFormats(trial.Tried), Messages: append([]string{}, trial.Messages...),
		Records: each(trial.Page.Entries, wireRecord), Problems: append([]string{}, trial.Page.Problems...),
	}}, nil
}
