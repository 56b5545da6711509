package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"tidemark/internal/usererr"
)

// jsonReader walks a document value by value, so that it can name the line of a bad one.
type jsonReader struct {
	*json.Decoder
	in      *window
	start   int64 // where in the document the window's text starts
	given   int   // how much of that text the decoder has read
	top     int   // the line on which that text starts
	line    int   // of the value that is being read
	notUTF8 bool  // which the decoder would silently repair
}

var errNotUTF8 = usererr.Invalid.Errorf("The file is not UTF-8. Save it as UTF-8 and try again.")

func newJSONReader(in *window, line int) *jsonReader {
	r := &jsonReader{in: in, top: line, line: line}
	r.Decoder = json.NewDecoder(r)
	return r
}

// Read feeds the decoder, which would hold a value of any length.
func (r *jsonReader) Read(p []byte) (int, error) {
	switch r.given {
	case maxLine:
		return 0, errLongLine
	case len(r.in.text):
		return 0, io.EOF
	}
	n := copy(p, r.in.text[r.given:min(len(r.in.text), maxLine)])
	r.given += n
	return n, nil
}

// advance moves the window up to the decoder.
func (r *jsonReader) advance() {
	done := r.in.text[:r.InputOffset()-r.start]
	r.top, r.notUTF8 = r.top+strings.Count(done, "\n"), r.notUTF8 || !utf8.ValidString(done)
	r.start, r.given, r.in.text = r.InputOffset(), r.given-len(done), r.in.text[len(done):]
	r.in.fill()
}

// document walks the object that is the whole file.
func (r *jsonReader) document(member func(key string) error) error {
	if err := r.object("the file", member); err != nil {
		return err
	}
	r.noteLine()
	r.in.skipSpace()
	if !r.in.ended || strings.Contains(r.in.text, "}") || !wrapsJSON(r.in.text) {
		return usererr.Invalid.Errorf("More follows the end of the JSON.")
	}
	return nil
}

// object calls member for each key, to read its value.
func (r *jsonReader) object(name string, member func(key string) error) error {
	return r.walk('{', fmt.Sprintf("%.260s must be in { }", name), func() error {
		key, err := r.Token()
		if err != nil {
			return err
		}
		return member(fmt.Sprint(key))
	})
}

// list calls element for each one, to read it.
func (r *jsonReader) list(name string, element func() error) error {
	return r.walk('[', fmt.Sprintf("%q must be a list", name), element)
}

func (r *jsonReader) walk(open json.Delim, otherwise string, next func() error) error {
	token, err := r.Token()
	if err == nil && token != open {
		return usererr.Invalid.Errorf("The value of %s.", otherwise)
	}
	for err == nil && r.more() {
		err = next()
	}
	if err == nil {
		_, err = r.Token()
	}
	return err
}

func (r *jsonReader) skip() error { return r.Decode(new(json.RawMessage)) }

// atNull reports whether the value of the key that has just been read is null.
func (r *jsonReader) atNull() bool {
	r.advance()
	return strings.HasPrefix(strings.TrimLeft(r.in.text, ": \t\r\n"), "null")
}

// more reports whether the array or object has another element.
func (r *jsonReader) more() bool {
	r.noteLine()
	return r.More()
}

// noteLine notes the line on which the next value starts.
func (r *jsonReader) noteLine() {
	r.advance()
	gap := len(r.in.text) - len(strings.TrimLeft(r.in.text, ", \t\r\n"))
	r.line = r.top + strings.Count(r.in.text[:gap], "\n")
}

// explain words an error of the walk for the user. Those of encoding/json name Go's types.
func (r *jsonReader) explain(err error) error {
	syntax, broken := errors.AsType[*json.SyntaxError](err)
	mismatch, misplaced := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case r.notUTF8:
		return errNotUTF8
	case err == nil:
		return nil
	case usererr.Invalid.Is(err):
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = usererr.Invalid.Errorf("The file is cut short.")
	case broken:
		err = usererr.Invalid.Errorf("The JSON that starts here cannot be read: %s.", syntax)
	case misplaced && mismatch.Field != "":
		err = usererr.Invalid.Errorf("%.80q cannot be the JSON %.40s that it is here.", mismatch.Field, mismatch.Value)
	case misplaced:
		err = usererr.Invalid.Errorf("A JSON %.40s does not belong here.", mismatch.Value)
	default:
		err = usererr.Invalid.Errorf("There is text here where a number or a time belongs.")
	}
	return onLine(r.line, err)
}
