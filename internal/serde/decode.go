// Package serde decodes binary keys and values to JSON: those with a schema in a registry, and those of __consumer_offsets.
package serde

import (
	"context"
	"encoding/binary"
	"fmt"

	"tidemark/offsets/record"
)

// Decoder turns binary keys and values into JSON. A nil one leaves them as they are.
type Decoder struct {
	Registry *Registry // nil if there is none
}

// maxDecoded is the size of the largest key or value that is decoded, which takes many times its size in memory.
const maxDecoded = 8 << 20

const coordinatorTopic = "__consumer_offsets"

// IsPlain reports whether a record has nothing to decode.
func (d *Decoder) IsPlain(topic string, r *record.Record) bool {
	return d == nil || topic != coordinatorTopic && d.schemaID(r.Key) == 0 && d.schemaID(r.Value) == 0
}

// Decode decodes a record of a topic.
func (d *Decoder) Decode(ctx context.Context, topic string, r *record.Record) (key, value record.Decoded) {
	switch {
	case d.IsPlain(topic, r):
		return record.Decoded{}, record.Decoded{}
	case topic == coordinatorTopic:
		return decodeCoordinatorRecord(r.Key, r.Value)
	}
	return d.decode(ctx, r.Key), d.decode(ctx, r.Value)
}

// Fill decodes entries in place.
func (d *Decoder) Fill(ctx context.Context, topic string, entries []record.Entry) {
	for i := range entries {
		e := &entries[i]
		e.DecodedKey, e.DecodedValue = d.Decode(ctx, topic, &e.Record)
	}
}

// schemaID reads the registry's framing: a zero, the schema's id in four bytes, and the data.
// It returns 0 for anything else. No schema has that id, and every small 64-bit number starts with it.
func (d *Decoder) schemaID(raw []byte) uint32 {
	if len(raw) < 5 || raw[0] != 0 || d.Registry == nil {
		return 0
	}
	return binary.BigEndian.Uint32(raw[1:])
}

func (d *Decoder) decode(ctx context.Context, raw []byte) record.Decoded {
	id := d.schemaID(raw)
	if id == 0 {
		return record.Decoded{}
	}
	if len(raw) > maxDecoded {
		return record.Decoded{Problem: "it is larger than 8 MiB, the most that is decoded"}
	}
	schema, err := d.Registry.schema(ctx, id)
	if err != nil {
		return record.Decoded{Problem: fmt.Sprintf("schema %d: %v", id, err)}
	}
	decoded, err := schema.toJSON(raw[5:])
	if err != nil {
		return record.Decoded{Problem: fmt.Sprintf("it does not fit %s schema %d: %.300v", schema.format, id, err)}
	}
	return record.Decoded{Format: schema.format, JSON: decoded}
}
