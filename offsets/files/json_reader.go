package files

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"tidemark/internal/usererr"
)

// jsonReader walks a document value by value, so that it can name the line of a bad one.
type jsonReader struct {
	*jsontext.Decoder
	in      *window
	start   int64 // where in the document the window's text starts
	given   int   // how much of that text the decoder has read
	top     int   // the line on which that text starts
	line    int   // of the value that is being read
	notUTF8 bool  // which the decoder would silently repair
}

var errNotUTF8 = usererr.Invalid.Errorf("The file is not UTF-8. Save it as UTF-8 and try again.")

// lenient takes keys in any letter case, and has errors say where they are.
var lenient = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func newJSONReader(in *window, line int) *jsonReader {
	r := &jsonReader{in: in, top: line, line: line}
	r.Decoder = jsontext.NewDecoder(r, lenient)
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
		key, err := r.ReadToken()
		if err != nil {
			return err
		}
		return member(key.String())
	})
}

// list calls element for each one, to read it.
func (r *jsonReader) list(name string, element func() error) error {
	return r.walk('[', fmt.Sprintf("%q must be a list", name), element)
}

func (r *jsonReader) walk(open jsontext.Kind, otherwise string, next func() error) error {
	token, err := r.ReadToken()
	if err == nil && token.Kind() != open {
		return usererr.Invalid.Errorf("The value of %s.", otherwise)
	}
	for err == nil && r.more() {
		err = next()
	}
	if err == nil {
		_, err = r.ReadToken()
	}
	return err
}

func (r *jsonReader) decode[T any](into *T) error { return json.UnmarshalDecode(r.Decoder, into) }

func (r *jsonReader) skip() error { return r.SkipValue() }

// atNull reports whether the value of the key that has just been read is null.
func (r *jsonReader) atNull() bool {
	r.advance()
	return strings.HasPrefix(strings.TrimLeft(r.in.text, ": \t\r\n"), "null")
}

// more reports whether the array or object has another element.
func (r *jsonReader) more() bool {
	r.noteLine()
	next := r.PeekKind()
	return next != jsontext.KindInvalid && next != '}' && next != ']'
}

// noteLine notes the line on which the next value starts.
func (r *jsonReader) noteLine() {
	r.advance()
	gap := len(r.in.text) - len(strings.TrimLeft(r.in.text, ", \t\r\n"))
	r.line = r.top + strings.Count(r.in.text[:gap], "\n")
}

// explain words an error of the walk for the user. Those of encoding/json name Go's types.
func (r *jsonReader) explain(err error) error {
	syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
	mismatch, misplaced := errors.AsType[*json.SemanticError](err)
	switch {
	case r.notUTF8:
		return errNotUTF8
	case err == nil:
		return nil
	case errors.Is(err, errLongLine): // which the decoder has wrapped in words of its own
		err = errLongLine
	case usererr.Invalid.Is(err):
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = usererr.Invalid.Errorf("The file is cut short.")
	case broken:
		err = usererr.Invalid.Errorf("The JSON that starts here cannot be read: %s.", syntax.Err)
	case misplaced:
		err = usererr.Invalid.Errorf("%.80q cannot be %s.", mismatch.JSONPointer.LastToken(), describeValue(mismatch))
	}
	return onLine(r.line, err)
}

func describeValue(mismatch *json.SemanticError) string {
	switch mismatch.JSONKind {
	case '{':
		return "a JSON object"
	case '[':
		return "a list"
	case '"':
		return "the text that it is here"
	default:
		return "the value that it is here"
	}
}
