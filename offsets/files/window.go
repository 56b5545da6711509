package files

import (
	"errors"
	"io"
	"strings"

	"tidemark/internal/usererr"
)

// maxLine is the most bytes in a line of a table, or in a row or other value of JSON.
const maxLine = 1 << 20

var errLongLine = usererr.Invalid.Errorf("This is longer than 1 MiB, the limit for one line of a table or one value in JSON.")

// window is the part of a file that is in memory. Readers cut what they are done with off the front of its text.
type window struct {
	text  string
	rest  io.Reader
	ended bool  // the text reaches the end of the file
	err   error // that ended it early
}

// fill has the text hold the longest line that is allowed with its line break, or else all that is left.
func (w *window) fill() {
	if w.ended || len(w.text) > maxLine+len("\r\n") {
		return
	}
	var text strings.Builder
	if w.text != "" {
		text.Grow(len(w.text) + 4*maxLine)
	}
	text.WriteString(w.text)
	_, err := io.CopyN(&text, w.rest, 4*maxLine)
	w.text, w.ended = text.String(), err != nil
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
}

// skipSpace passes over white space, however much.
func (w *window) skipSpace() {
	for again := true; again; w.fill() {
		w.text = strings.TrimLeft(w.text, " \t\r\n")
		again = w.text == "" && !w.ended
	}
}
