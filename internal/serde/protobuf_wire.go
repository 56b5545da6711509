package serde

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const maxFields = 1_000_000 // of one message

var (
	errNoMessage     = errors.New("it is cut short, or is no Protobuf message")
	errTooManyFields = errors.New("a message in it has more than a million fields")
)

// wireField is one occurrence of a field in a message's bytes.
type wireField struct {
	number   protowire.Number
	wireType protowire.Type
	written  bool
	bits     uint64 // of a varint or a fixed number
	data     []byte // of anything else
}

// consumeValue reads the value after the field's tag. It returns its length, which is negative if it is malformed.
func (f *wireField) consumeValue(data []byte) (n int) {
	switch f.wireType {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.data, n = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		f.data, n = protowire.ConsumeGroup(f.number, data)
	default:
		return -1
	}
	return n
}

// appendFields splits a message into its fields.
func appendFields(fields []wireField, data []byte) ([]wireField, error) {
	for count := 0; len(data) > 0; count++ {
		number, wireType, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 || !number.IsValid() {
			return nil, errNoMessage
		}
		f := wireField{number: number, wireType: wireType}
		size := f.consumeValue(data[tagSize:])
		if size < 0 {
			return nil, errNoMessage
		}
		if count == maxFields {
			return nil, errTooManyFields
		}
		fields, data = append(fields, f), data[tagSize+size:]
	}
	return fields, nil
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	default:
		return protowire.VarintType
	}
}

// isPacked reports whether an occurrence holds many numbers of a repeated field.
func (f *wireField) isPacked(field protoreflect.FieldDescriptor) bool {
	element := wireTypeOf(field.Kind())
	return f.wireType == protowire.BytesType && element != protowire.BytesType && element != protowire.StartGroupType && field.IsList()
}

func byNumber(a, b wireField) int { return cmp.Compare(a.number, b.number) }

// numbered returns the occurrences of one number, from fields that are sorted by it.
func numbered(fields []wireField, number protowire.Number) []wireField {
	start := sort.Search(len(fields), func(i int) bool { return fields[i].number >= number }) // which, unlike slices, copies no field
	end := start
	for end < len(fields) && fields[end].number == number {
		end++
	}
	return fields[start:end]
}

// occurrences returns those of a field. If any has another type than the descriptor says, the field counts as unknown.
func occurrences(fields []wireField, field protoreflect.FieldDescriptor) (found []wireField, fits bool) {
	found = numbered(fields, field.Number())
	for i := range found {
		if found[i].wireType != wireTypeOf(field.Kind()) && !found[i].isPacked(field) {
			return nil, false
		}
	}
	return found, true
}

// merged returns the value of a field that is not repeated: its last occurrence or, of a message, all of them in a row.
func merged(field protoreflect.FieldDescriptor, found []wireField) wireField {
	if len(found) == 0 {
		return wireField{}
	}
	last := found[len(found)-1]
	if len(found) > 1 && field.Message() != nil {
		last.data = nil
		for _, f := range found {
			last.data = append(last.data, f.data...)
		}
	}
	return last
}

// dropOverridden removes the members of each oneof that a later member has replaced.
func dropOverridden(message protoreflect.MessageDescriptor, fields []wireField) []wireField {
	if message.Oneofs().Len() == 0 {
		return fields
	}
	const overridden = -1
	standing := make([]protowire.Number, message.Oneofs().Len())
	for i := len(fields) - 1; i >= 0; i-- {
		field := message.Fields().ByNumber(fields[i].number)
		if field == nil || field.ContainingOneof() == nil {
			continue
		}
		member := &standing[field.ContainingOneof().Index()]
		if *member == 0 {
			*member = fields[i].number
		} else if *member != fields[i].number {
			*member, fields[i].number = overridden, overridden
		}
	}
	return slices.DeleteFunc(fields, func(f wireField) bool { return f.number == overridden })
}
