package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"tidemark/internal/usererr"
)

// jsonReader walks a document value by value, so that it can name the line of a bad one.
type jsonReader struct {
	*json.Decoder
	text          string
	line, counted int
}

func newJSONReader(text string) *jsonReader {
	return &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
}

// document walks the object that is the whole file.
func (r *jsonReader) document(member func(key string) error) error {
	err := r.object("the file", member)
	if err == nil && (r.more() || r.counted < len(r.text)) {
		return usererr.Invalid.Errorf("More follows the end of the JSON.")
	}
	return err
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

// more reports whether the array or object has another element, and notes the line that it starts on.
func (r *jsonReader) more() bool {
	more := r.More()
	next := len(r.text) - len(strings.TrimLeft(r.text[r.InputOffset():], ", \t\r\n"))
	r.line += strings.Count(r.text[r.counted:next], "\n")
	r.counted = next
	return more
}

// explain words an error of the walk for the user. Those of encoding/json name Go's types.
func (r *jsonReader) explain(err error) error {
	syntax, broken := errors.AsType[*json.SyntaxError](err)
	mismatch, misplaced := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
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
