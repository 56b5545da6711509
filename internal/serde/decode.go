// Package serde decodes binary keys and values to JSON: by a schema in a registry, by a format that a user has chosen,
// or as the records of __consumer_offsets.
package serde

import (
	"cmp"
	"context"
	"maps"

	"tidemark/internal/usererr"
	"tidemark/offsets/format"
	"tidemark/offsets/record"
)

// Decoder turns binary keys and values into JSON. A nil one leaves them as they are.
type Decoder struct {
	Registry *Registry // nil if there is none
	topics   map[string]*topicFormats
	only     Members
}

// Members picks members of a JSON object by their names. A nil one picks all.
type Members func(name string) bool

func (picks Members) exclude(name string) bool { return picks != nil && !picks(name) }

type topicFormats struct{ key, value chosen }

const (
	maxDecoded = 8 << 20   // of a key or value, which takes several times its size in memory
	maxFilled  = 128 << 20 // of the records of one page, decoded
)

const coordinatorTopic = "__consumer_offsets"

// With returns a decoder that also knows the formats of one more topic. It needs descriptors only for Protobuf.
func (d *Decoder) With(choice format.Choice, descriptors *Descriptors) (*Decoder, error) {
	if choice.Topic == coordinatorTopic && !choice.IsAuto() {
		return nil, usererr.InField("topic", usererr.Invalid.Errorf("%s is always decoded as Kafka writes it.", coordinatorTopic))
	}
	key, keyErr := prepare(choice.Key, descriptors)
	value, valueErr := prepare(choice.Value, descriptors)
	with := &Decoder{Registry: d.Registry, topics: map[string]*topicFormats{}}
	maps.Copy(with.topics, d.topics)
	with.topics[choice.Topic] = &topicFormats{key, value}
	return with, cmp.Or(keyErr, valueErr)
}

// Only returns a decoder that is quicker, since it may leave out all but some members of a key's or value's outermost object.
func (d *Decoder) Only(members Members) *Decoder {
	if d == nil || members == nil {
		return d
	}
	return &Decoder{Registry: d.Registry, topics: d.topics, only: members}
}

// IsPlain reports whether a record has nothing to decode.
func (d *Decoder) IsPlain(topic string, r *record.Record) bool {
	if d == nil {
		return true
	}
	return topic != coordinatorTopic && d.topics[topic] == nil && !tellsItsFormat(r.Key) && !tellsItsFormat(r.Value) &&
		lastHeader(r.Headers, keyHeader) == nil && lastHeader(r.Headers, valueHeader) == nil
}

func tellsItsFormat(data []byte) bool { return prefixID(data) != 0 || mayBeUTF16(data) }

// Decode decodes a record of a topic.
func (d *Decoder) Decode(ctx context.Context, topic string, r *record.Record) (key, value record.Decoded) {
	switch {
	case d.IsPlain(topic, r):
		return record.Decoded{}, record.Decoded{}
	case topic == coordinatorTopic:
		return decodeCoordinatorRecord(r.Key, r.Value)
	}
	formats := cmp.Or(d.topics[topic], &automatic)
	return d.decode(ctx, &formats.key, &part{topic, "key", r.Key, lastHeader(r.Headers, keyHeader), d.only}),
		d.decode(ctx, &formats.value, &part{topic, "value", r.Value, lastHeader(r.Headers, valueHeader), d.only})
}

// automatic is what a topic has until somebody chooses.
var automatic topicFormats

// Fill decodes entries in place.
func (d *Decoder) Fill(ctx context.Context, topic string, entries []record.Entry) {
	size := 0
	for i := range entries {
		e := &entries[i]
		if size > maxFilled && !d.IsPlain(topic, &e.Record) {
			e.DecodedValue.Problem = "the records before it on this page decode to more than 128 MiB, so read it by itself"
			continue
		}
		e.DecodedKey, e.DecodedValue = d.Decode(ctx, topic, &e.Record)
		size += len(e.DecodedKey.JSON) + len(e.DecodedValue.JSON)
	}
}

// part is the key or the value of a record.
type part struct {
	topic, name string
	data        []byte
	header      []byte // that names its schema; nil if there is none
	only        Members
}

// decode takes the wrapper off a part, and decodes what is in it.
func (d *Decoder) decode(ctx context.Context, c *chosen, p *part) record.Decoded {
	var w window
	var err error
	switch {
	case p.data == nil:
		return record.Decoded{}
	case c.Wrapper == format.None:
		return d.decodeUnwrapped(ctx, c, p)
	case len(p.data) > maxDecoded:
		return record.Decoded{Problem: tooLarge}
	case c.Wrapper == format.Gzip:
		p.data, err = gunzip(p.data)
	default:
		w, err = splitWindow(c.Wrapper, p.data)
		p.data, p.only = w.key, nil // the window is the outermost object
	}
	if err != nil {
		return c.misfit(err)
	}
	inner := d.decodeUnwrapped(ctx, c, p)
	switch {
	case inner.Problem != "":
		return inner
	case c.Wrapper == format.Gzip:
		inner.JSON = inner.Or(p.data)
	default:
		inner.JSON = w.toJSON(inner)
	}
	if c.Encoding == format.Auto && inner.Format != "" {
		return record.Decoded{Format: c.label + "+" + inner.Format, JSON: inner.JSON}
	}
	return record.Decoded{Format: c.label, JSON: inner.JSON}
}

const tooLarge = "it is larger than 8 MiB, the most that is decoded"

func (d *Decoder) decodeUnwrapped(ctx context.Context, c *chosen, p *part) record.Decoded {
	switch {
	case c.Encoding == format.Raw, c.Encoding == format.Auto && p.header == nil && !tellsItsFormat(p.data):
		return record.Decoded{}
	case len(p.data) > maxDecoded:
		return record.Decoded{Problem: tooLarge}
	case c.Encoding == format.Auto && p.header == nil && mayBeUTF16(p.data):
		return decodeUTF16(p.data)
	case c.Encoding == format.Auto:
		return d.decodeFramed(ctx, p)
	}
	decoded, err := c.toJSON(p.data, p.only)
	if err != nil {
		return c.misfit(err)
	}
	return record.Decoded{Format: c.label, JSON: decoded}
}
