package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DisplayForm is how a key, value or header is shown.
type DisplayForm string

// The forms.
const (
	Null  DisplayForm = "null"
	Empty DisplayForm = "empty"
	Text  DisplayForm = "text"
	Hex   DisplayForm = "hex"
)

// Display is a key, value or header, ready to show.
type Display struct {
	Form            DisplayForm
	Text            string
	Size            int // of the whole, in bytes
	Cut             bool
	Format, Problem string // as in Datum
	BrokenJSON      bool
}

// Show shows up to limit bytes: as text if they are text, and else in hex.
func Show(raw []byte, limit int) Display {
	shown := Display{Form: Text, Size: len(raw), Cut: len(raw) > limit}
	head := raw[:min(len(raw), limit)]
	for back := 1; back < utf8.UTFMax && shown.Cut && len(head) > 0 && !utf8.RuneStart(raw[len(head)]); back++ {
		head = head[:len(head)-1]
	}
	switch {
	case raw == nil:
		shown.Form = Null
	case len(raw) == 0:
		shown.Form = Empty
	case utf8.Valid(head) && !bytes.ContainsFunc(head, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		shown.Text = string(head)
	default:
		head = raw[:min(len(raw), limit/3)]
		shown.Form, shown.Text, shown.Cut = Hex, fmt.Sprintf("% x", head), len(head) < len(raw)
	}
	return shown
}

// Indented lays out whole JSON over several lines, and leaves each number and string as it is written.
func (s Display) Indented() Display {
	const deepest = 40 // indenting takes the square of the depth
	tokens, depth := json.NewDecoder(strings.NewReader(s.Text)), 0
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil && depth <= deepest; token, err = tokens.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	var indented bytes.Buffer
	if s.Form == Text && depth == 0 && json.Indent(&indented, []byte(s.Text), "", "  ") == nil {
		s.Text = indented.String()
	}
	return s
}
