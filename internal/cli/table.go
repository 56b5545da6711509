package cli

import (
	"bufio"
	"cmp"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// Printable spells out control characters, so that a name cannot break a table or steer the terminal.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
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
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	if header != "" {
		_, _ = table.Write([]byte(strings.ReplaceAll(header, " ", "\t") + "\n"))
	}
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(Printable(cell), "-")
		}
		_, _ = table.Write([]byte(strings.Join(cells, "\t") + "\n"))
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

func decimal[T int | int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func optional(n *int64) string {
	if n == nil {
		return ""
	}
	return decimal(*n)
}

func utc(t time.Time) string { return t.UTC().Format(time.RFC3339) }
