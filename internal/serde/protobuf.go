package serde

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxRead bounds the bytes that are gone through, where those of a message count once for each message around it,
// and each field that it could have counts as a byte.
const maxRead = 256 << 20

// protoReader turns a message into Protobuf's JSON as it reads. Package protojson would drop the fields that the descriptor lacks,
// refuse a whole record for one Any or Timestamp, and take most of a search's time.
type protoReader struct {
	jsonWriter
	types *dynamicpb.Types
	stack []wireField // the fields of the messages that are being written
	read  int
	only  Members
}

func (d *Descriptors) toJSON(message protoreflect.MessageDescriptor, data []byte, only Members) ([]byte, error) {
	r := protoReader{jsonWriter: newJSONWriter(data), types: d.types, stack: make([]wireField, 0, 16), only: only}
	r.message(message, data)
	return r.finish(nil)
}

// within splits a message, and hands its fields to write, sorted by number. The descriptor is nil if it is unknown.
func (r *protoReader) within(message protoreflect.MessageDescriptor, data []byte, write func([]wireField)) {
	r.read += len(data)
	if r.read > maxRead {
		r.fail(errors.New("it has too many messages within messages for its size"))
	}
	if !r.enter() {
		return
	}
	defer r.leave()
	outer := len(r.stack)
	stack, err := appendFields(r.stack, data)
	if err != nil {
		r.fail(err)
		return
	}
	fields := stack[outer:]
	if message != nil {
		fields = dropOverridden(message, fields)
	}
	if !slices.IsSortedFunc(fields, byNumber) {
		slices.SortStableFunc(fields, byNumber)
	}
	r.stack = stack
	write(fields)
	r.stack = r.stack[:outer]
}

func (r *protoReader) message(message protoreflect.MessageDescriptor, data []byte) {
	r.within(message, data, func(fields []wireField) {
		if !r.wellKnown(message, fields, data) {
			r.raw("{")
			r.members(message, fields)
			r.raw("}")
		}
	})
}

// members writes a message's fields in the order of its descriptor, and then those that it lacks, under their numbers.
func (r *protoReader) members(message protoreflect.MessageDescriptor, fields []wireField) {
	if message != nil {
		declared := message.Fields()
		r.read += declared.Len()
		for i := range declared.Len() {
			r.namedMember(declared.Get(i), fields)
		}
	}
	for len(fields) > 0 && r.err == nil {
		found := numbered(fields, fields[0].number)
		fields = fields[len(found):]
		if !found[0].written && message != nil && message.ExtensionRanges().Has(found[0].number) {
			if extension, err := r.types.FindExtensionByNumber(message.FullName(), found[0].number); err == nil {
				r.namedMember(extension.TypeDescriptor(), found)
			}
		}
		if !found[0].written {
			r.unknownMember(found)
		}
	}
}

func (r *protoReader) namedMember(field protoreflect.FieldDescriptor, fields []wireField) {
	found, fits := occurrences(fields, field)
	if !fits || len(found) == 0 && field.HasPresence() {
		return
	}
	if len(found) > 0 {
		found[0].written = true
	}
	if name := field.TextName(); r.depth > 1 || !r.only.exclude(name) {
		r.member(name)
		r.field(field, found)
	}
}

func (r *protoReader) field(field protoreflect.FieldDescriptor, found []wireField) {
	switch {
	case field.Cardinality() != protoreflect.Repeated:
		r.value(field, merged(field, found))
	case field.IsMap():
		r.entries(field, found)
	default:
		r.raw("[")
		for _, f := range found {
			r.items(field, f)
		}
		r.raw("]")
	}
}

func (r *protoReader) items(field protoreflect.FieldDescriptor, f wireField) {
	if !f.isPacked(field) {
		r.item()
		r.value(field, f)
		return
	}
	for rest := f.data; len(rest) > 0 && r.err == nil; {
		item := wireField{wireType: wireTypeOf(field.Kind())}
		size := item.consumeValue(rest)
		if size < 0 {
			r.fail(errCutShort)
			return
		}
		r.item()
		r.value(field, item)
		rest = rest[size:]
	}
}

// entries writes a map in the order of its bytes. Of two entries with one key, the last counts.
func (r *protoReader) entries(field protoreflect.FieldDescriptor, found []wireField) {
	type key struct {
		bits uint64
		text string
	}
	keyField, valueField := field.MapKey(), field.MapValue()
	keys, last := make([]key, len(found)), map[key]int{}
	for i, entry := range found {
		r.within(nil, entry.data, func(fields []wireField) {
			k := merged(keyField, numbered(fields, 1))
			keys[i] = key{k.bits, string(k.data)}
			last[keys[i]] = i
		})
	}
	r.raw("{")
	for i, entry := range found {
		if last[keys[i]] != i {
			continue
		}
		r.within(nil, entry.data, func(fields []wireField) {
			k, keyFits := occurrences(fields, keyField)
			v, valueFits := occurrences(fields, valueField)
			if !keyFits || !valueFits {
				r.fail(errors.New("an entry of " + string(field.Name()) + " has other types than the map"))
			}
			r.item()
			start := len(r.out)
			r.field(keyField, k)
			r.quoteFrom(start)
			r.raw(":")
			r.field(valueField, v)
		})
	}
	r.raw("}")
}

func (r *protoReader) value(field protoreflect.FieldDescriptor, f wireField) {
	if len(r.out) > maxJSON {
		r.fail(errTooLong)
		return
	}
	switch field.Kind() {
	case protoreflect.BoolKind:
		r.bool(f.bits != 0)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.int(int64(int32(f.bits)))
	case protoreflect.Sint32Kind:
		r.int(protowire.DecodeZigZag(f.bits & math.MaxUint32))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		r.uint(f.bits & math.MaxUint32)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		r.string(strconv.FormatInt(int64(f.bits), 10))
	case protoreflect.Sint64Kind:
		r.string(strconv.FormatInt(protowire.DecodeZigZag(f.bits), 10))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		r.string(strconv.FormatUint(f.bits, 10))
	case protoreflect.FloatKind:
		r.float(float64(math.Float32frombits(uint32(f.bits))), 32)
	case protoreflect.DoubleKind:
		r.float(math.Float64frombits(f.bits), 64)
	case protoreflect.StringKind:
		r.text(f.data)
	case protoreflect.BytesKind:
		r.base64(f.data)
	case protoreflect.EnumKind:
		r.enum(field.Enum(), protoreflect.EnumNumber(f.bits))
	case protoreflect.MessageKind, protoreflect.GroupKind:
		r.message(field.Message(), f.data)
	}
}

func (r *protoReader) enum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	switch value := enum.Values().ByNumber(number); {
	case enum.FullName() == "google.protobuf.NullValue":
		r.raw("null")
	case value == nil:
		r.int(int64(number))
	default:
		r.string(string(value.Name()))
	}
}

// unknownMember writes a field that no descriptor explains.
func (r *protoReader) unknownMember(found []wireField) {
	r.member(strconv.Itoa(int(found[0].number)))
	if len(found) == 1 {
		r.unknownValue(found[0])
		return
	}
	r.raw("[")
	for _, f := range found {
		r.item()
		r.unknownValue(f)
	}
	r.raw("]")
}

// unknownValue goes by the wire alone, which tells numbers from bytes. Bytes are taken for text, or else for a message, if they can be.
func (r *protoReader) unknownValue(f wireField) {
	switch {
	case f.wireType != protowire.BytesType && f.wireType != protowire.StartGroupType:
		r.int(int64(f.bits))
	case utf8.Valid(f.data) && !bytes.ContainsFunc(f.data, unicode.IsControl):
		r.text(f.data)
	case r.try(func() { r.message(nil, f.data) }):
	case utf8.Valid(f.data):
		r.text(f.data)
	default:
		r.base64(f.data)
	}
}

// try takes back what write has written, if it finds that its bytes are no message.
func (r *protoReader) try(write func()) (written bool) {
	if r.err != nil {
		return true
	}
	start := len(r.out)
	write()
	if errors.Is(r.err, errNoMessage) || errors.Is(r.err, errCutShort) {
		r.out, r.err = r.out[:start], nil
		return false
	}
	return true
}
