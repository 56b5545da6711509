package serde

import (
	"bytes"
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	// These register the files of google/type, which a schema may import with no reference.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"

	"tidemark/offsets/format"
)

// builtin has the other files that a registry knows by itself.
//
//go:embed builtin
var builtin embed.FS

// Descriptors are some compiled Protobuf files.
type Descriptors struct {
	files []protoreflect.FileDescriptor // without those that are built in
	types *dynamicpb.Types
}

// parseProto parses the text of a file.
func parseProto(name, text string) (_ *descriptorpb.FileDescriptorProto, err error) {
	defer func() { // as the library's compiler does around its parser; a registry's schema is loaded outside any request
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the parser failed on it: %v", cause)
		}
	}()
	if nestsTooDeep(text) {
		return nil, errors.New("its brackets are nested more than 100 deep")
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	// Validation would refuse a map that is spelled out as its entry message, which is how some registries print one.
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	file := parsed.FileDescriptorProto()
	return file, protorange.Range(file.ProtoReflect(), dropCustomOptions)
}

// nestsTooDeep spares the parser a text on which it would spend seconds before it refused it.
func nestsTooDeep(text string) bool {
	var tokens scanner.Scanner // for Go, whose comments and strings are much the same
	tokens.Init(strings.NewReader(text)).Error = func(*scanner.Scanner, string) {}
	depth := 0
	for token := tokens.Scan(); token != scanner.EOF && depth <= 100; token = tokens.Scan() {
		switch token {
		case '{', '[', '<':
			depth++
		case '}', ']', '>':
			depth--
		}
	}
	return depth > 100
}

// dropCustomOptions removes options such as (confluent.field_meta). They say nothing about the bytes, and a registry does not check them.
func dropCustomOptions(path protopath.Values) error {
	message, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
	if !ok {
		return nil
	}
	if field := message.Descriptor().Fields().ByName("uninterpreted_option"); field != nil {
		all, kept := message.Get(field).List(), message.NewField(field)
		for i := range all.Len() {
			if option := all.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption); !option.GetName()[0].GetIsExtension() {
				kept.List().Append(all.Get(i))
			}
		}
		message.Set(field, kept)
	}
	return nil
}

// importProto finds a file among some, or else among those that are built in.
func importProto(files []*descriptorpb.FileDescriptorProto, name string) (*descriptorpb.FileDescriptorProto, error) {
	if i := slices.IndexFunc(files, func(file *descriptorpb.FileDescriptorProto) bool { return file.GetName() == name }); i >= 0 {
		return files[i], nil
	}
	if text, err := builtin.ReadFile("builtin/" + name); err == nil {
		return parseProto(name, string(text))
	}
	if file, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil && strings.HasPrefix(name, "google/") {
		return protodesc.ToFileDescriptorProto(file), nil
	}
	return nil, missingImportError(name)
}

type missingImportError string

func (e missingImportError) Error() string {
	return fmt.Sprintf("it imports %.200q, which is missing", string(e))
}

// link resolves the names in some files.
func link(ctx context.Context, files []*descriptorpb.FileDescriptorProto) (*Descriptors, error) {
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		file, err := importProto(files, name)
		return protocompile.SearchResult{Proto: file}, err
	})}
	var names []string
	for _, file := range files {
		file.Service, file.SourceCodeInfo = nil, nil
		if !namesFit(len(file.GetPackage()), file.MessageType, file.EnumType) {
			return nil, errors.New("the full name of a type in it is longer than 500 characters")
		}
		names = append(names, file.GetName())
	}
	linked, err := compiler.Compile(ctx, names...)
	if err != nil {
		return nil, err
	}
	// The compiler's own descriptors work out each answer anew, which is too slow for a search.
	registry := new(protoregistry.Files)
	d := &Descriptors{types: dynamicpb.NewTypes(registry)}
	for _, file := range linked {
		registered, err := register(registry, file)
		if err != nil {
			return nil, err
		}
		d.files = append(d.files, registered)
	}
	return d, nil
}

// namesFit checks the full names of some types, given the length of their scope's. Each is repeated in the name of every field.
func namesFit(scope int, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) bool {
	return scope <= format.MaxMessageName &&
		!slices.ContainsFunc(enums, func(e *descriptorpb.EnumDescriptorProto) bool {
			return !namesFit(scope+1+len(e.GetName()), nil, nil)
		}) &&
		!slices.ContainsFunc(messages, func(m *descriptorpb.DescriptorProto) bool {
			return !namesFit(scope+1+len(m.GetName()), m.NestedType, m.EnumType)
		})
}

// register adds a copy of a file to a registry, after its imports.
func register(registry *protoregistry.Files, file protoreflect.FileDescriptor) (protoreflect.FileDescriptor, error) {
	if registered, err := registry.FindFileByPath(file.Path()); err == nil {
		return registered, nil
	}
	for i := range file.Imports().Len() {
		if _, err := register(registry, file.Imports().Get(i)); err != nil {
			return nil, err
		}
	}
	copied, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(file), registry)
	if err != nil {
		return nil, err
	}
	return copied, registry.RegisterFile(copied)
}

// compileProtobuf takes a schema's sources, the schema itself last.
func compileProtobuf(ctx context.Context, sources []*source) (d *Descriptors, err error) {
	files := make([]*descriptorpb.FileDescriptorProto, len(sources))
	for i, s := range sources {
		if files[i], err = parseProto(s.name, s.Schema); err != nil {
			return nil, err
		}
	}
	return link(ctx, files)
}

// indexed reads which message of the last file some data is: a count and so many indexes, or a count of 0 for the first.
func (d *Descriptors) indexed(data []byte) (message protoreflect.MessageDescriptor, rest []byte, err error) {
	reader := bytes.NewReader(data)
	count, err := binary.ReadVarint(reader)
	for within, i := d.files[len(d.files)-1].Messages(), int64(0); err == nil && i < max(count, 1); i++ {
		var index int64
		if count != 0 {
			index, err = binary.ReadVarint(reader)
		}
		if index < 0 || index >= int64(within.Len()) {
			return nil, nil, errors.New("it names a message that the schema lacks")
		}
		message = within.Get(int(index))
		within = message.Messages()
	}
	if err != nil {
		return nil, nil, errCutShort
	}
	return message, data[len(data)-reader.Len():], nil
}
