package serde

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/avro"
)

// avroReader turns Avro's binary encoding into JSON as it reads. Go values in between would lose
// the order of fields and the scale of decimals, and take most of a search's time.
type avroReader struct {
	jsonWriter
	in      []byte
	only    Members
	skipped int // values
}

func (t *avroType) toJSON(data []byte, only Members) ([]byte, error) {
	r := avroReader{jsonWriter: newJSONWriter(data), in: data, only: only}
	r.value(t)
	return r.finish(r.in)
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.in)
	switch {
	case size == 0:
		r.fail(errCutShort)
	case size < 0:
		r.fail(errors.New("a number in it has more than 64 bits"))
	default:
		r.in = r.in[size:]
	}
	return n
}

// take returns the next n bytes, or else nil.
func (r *avroReader) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(r.in)) {
		r.fail(errCutShort)
		return nil
	}
	taken, r.in = r.in[:n], r.in[n:]
	return taken
}

// index reads which of n branches or symbols follows.
func (r *avroReader) index(n int, what string) (i int64, ok bool) {
	i = r.long()
	if i < 0 || i >= int64(n) {
		r.fail(fmt.Errorf("it has %s %d, where the schema has %d", what, i, n))
	}
	return i, r.err == nil
}

func (r *avroReader) value(t *avroType) {
	if !r.enter() {
		return
	}
	switch t.kind {
	case avroNull:
		r.raw("null")
	case avroBoolean:
		if b := r.take(1); b != nil {
			r.bool(b[0] == 1)
		}
	case avroInt, avroLong:
		r.number(t, r.long())
	case avroFloat:
		if b := r.take(4); b != nil {
			r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case avroDouble:
		if b := r.take(8); b != nil {
			r.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case avroString:
		r.text(r.take(r.long()))
	case avroBytes:
		r.bytes(t, r.take(r.long()))
	case avroFixed:
		r.bytes(t, r.take(int64(t.size)))
	case avroEnum:
		if i, ok := r.index(len(t.symbols), "symbol"); ok {
			r.string(t.symbols[i])
		}
	case avroRecord:
		r.record(t)
	case avroArray:
		r.raw("[")
		for range r.items {
			r.item()
			r.value(t.element)
		}
		r.raw("]")
	case avroMap:
		r.raw("{")
		for range r.items {
			r.item()
			r.text(r.take(r.long()))
			r.raw(":")
			r.value(t.element)
		}
		r.raw("}")
	case avroUnion:
		r.union(t)
	}
	r.leave()
}

func (r *avroReader) record(t *avroType) {
	outermost := len(r.out) == 0
	r.raw("{")
	for i := range t.fields {
		if field := &t.fields[i]; outermost && r.only.exclude(field.name) {
			r.skip(field.avroType)
		} else {
			r.item()
			r.raw(field.member)
			r.value(field.avroType)
		}
	}
	r.raw("}")
}

// union names the branch if it is one of several records, which their fields may not tell apart.
func (r *avroReader) union(t *avroType) {
	i, ok := r.index(len(t.branches), "branch")
	if !ok {
		return
	}
	branch := t.branches[i]
	if branch.kind != avroRecord || t.records == 1 {
		r.value(branch)
		return
	}
	r.raw("{")
	r.member(branch.name)
	r.value(branch)
	r.raw("}")
}

// items yields before each item of an array or a map. They come in blocks, and one with a negative count also has its size in bytes.
func (r *avroReader) items(yield func() bool) {
	for count := r.long(); count != 0 && r.err == nil; count = r.long() {
		if count < 0 {
			count = -count
			r.long()
		}
		if count < 0 || count > maxJSON {
			r.fail(errTooLong)
		}
		for ; count > 0 && r.err == nil; count-- {
			if !yield() {
				return
			}
		}
	}
}

const (
	localTimestamp = "2006-01-02T15:04:05.999999999"
	timeOfDay      = "15:04:05.999999999"
	secondsPerDay  = 24 * 60 * 60
)

// avroTime is a logical type that counts parts of a second.
type avroTime struct {
	perSecond int64
	layout    string
}

var avroTimes = map[string]avroTime{
	"time-millis": {1e3, timeOfDay}, "timestamp-millis": {1e3, time.RFC3339Nano}, "local-timestamp-millis": {1e3, localTimestamp},
	"time-micros": {1e6, timeOfDay}, "timestamp-micros": {1e6, time.RFC3339Nano}, "local-timestamp-micros": {1e6, localTimestamp},
	"timestamp-nanos": {1e9, time.RFC3339Nano}, "local-timestamp-nanos": {1e9, localTimestamp},
}

// number writes an int or a long. A time that no calendar or clock has, as Long.MAX_VALUE for "never", stays a number.
func (r *avroReader) number(t *avroType, n int64) {
	unit, isTime := t.unit, t.unit.perSecond != 0
	switch {
	case t.kind == avroInt && n != int64(int32(n)):
		r.fail(errors.New("an int in it has more than 32 bits"))
	case t.logical == "date" && onCalendar(n*secondsPerDay):
		r.time(time.Unix(n*secondsPerDay, 0), time.DateOnly)
	case !isTime || !onCalendar(n/unit.perSecond), unit.layout == timeOfDay && (n < 0 || n/unit.perSecond >= secondsPerDay):
		r.int(n)
	default:
		r.time(time.Unix(n/unit.perSecond, n%unit.perSecond*(1e9/unit.perSecond)), unit.layout)
	}
}

func (r *avroReader) bytes(t *avroType, b []byte) {
	switch {
	case t.logical == "decimal" && fitsDecimal(b, t.scale):
		r.decimal(b, t.scale)
	case t.logical == "uuid" && len(b) == 16:
		r.uuid(b)
	case t.logical == "duration":
		r.string(avro.DurationFromBytes(b).String())
	default:
		r.base64(b)
	}
}
