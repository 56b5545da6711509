package serde

import (
	"errors"
	"time"

	"github.com/tinylib/msgp/msgp"
)

var errNoMessagePack = errors.New("it is cut short, or is no MessagePack")

// msgpackReader turns MessagePack into JSON as it reads. The library's own conversion refuses keys that are numbers.
type msgpackReader struct {
	jsonWriter
	in []byte
}

func msgpackToJSON(data []byte) ([]byte, error) {
	r := msgpackReader{newJSONWriter(data), data}
	r.value()
	return r.finish(r.in)
}

// next reads a value with one of the library's functions.
func next[T any](r *msgpackReader, read func([]byte) (T, []byte, error)) T {
	value, rest, err := read(r.in)
	if err != nil {
		r.fail(errNoMessagePack)
	}
	r.in = rest
	return value
}

func (r *msgpackReader) value() {
	if !r.enter() {
		return
	}
	switch msgp.NextType(r.in) {
	case msgp.NilType:
		r.in = r.in[1:]
		r.raw("null")
	case msgp.BoolType:
		r.bool(next(r, msgp.ReadBoolBytes))
	case msgp.IntType:
		r.int(next(r, msgp.ReadInt64Bytes))
	case msgp.UintType:
		r.uint(next(r, msgp.ReadUint64Bytes))
	case msgp.Float32Type:
		r.float(float64(next(r, msgp.ReadFloat32Bytes)), 32)
	case msgp.Float64Type:
		r.float(next(r, msgp.ReadFloat64Bytes), 64)
	case msgp.StrType:
		r.text(next(r, msgp.ReadStringZC))
	case msgp.BinType:
		r.base64(next(r, msgp.ReadBytesZC))
	case msgp.ArrayType:
		r.raw("[")
		for n := next(r, msgp.ReadArrayHeaderBytes); n > 0 && r.err == nil; n-- {
			r.item()
			r.value()
		}
		r.raw("]")
	case msgp.MapType:
		r.raw("{")
		for n := next(r, msgp.ReadMapHeaderBytes); n > 0 && r.err == nil; n-- {
			r.item()
			start := len(r.out)
			r.value()
			r.quoteFrom(start)
			r.raw(":")
			r.value()
		}
		r.raw("}")
	case msgp.InvalidType:
		r.fail(errNoMessagePack)
	default:
		r.extension()
	}
	r.leave()
}

// extension writes a timestamp as a time, and any other extension as its type and bytes.
func (r *msgpackReader) extension() {
	rest, err := msgp.Skip(r.in)
	if err != nil {
		r.fail(errNoMessagePack)
		return
	}
	whole := r.in[:len(r.in)-len(rest)]
	r.in = rest
	const ext8, ext32 = 0xc7, 0xc9 // which have a length of 1 to 4 bytes before the type
	typeAt := 1
	if whole[0] <= ext32 {
		typeAt += 1 << (whole[0] - ext8)
	}
	kind := int8(whole[typeAt])
	if t, _, err := msgp.ReadTimeBytes(whole); err == nil && kind == msgp.MsgTimeExtension && onCalendar(t.Unix()) {
		r.time(t, time.RFC3339Nano)
		return
	}
	r.raw(`{"ext":`)
	r.int(int64(kind))
	r.member("data")
	r.base64(whole[typeAt+1:])
	r.raw("}")
}
