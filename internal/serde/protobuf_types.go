package serde

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// wellKnown writes a message of a type that has a JSON form of its own. If it has none, or its value does not fit that form,
// it writes nothing and returns false.
func (r *protoReader) wellKnown(message protoreflect.MessageDescriptor, fields []wireField, data []byte) bool {
	if message == nil {
		return false
	}
	name, isGoogles := strings.CutPrefix(string(message.FullName()), "google.protobuf.")
	if !isGoogles && name != "confluent.type.Decimal" || hasUnknown(message, fields) {
		return false
	}
	switch name {
	case "confluent.type.Decimal":
		unscaled, scale := lastOf(fields, 1).data, int(int32(lastOf(fields, 3).bits))
		if fitsDecimal(unscaled, scale) {
			r.decimal(unscaled, scale)
			return true
		}
	case "Timestamp":
		return r.timestamp(int64(lastOf(fields, 1).bits), int32(lastOf(fields, 2).bits))
	case "Duration":
		return r.byProtojson(new(durationpb.Duration), data)
	case "FieldMask":
		return r.byProtojson(new(fieldmaskpb.FieldMask), data)
	case "Any":
		return r.any(string(lastOf(fields, 1).data), lastOf(fields, 2).data)
	case "Value":
		return len(fields) > 0 && r.onlyField(message.Fields().ByNumber(fields[0].number), fields)
	case "Struct", "ListValue", "BoolValue", "BytesValue", "StringValue", "FloatValue", "DoubleValue",
		"Int32Value", "Int64Value", "UInt32Value", "UInt64Value":
		return r.onlyField(message.Fields().ByNumber(1), fields)
	}
	return false
}

func hasUnknown(message protoreflect.MessageDescriptor, fields []wireField) bool {
	return slices.ContainsFunc(fields, func(f wireField) bool {
		field := message.Fields().ByNumber(f.number)
		return field == nil || f.wireType != wireTypeOf(field.Kind())
	})
}

func lastOf(fields []wireField, number protowire.Number) wireField {
	if found := numbered(fields, number); len(found) > 0 {
		return found[len(found)-1]
	}
	return wireField{}
}

// onlyField writes the value of one field in place of its message.
func (r *protoReader) onlyField(field protoreflect.FieldDescriptor, fields []wireField) bool {
	if field != nil {
		r.field(field, numbered(fields, field.Number()))
	}
	return field != nil
}

func (r *protoReader) timestamp(seconds int64, nanos int32) bool {
	layout := "2006-01-02T15:04:05.000000000Z"
	switch {
	case !onCalendar(seconds) || nanos < 0 || nanos >= 1e9:
		return false
	case nanos == 0:
		layout = time.RFC3339
	case nanos%1e6 == 0:
		layout = "2006-01-02T15:04:05.000Z"
	case nanos%1e3 == 0:
		layout = "2006-01-02T15:04:05.000000Z"
	}
	r.time(time.Unix(seconds, int64(nanos)), layout)
	return true
}

func (r *protoReader) byProtojson(message proto.Message, data []byte) bool {
	if proto.Unmarshal(data, message) != nil {
		return false
	}
	text, err := protojson.Marshal(message)
	r.out = append(r.out, text...)
	return err == nil
}

// any writes an Any. The fields of a type that no file declares go by their numbers.
func (r *protoReader) any(url string, data []byte) bool {
	if url == "" && len(data) == 0 {
		r.raw("{}")
		return true
	}
	var message protoreflect.MessageDescriptor
	if known, err := r.types.FindMessageByURL(url); err == nil {
		message = known.Descriptor()
	} else if known, err := protoregistry.GlobalTypes.FindMessageByURL(url); err == nil && strings.Contains(url, "/google.") {
		message = known.Descriptor()
	}
	return r.try(func() {
		r.raw("{")
		r.member("@type")
		r.string(url)
		r.within(message, data, func(fields []wireField) {
			start := len(r.out)
			r.member("value")
			if !r.wellKnown(message, fields, data) {
				r.out = r.out[:start]
				r.members(message, fields)
			}
		})
		r.raw("}")
	})
}
