package serde

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// schema decodes the data that follows its id.
type schema struct {
	format string
	toJSON func(data []byte) ([]byte, error)
}

// compile takes a schema's sources, the schema itself last.
func compile(ctx context.Context, sources []*source) (*schema, error) {
	switch kind := sources[len(sources)-1].Type; kind {
	case "", "AVRO":
		return compileAvro(sources)
	case "PROTOBUF":
		return compileProtobuf(ctx, sources)
	case "JSON":
		return &schema{"json-schema", compact}, nil
	default:
		return nil, fmt.Errorf("its type, %.40q, is not one that Tidemark decodes", kind)
	}
}

func compact(text []byte) ([]byte, error) {
	var compacted bytes.Buffer
	err := json.Compact(&compacted, text)
	return compacted.Bytes(), err
}

func compileAvro(sources []*source) (_ *schema, err error) {
	var cache avro.SchemaCache
	var parsed *avro.Schema
	for _, s := range sources {
		if parsed, err = cache.Parse(s.Schema, avro.WithLaxNames(nil)); err != nil {
			return nil, err
		}
	}
	return &schema{"avro", func(data []byte) ([]byte, error) {
		var value any
		rest, err := parsed.Decode(data, &value)
		if err != nil {
			return nil, err
		}
		if len(rest) > 0 {
			return nil, fmt.Errorf("%d bytes are left over", len(rest))
		}
		return marshal(readable(value))
	}}, nil
}

// readable replaces the decoded Avro values that JSON would show badly or not at all. Avro's own JSON has decimals as raw bytes.
func readable(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, field := range v {
			v[name] = readable(field)
		}
	case []any:
		for i, item := range v {
			v[i] = readable(item)
		}
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return json.Number(v.FloatString(digits))
	case float32:
		if math.IsNaN(float64(v) * 0) { // as for NaN and the infinities
			return fmt.Sprint(v)
		}
	case float64:
		if math.IsNaN(v * 0) {
			return fmt.Sprint(v)
		}
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case time.Duration, avro.Duration:
		return fmt.Sprint(v)
	}
	return value
}

// marshal leaves < and & as they are, so that a search finds them.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func compileProtobuf(ctx context.Context, sources []*source) (*schema, error) {
	const root = "registry-schema.proto"
	texts := map[string]string{root: sources[len(sources)-1].Schema}
	for _, s := range sources[:len(sources)-1] {
		texts[s.name] = s.Schema
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
		Accessor: protocompile.SourceAccessorFromMap(texts),
	})}
	files, err := compiler.Compile(ctx, root)
	if err != nil {
		return nil, err
	}
	return &schema{"protobuf", func(data []byte) ([]byte, error) {
		descriptor, data, err := messageOf(files[0], data)
		if err != nil {
			return nil, err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := (proto.UnmarshalOptions{RecursionLimit: 1000, Resolver: files.AsResolver()}).Unmarshal(data, message); err != nil {
			return nil, err
		}
		text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: files.AsResolver()}.Marshal(message)
		if err != nil {
			return nil, err
		}
		return compact(text) // protojson varies its spaces on purpose
	}}, nil
}

// messageOf reads which of a file's messages the data is: a count and so many indexes, or a count of 0 for the first.
func messageOf(file protoreflect.FileDescriptor, data []byte) (message protoreflect.MessageDescriptor, rest []byte, err error) {
	reader := bytes.NewReader(data)
	count, err := binary.ReadVarint(reader)
	for within, i := file.Messages(), int64(0); err == nil && i < max(count, 1); i++ {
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
	return message, data[len(data)-reader.Len():], err
}
