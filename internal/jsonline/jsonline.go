// Package jsonline writes and reads JSON objects without reflection, for the kinds of row that come by the million.
// Its bytes are those of encoding/json without the escaping of HTML.
package jsonline

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
)

// Object is a buffer that ends in an unfinished object. Each method appends to it, and takes a key that needs no escaping.
type Object []byte

// Begin starts an object at the end of a buffer.
func Begin(b []byte) Object { return append(b, '{') }

// End returns the buffer with the object finished.
func (o Object) End() []byte { return append(o, '}') }

// Key adds a key, to which the caller appends the value.
func (o Object) Key(key string) []byte {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), key...), '"', ':')
}

// Text adds a string.
func (o Object) Text(key, text string) Object {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return o.Any(key, text)
		}
	}
	return append(append(append(o.Key(key), '"'), text...), '"')
}

// TextIfAny adds a string, unless it is empty.
func (o Object) TextIfAny(key, text string) Object {
	if text == "" {
		return o
	}
	return o.Text(key, text)
}

// Int adds a whole number.
func (o Object) Int(key string, n int64) Object { return strconv.AppendInt(o.Key(key), n, 10) }

// IntIfAny adds a whole number, unless it is 0.
func (o Object) IntIfAny(key string, n int64) Object {
	if n == 0 {
		return o
	}
	return o.Int(key, n)
}

// IntOrNull adds a whole number that may be unknown.
func (o Object) IntOrNull(key string, n *int64) Object {
	if n == nil {
		return append(o.Key(key), "null"...)
	}
	return o.Int(key, *n)
}

// FloatOrNull adds a finite number that may be unknown.
func (o Object) FloatOrNull(key string, x *float64) Object {
	if x == nil {
		return append(o.Key(key), "null"...)
	}
	if size := math.Abs(*x); size != 0 && size < 1e-6 || size >= 1e21 { // which get an exponent
		return o.Any(key, *x)
	}
	return strconv.AppendFloat(o.Key(key), *x, 'f', -1, 64)
}

// Bool adds true or false.
func (o Object) Bool(key string, on bool) Object { return strconv.AppendBool(o.Key(key), on) }

// Flag adds true, or nothing.
func (o Object) Flag(key string, on bool) Object {
	if !on {
		return o
	}
	return o.Bool(key, true)
}

// Any adds a value as Append writes it.
func (o Object) Any(key string, value any) Object { return Append(o.Key(key), value) }

// Append appends any value, by reflection. It panics on one that JSON cannot hold, which is a fault in the program.
func Append(b []byte, value any) []byte {
	out := bytes.NewBuffer(b)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return out.Bytes()[:out.Len()-len("\n")]
}
