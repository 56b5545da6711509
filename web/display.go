package web

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"tidemark/offsets/match"
	"tidemark/offsets/record"
)

func showKey(e *record.Entry, limit int, found *match.Matcher) record.Display {
	return e.ShowPart(&e.DecodedKey, e.Key, limit, found.InKey(e.DecodedKey.Or(e.Key))...)
}

func showValue(e *record.Entry, limit int, found *match.Matcher) record.Display {
	return e.ShowPart(&e.DecodedValue, e.Value, limit, found.InValue(e.DecodedValue.Or(e.Value))...)
}

type shownHeader struct {
	index       int
	name, value record.Display
}

// showHeaders shows up to count of a record's headers, in their order. Those that a search has found get a place first.
func showHeaders(e *record.Entry, count, nameLimit, valueLimit int, found *match.Matcher) (shown []shownHeader) {
	var matching, others []int
	for i := 0; i < len(e.Headers) && len(matching) < count; i++ {
		if name, value := found.InHeader(e.Headers[i]); len(name)+len(value) > 0 {
			matching = append(matching, i)
		} else if len(others) < count {
			others = append(others, i)
		}
	}
	chosen := slices.Concat(matching, others)
	for _, i := range slices.Sorted(slices.Values(chosen[:min(len(chosen), count)])) {
		h := e.Headers[i]
		name, value := found.InHeader(h)
		shown = append(shown, shownHeader{
			index: i, name: record.Show(h.Key, nameLimit, name...), value: new(record.Decoded).Show(h.Value, valueLimit, value...),
		})
	}
	return shown
}

// marked writes a key, value or header with its matches and odd bytes marked, and then some text.
// It is not a template, since those put spaces between elements.
func marked(s record.Display, after string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		var html strings.Builder
		html.WriteString(pick(s.CutBefore, "…", ""))
		for _, piece := range s.Pieces() {
			text := templ.EscapeString(piece.Text)
			if piece.Odd {
				text = `<span class="odd">` + text + `</span>`
			}
			if piece.Match {
				text = "<mark>" + text + "</mark>"
			}
			html.WriteString(text)
		}
		html.WriteString(pick(s.Cut, "…", "") + templ.EscapeString(after))
		_, err := io.WriteString(w, html.String())
		return err
	})
}
