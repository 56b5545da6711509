package serde

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"uuid"

	"tidemark/offsets/record"
)

// The headers in which a registry's serializers can name the schema, in place of a prefix.
const (
	keyHeader   = "__key_schema_id"
	valueHeader = "__value_schema_id"
)

func lastHeader(headers []record.Header, name string) []byte {
	for _, h := range slices.Backward(headers) {
		if string(h.Key) == name {
			return h.Value
		}
	}
	return nil
}

// prefixID reads the registry's prefix: a zero, and the schema's id in four bytes.
// It returns 0 for anything else. No schema has that id, and every small 64-bit number starts with it.
func prefixID(data []byte) uint32 {
	if len(data) < 5 || data[0] != 0 {
		return 0
	}
	return binary.BigEndian.Uint32(data[1:])
}

// schemaID names a schema. A GUID does so by itself. A number holds within one context, which the registry finds by the subject.
type schemaID struct {
	guid        [16]byte
	number      uint32
	topic, part string
}

func (id schemaID) subject() string { return id.topic + "-" + id.part }

func (id schemaID) String() string {
	if id.number != 0 {
		return strconv.FormatUint(uint64(id.number), 10)
	}
	return uuid.UUID(id.guid).String()
}

// readSchemaID reads a prefix or a header. What follows starts with the indexes of the message, if the schema is Protobuf.
func (p *part) readSchemaID() (id schemaID, rest []byte, err error) {
	frame := p.header
	if frame == nil {
		frame = p.data
	}
	if number := prefixID(frame); number != 0 {
		return schemaID{number: number, topic: p.topic, part: p.name}, frame[5:], nil
	}
	if len(frame) < 17 || frame[0] != 1 {
		return id, nil, errors.New("its header __" + p.name + "_schema_id holds neither a schema's id nor its GUID")
	}
	return schemaID{guid: [16]byte(frame[1:17])}, frame[17:], nil
}

// decodeFramed decodes a part that names its schema.
func (d *Decoder) decodeFramed(ctx context.Context, p *part) record.Decoded {
	if d.Registry == nil && p.header != nil && json.Valid(p.data) {
		return record.Decoded{} // JSON Schema, which can be read as it is
	}
	id, data, err := p.readSchemaID()
	switch {
	case err != nil:
		return record.Decoded{Problem: err.Error()}
	case d.Registry == nil:
		return record.Decoded{Problem: "it seems to name schema " + id.String() + ", but no schema registry is set (--schema-registry)"}
	}
	schema, err := d.Registry.schema(ctx, id)
	if err != nil {
		return record.Decoded{Problem: fmt.Sprintf("schema %s: %.300v", id, err)}
	}
	if p.header != nil {
		data = slices.Concat(data, p.data)
	}
	decoded, err := schema.toJSON(data, p.only)
	if err != nil {
		return record.Decoded{Problem: fmt.Sprintf("it does not fit %s schema %s: %.300v", schema.format, id, err)}
	}
	return record.Decoded{Format: schema.format, JSON: decoded}
}

// schema decodes the data that follows its id.
type schema struct {
	format string
	toJSON func(data []byte, only Members) ([]byte, error)
}

// compile takes a schema's sources, the schema itself last.
func compile(ctx context.Context, sources []*source) (*schema, error) {
	switch kind := sources[len(sources)-1].Type; kind {
	case "", "AVRO":
		root, err := compileAvro(sources)
		return &schema{"avro", root.toJSON}, err
	case "PROTOBUF":
		descriptors, err := compileProtobuf(ctx, sources)
		return &schema{"protobuf", func(data []byte, only Members) ([]byte, error) {
			message, data, err := descriptors.indexed(data)
			if err != nil {
				return nil, err
			}
			return descriptors.toJSON(message, data, only)
		}}, err
	case "JSON":
		return &schema{"json-schema", func(data []byte, _ Members) ([]byte, error) { return compact(data) }}, nil
	default:
		return nil, fmt.Errorf("its type, %.40q, is not one that Tidemark decodes", kind)
	}
}
