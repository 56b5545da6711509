package serde

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/format"
)

const (
	maxDescriptorFiles = 1000
	makeDescriptorSet  = "Make a descriptor set with: protoc --include_imports --descriptor_set_out=FILE.desc FILE.proto"
)

// ParseDescriptors reads a user's descriptor file: a FileDescriptorSet, or the text of a .proto file.
func ParseDescriptors(ctx context.Context, content []byte) (*Descriptors, error) {
	if len(content) > format.MaxDescriptorSize {
		return nil, format.ErrDescriptorTooLarge
	}
	var set descriptorpb.FileDescriptorSet
	err := proto.UnmarshalOptions{RecursionLimit: 100, DiscardUnknown: true}.Unmarshal(content, &set)
	isSet := err == nil && len(set.File) > 0 && set.File[0].GetName() != ""
	var d *Descriptors
	switch {
	case len(bytes.TrimSpace(content)) == 0:
		return nil, badDescriptor("is empty.")
	case isSet && len(set.File) > maxDescriptorFiles:
		return nil, badDescriptor("holds more than 1,000 files. Build it from just those that the topic's messages need.")
	case isSet:
		d, err = link(ctx, set.File)
	case utf8.Valid(content) && !bytes.Contains(content, []byte{0}):
		d, err = compileProtobuf(ctx, []*source{{name: "file.proto", Schema: string(content)}})
	default:
		return nil, badDescriptor("is neither a descriptor set nor the text of a .proto file in UTF-8. " + makeDescriptorSet)
	}
	if missing, ok := errors.AsType[missingImportError](err); ok {
		return nil, badDescriptor("imports %.200q, but does not hold it. "+makeDescriptorSet, string(missing))
	} else if err != nil {
		return nil, badDescriptor("cannot be read as Protobuf: %.300s.", strings.Replace(err.Error(), "file.proto:", "line ", 1))
	}
	if len(d.Messages()) == 0 {
		return nil, badDescriptor("describes no message.")
	}
	return d, nil
}

func badDescriptor(problem string, args ...any) error {
	return usererr.InField("descriptor", usererr.Invalid.Errorf("The descriptor file "+problem, args...))
}

// Messages lists the full names of the messages, without Google's.
func (d *Descriptors) Messages() (names []string) {
	var add func(protoreflect.MessageDescriptors)
	add = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			if message := messages.Get(i); !message.IsMapEntry() {
				names = append(names, string(message.FullName()))
				add(message.Messages())
			}
		}
	}
	for _, file := range d.files {
		if !strings.HasPrefix(file.Path(), "google/") {
			add(file.Messages())
		}
	}
	slices.Sort(names)
	return names
}

// Find returns the full name of a message. Its package may be left out, and even its name, as long as only one message fits.
func (d *Descriptors) Find(name string) (string, error) {
	if _, err := d.types.FindMessageByName(protoreflect.FullName(name)); err == nil {
		return name, nil
	}
	all := d.Messages()
	fitting := slices.DeleteFunc(slices.Clone(all), func(full string) bool { return name != "" && !strings.HasSuffix(full, "."+name) })
	switch len(fitting) {
	case 0:
		return "", usererr.Invalid.Errorf("The descriptor file has no message %s. It has %s.", name, someOf(all))
	case 1:
		return fitting[0], nil
	}
	return "", usererr.Invalid.Errorf("Say which message it is: %s.", someOf(fitting))
}

// someOf lists enough names to pick from.
func someOf(names []string) string {
	const shown = 20
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + human.Number(len(names)-shown) + " more"
}
