package files

import (
	"encoding/csv"
	"strings"
)

const (
	delimiters = ",;\t|"
	aligned    = ' ' // as a separator: columns are padded with spaces
)

// cells splits a line, without the spaces around unquoted cells and the empty cells at its end.
func cells(line string, separator rune) []string {
	var all []string
	switch {
	case separator == aligned:
		return strings.Fields(line)
	case strings.Contains(line, `"`):
		reader := csvReader(line, separator)
		all, _ = reader.Read()
		physical := strings.Split(line, "\n")
		for i := range all {
			if number, column := reader.FieldPos(i); !strings.HasPrefix(physical[number-1][column-1:], `"`) {
				all[i] = strings.TrimSpace(all[i])
			}
		}
	default:
		all = strings.Split(line, string(separator))
		for i := range all {
			all[i] = strings.TrimSpace(all[i])
		}
	}
	for len(all) > 0 && all[len(all)-1] == "" {
		all = all[:len(all)-1]
	}
	return all
}

func csvReader(line string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(strings.TrimRight(line, " ")))
	reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
	return reader
}

// isOneRow reports whether some lines are a single row of CSV.
func isOneRow(text string, separator rune) bool {
	rows, err := csvReader(text, separator).ReadAll()
	return err == nil && len(rows) == 1
}

// quoted quotes more than encoding/csv does: also what a reader might trim, or split at another separator.
func quoted(cell string) string {
	if cell != strings.TrimSpace(cell) || strings.ContainsAny(cell, delimiters+"\"#{<\r\n") {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

// emptyName is how we write the group whose name is empty, which Kafka allows. A cell that is merely blank names no group.
const emptyName = `""`

// startsWithEmptyName tells that from the blank first cell of a file that has all its cells in quotes.
func startsWithEmptyName(line string) bool {
	return strings.HasPrefix(line, emptyName+",") && !strings.HasPrefix(line, emptyName+`,"`)
}
