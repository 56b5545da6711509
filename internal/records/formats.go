package records

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"tidemark/internal/parse"
	"tidemark/internal/serde"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/format"
)

// trialSize is how many of a topic's newest records formats are tried on.
const trialSize = 5

// FormatChange changes the formats of a topic. What it does not give stays as it is.
type FormatChange struct {
	Topic      string
	Key, Value offsets.Maybe[format.Format]
	FileName   string
	File       []byte // a new descriptor file, unless it is nil
}

// Formats returns what is chosen for a topic, which may be nothing.
func (s Service) Formats(ctx context.Context, topic string) (format.Choice, error) {
	none := format.Choice{Topic: topic}
	if err := cmp.Or(s.caller.NeedOnTopic(access.Reader, topic), offsets.CheckTopicName(topic)); err != nil {
		return none, usererr.InField("topic", err)
	}
	choices, err := s.cluster.Store.Formats(ctx, s.cluster.Name, []string{topic})
	if len(choices) == 0 {
		return none, err
	}
	return choices[0], nil
}

// ListFormats lists what is chosen for the topics that the caller may read.
func (s Service) ListFormats(ctx context.Context) ([]format.Choice, error) {
	if err := s.caller.Need(access.Reader); err != nil {
		return nil, err
	}
	choices, err := s.cluster.Store.Formats(ctx, s.cluster.Name, nil)
	return slices.DeleteFunc(choices, func(c format.Choice) bool { return !s.caller.Rights.OnTopic(access.Reader, c.Topic) }), err
}

// formatDraft is a change that has been held against what is stored.
type formatDraft struct {
	before, after format.Choice
	descriptors   *serde.Descriptors // nil unless there is Protobuf
	decoder       *serde.Decoder
}

func (s Service) draftFormats(ctx context.Context, change FormatChange) (d formatDraft, err error) {
	if d.before, err = s.Formats(ctx, change.Topic); err != nil {
		return d, err
	}
	d.after = format.Choice{Topic: change.Topic, Key: d.before.Key, Value: d.before.Value}
	if change.Key.Known {
		d.after.Key = change.Key.Value
	}
	if change.Value.Known {
		d.after.Value = change.Value.Value
	}
	if d.after.Descriptor, err = change.descriptor(d.after.NeedsDescriptor(), d.before.Descriptor); err != nil {
		return d, usererr.InField("descriptor", err)
	}
	if d.descriptors, err = descriptorsOf(ctx, s.cluster, d.after); err != nil {
		return d, err
	}
	if err := cmp.Or(d.nameMessage("key", &d.after.Key), d.nameMessage("value", &d.after.Value)); err != nil {
		return d, err
	}
	d.decoder, err = s.cluster.Decoder.With(d.after, d.descriptors)
	return d, err
}

// descriptor returns the file that the topic has after the change.
func (c FormatChange) descriptor(needed bool, stored format.Descriptor) (none format.Descriptor, err error) {
	switch {
	case !needed && c.File != nil:
		return none, usererr.Invalid.Errorf("A descriptor file is used only if keys or values are Protobuf. Choose that, or send none.")
	case !needed:
		return none, nil
	case c.File != nil:
		file := format.Descriptor{Name: cmp.Or(c.FileName, "a descriptor file"), SHA256: fmt.Sprintf("%x", sha256.Sum256(c.File))}
		file.Content = c.File
		return file, parse.CheckText("file's name", file.Name, 255)
	case stored.SHA256 == "":
		return none, usererr.Invalid.Errorf("Protobuf needs a descriptor file: a descriptor set, or one .proto file.")
	}
	return stored, nil
}

// nameMessage gives a Protobuf format the full name of its message.
func (d *formatDraft) nameMessage(field string, f *format.Format) (err error) {
	if f.Encoding == format.Protobuf {
		f.Message, err = d.descriptors.Find(f.Message)
	}
	return usererr.InField(field, err)
}

// TryFormats decodes a topic's newest records as they would be after a change, and stores nothing. A download is audited.
// A trial that fails still has what was found out until then.
func (s Service) TryFormats(ctx context.Context, change FormatChange, download bool) (format.Trial, error) {
	d, err := s.draftFormats(ctx, change)
	trial := format.Trial{Stored: d.before, Tried: d.after}
	if d.descriptors != nil {
		trial.Messages = d.descriptors.Messages()
	}
	if err != nil {
		return trial, err
	}
	read := s.Page
	if download {
		read = s.DownloadPage
	}
	page, err := read(ctx, Query{Topic: change.Topic, Raw: true}, true, trialSize)
	if err != nil {
		return trial, err
	}
	d.decoder.Fill(ctx, change.Topic, page.Entries)
	trial.Page = page
	return trial, nil
}

// SetFormats changes how everybody sees and searches a topic's records, and so takes an operator of the topic.
func (s Service) SetFormats(ctx context.Context, change FormatChange) (format.Choice, error) {
	if err := s.caller.NeedToSetFormats(change.Topic); err != nil {
		return format.Choice{}, err
	}
	d, err := s.draftFormats(ctx, change)
	switch {
	case err != nil || d.after.String() == d.before.String():
		return d.before, err
	case d.after.IsAuto(): // which also serves a topic that is gone
		entry := s.caller.AuditEntry("formats.cleared", change.Topic, "It had "+d.before.String()+".")
		return d.after, s.cluster.Store.DeleteFormats(ctx, change.Topic, entry)
	}
	if _, _, err := s.topics().Read(ctx, change.Topic); err != nil {
		return d.before, err
	}
	if file := &d.after.Descriptor; file.SHA256 != "" && file.Content == nil {
		if file.Content, err = s.cluster.Store.DescriptorContent(ctx, s.cluster.Name, d.before); err != nil {
			return d.before, err
		}
	}
	entry := s.caller.AuditEntry("formats.set", change.Topic, "It has "+d.after.String()+". It had "+d.before.String()+".")
	err = s.cluster.Store.SaveFormats(ctx, &d.after, entry)
	return d.after, err
}
