package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable spells out control characters, so that a name cannot break a table or steer the terminal.
func Printable(text string) string {
	if isPlainASCII(text) || !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

func isPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// show prints a value as JSON or, for people, its items as an aligned table. An empty cell is a dash.
func show[V, T any](s *session, value V, items []T, header string, row func(T) []string) error {
	if s.json {
		return printJSON(s, value)
	}
	return printTable(s.Out, header, items, row)
}

// printTable prints items in aligned columns, under a header unless that is empty.
func printTable[T any](out io.Writer, header string, items []T, row func(T) []string) error {
	t := newTable(header)
	defer t.close()
	for _, item := range items {
		if err := t.add(row(item)...); err != nil {
			return err
		}
	}
	return t.print(out)
}

// table aligns any number of rows. It holds them as output, with tabs between the cells, until the widths are known.
type table struct {
	output
	header []string
	widths []int  // in characters
	hidden uint64 // a bit for each column
}

func newTable(header string) *table {
	t := &table{output: newOutput(), header: strings.Fields(header)}
	if header != "" {
		_ = t.add(t.header...) // print reports any error
	}
	return t
}

func (t *table) add(cells ...string) error {
	line := t.AvailableBuffer()
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		if cell == "" {
			cell = "-"
		}
		cell = Printable(cell)
		if len(cell) > t.widths[i] {
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
		}
		line = append(append(line, cell...), '\t')
	}
	line[len(line)-1] = '\n'
	_, err := t.Write(line)
	return err
}

// hide leaves out columns for which the rows have turned out to have no use.
func (t *table) hide(names ...string) {
	for _, name := range names {
		t.hidden |= 1 << slices.Index(t.header, name)
	}
}

func (t *table) print(to io.Writer) error {
	if err := t.Flush(); err != nil {
		return err
	}
	lines, out := bufio.NewScanner(t.held.Reader()), bufio.NewWriterSize(to, 64<<10)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	spaces := strings.Repeat(" ", slices.Max(append(t.widths, 0))+columnGap)
	for lines.Scan() {
		if _, err := out.Write(t.align(out.AvailableBuffer(), lines.Bytes(), spaces)); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), out.Flush())
}

const columnGap = 2

// align appends a row with each cell but the last padded to its column's width.
func (t *table) align(line, cells []byte, spaces string) []byte {
	padding := 0
	for i, more := 0, true; more; i++ {
		var cell []byte
		cell, cells, more = bytes.Cut(cells, []byte{'\t'})
		if t.hidden&(1<<i) == 0 {
			line = append(append(line, spaces[:padding]...), cell...)
			padding = t.widths[i] - utf8.RuneCount(cell) + columnGap
		}
	}
	return append(line, '\n')
}

func decimal[T int | int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func optional(n *int64) string {
	if n == nil {
		return ""
	}
	return decimal(*n)
}

func utc(t time.Time) string { return t.UTC().Format(time.RFC3339) }
