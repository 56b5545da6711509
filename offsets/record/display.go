package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// DisplayForm is how a key, value or header is shown.
type DisplayForm string

// The forms.
const (
	Null     DisplayForm = "null"
	Empty    DisplayForm = "empty"
	Text     DisplayForm = "text"
	Hex      DisplayForm = "hex"
	TooLarge DisplayForm = "too large to show"
)

// Display is a key, value or header, ready to show.
type Display struct {
	Form            DisplayForm
	Text            string // safe to show, with odd bytes spelled out
	Size            int    // of the whole, in bytes
	CutBefore, Cut  bool   // it lacks the start, or the end
	Format, Problem string // as in Decoded
	BrokenJSON      bool

	shown   []byte
	matches []Span // counted from the start of shown, which they may reach beyond
}

// Piece is a part of a Display's text.
type Piece struct {
	Text  string
	Odd   bool // it spells out a byte or a character that is not text
	Match bool // a search has found it
}

// Show shows up to limit bytes: as text if they are that but for a few, and else in hex.
// It starts shortly before the first of some matches, if that would not be seen from the start.
func Show(raw []byte, limit int, matches ...Span) Display {
	s := Display{Form: Text, Size: len(raw)}
	switch {
	case raw == nil:
		s.Form = Null
	case len(raw) == 0:
		s.Form = Empty
	case !IsText(Head(raw, limit)):
		s.Form, limit = Hex, limit/3
	}
	start := 0
	if len(matches) > 0 && matches[0].End > limit {
		start = characterStart(raw, max(matches[0].Start-limit/4, 0))
	}
	s.shown = raw[start:min(start+limit, len(raw))]
	if s.Form == Text {
		s.shown = Head(raw[start:], limit)
	}
	s.CutBefore, s.Cut = start > 0, start+len(s.shown) < len(raw)
	s.matches = Shift(slices.Clone(matches), -start)
	s.Text = joined(s.Pieces())
	return s
}

// Pieces splits the text where its marks change.
func (s Display) Pieces() (pieces []Piece) {
	at := 0
	add := func(end int, match bool) {
		end = min(end, len(s.shown))
		switch {
		case end <= at:
			return
		case s.Form == Hex && at > 0:
			pieces = append(pieces, Piece{Text: " "})
			fallthrough
		case s.Form == Hex:
			pieces = append(pieces, Piece{Text: fmt.Sprintf("% x", s.shown[at:end]), Match: match})
		default:
			pieces = appendSpelled(pieces, s.shown[at:end], match)
		}
		at = end
	}
	for _, match := range s.matches {
		add(match.Start, false)
		add(match.End, true)
	}
	add(len(s.shown), false)
	return pieces
}

func joined(pieces []Piece) string {
	var text strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// Indented lays out whole JSON over several lines, and leaves each number and string as it is written.
func (s Display) Indented() Display {
	const deepest = 40 // indenting takes the square of the depth
	text := TrimBOM(s.shown)
	tokens, depth := json.NewDecoder(bytes.NewReader(text)), 0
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
	indented.Write(s.shown[:len(s.shown)-len(text)])
	if s.Form == Text && depth == 0 && json.Indent(&indented, text, "", "  ") == nil {
		s.shown, s.matches = indented.Bytes(), respaced(s.matches, s.shown, indented.Bytes())
		s.Text = joined(s.Pieces())
	}
	return s
}

// respaced moves spans from one text to another that differs from it only in white space.
func respaced(spans []Span, from, to []byte) (moved []Span) {
	isSpace := func(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }
	i, j := 0, 0
	// find returns where the byte at an index has gone. Indexes must not fall.
	find := func(index int) int {
		for i < len(from) && j < len(to) {
			switch {
			case from[i] != to[j] && !isSpace(from[i]):
				j++
			case i >= index:
				return j
			case from[i] == to[j]:
				i, j = i+1, j+1
			default:
				i++
			}
		}
		return len(to)
	}
	for _, s := range spans {
		moved = append(moved, Span{find(s.Start), find(s.End-1) + 1})
	}
	return moved
}
