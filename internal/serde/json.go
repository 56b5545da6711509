package serde

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"uuid"

	"tidemark/internal/human"
)

const (
	maxDepth = 1000     // of values within values
	maxJSON  = 32 << 20 // since a few bytes can stand for countless nulls
)

var (
	errCutShort = errors.New("it is cut short")
	errTooDeep  = errors.New("it is nested more than 1,000 levels deep")
	errTooLong  = errors.New("its JSON would be larger than 32 MiB")
)

// jsonWriter writes the JSON of one key or value. It keeps the first error, after which enter refuses.
type jsonWriter struct {
	out   []byte
	depth int
	err   error
}

func newJSONWriter(input []byte) jsonWriter {
	return jsonWriter{out: make([]byte, 0, min(3*len(input)+32, 64<<10))}
}

func (w *jsonWriter) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// enter starts a value that may hold others, and reports whether to go on with it. If so, leave must follow.
func (w *jsonWriter) enter() bool {
	switch {
	case w.err != nil:
	case w.depth >= maxDepth:
		w.err = errTooDeep
	case len(w.out) > maxJSON:
		w.err = errTooLong
	default:
		w.depth++
	}
	return w.err == nil
}

func (w *jsonWriter) leave() { w.depth-- }

// finish returns the JSON, provided that no input is left.
func (w *jsonWriter) finish(rest []byte) ([]byte, error) {
	switch {
	case w.err != nil:
		return nil, w.err
	case len(rest) > 0:
		return nil, fmt.Errorf("it ends with %s too many", human.Count(len(rest), "byte"))
	case len(w.out) > maxJSON:
		return nil, errTooLong
	}
	return w.out, nil
}

func (w *jsonWriter) raw(text string) { w.out = append(w.out, text...) }

// item starts an item of an array or a member of an object.
func (w *jsonWriter) item() {
	if last := w.out[len(w.out)-1]; last != '[' && last != '{' {
		w.raw(",")
	}
}

// member starts a member of an object.
func (w *jsonWriter) member(name string) {
	w.item()
	w.string(name)
	w.raw(":")
}

// quoteFrom makes a string of what has been written since a length, unless it is one. The keys of a JSON object must be.
func (w *jsonWriter) quoteFrom(start int) {
	if w.err == nil && w.out[start] != '"' {
		text := string(w.out[start:])
		w.out = w.out[:start]
		w.string(text)
	}
	if len(w.out) > maxJSON { // each key within a key doubles its escapes
		w.fail(errTooLong)
	}
}

// The error of AppendQuote only says that it has replaced bytes that are not UTF-8.
func (w *jsonWriter) string(s string) { w.out, _ = jsontext.AppendQuote(w.out, s) }
func (w *jsonWriter) text(b []byte)   { w.out, _ = jsontext.AppendQuote(w.out, b) }

func (w *jsonWriter) bool(b bool)   { w.out = strconv.AppendBool(w.out, b) }
func (w *jsonWriter) int(n int64)   { w.out = strconv.AppendInt(w.out, n, 10) }
func (w *jsonWriter) uint(n uint64) { w.out = strconv.AppendUint(w.out, n, 10) }

func (w *jsonWriter) base64(b []byte) {
	w.out = append(base64.StdEncoding.AppendEncode(append(w.out, '"'), b), '"')
}

func (w *jsonWriter) uuid(b []byte) {
	w.out = strconv.AppendQuote(w.out, uuid.UUID(b).String())
}

func (w *jsonWriter) float(f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		w.raw(`"NaN"`)
	case math.IsInf(f, 1):
		w.raw(`"Infinity"`)
	case math.IsInf(f, -1):
		w.raw(`"-Infinity"`)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		w.out = strconv.AppendFloat(w.out, f, 'e', -1, bits)
	default:
		w.out = strconv.AppendFloat(w.out, f, 'f', -1, bits)
	}
}

// onCalendar reports whether a count of seconds since 1970 falls in the years 1 to 9999, which is what RFC 3339 can write.
func onCalendar(seconds int64) bool { return seconds >= -62135596800 && seconds <= 253402300799 }

func (w *jsonWriter) time(t time.Time, layout string) {
	w.out = append(t.UTC().AppendFormat(append(w.out, '"'), layout), '"')
}

// fitsDecimal reports whether a decimal is short enough to write out. Finding the digits takes more than linear time.
func fitsDecimal(unscaled []byte, scale int) bool {
	return len(unscaled) <= 1000 && scale >= -1000 && scale <= 1000
}

// decimal writes a big-endian number in two's complement, with exactly scale digits after the point.
func (w *jsonWriter) decimal(unscaled []byte, scale int) {
	digits, negative := bytes.CutPrefix(appendInteger(make([]byte, 0, 20), unscaled), []byte("-"))
	if negative {
		w.raw("-")
	}
	whole := len(digits) - scale
	switch {
	case scale > 0 && whole <= 0:
		w.raw("0." + strings.Repeat("0", -whole))
		w.out = append(w.out, digits...)
	case scale > 0:
		w.out = append(append(append(w.out, digits[:whole]...), '.'), digits[whole:]...)
	case string(digits) == "0":
		w.raw("0")
	default:
		w.out = append(append(w.out, digits...), strings.Repeat("0", -scale)...)
	}
}

// appendInteger appends the digits of a big-endian number in two's complement. Most fit 64 bits, for which math/big is slow.
func appendInteger(to, number []byte) []byte {
	negative := len(number) > 0 && number[0] >= 0x80
	if len(number) > 8 {
		n := new(big.Int).SetBytes(number)
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(number))))
		}
		return n.Append(to, 10)
	}
	var n int64
	if negative {
		n = -1
	}
	for _, b := range number {
		n = n<<8 | int64(b)
	}
	return strconv.AppendInt(to, n, 10)
}

func compact(text []byte) ([]byte, error) {
	var compacted bytes.Buffer
	err := json.Compact(&compacted, text)
	return compacted.Bytes(), err
}

// marshal leaves < and & as they are, so that a search finds them.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
