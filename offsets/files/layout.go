package files

import (
	"encoding/csv"
	"slices"
	"strings"
	"unicode"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

const (
	separators = ",;\t|"
	aligned    = ' ' // columns are padded with spaces
	absent     = -1
)

// layout says where a table keeps each part of a row.
type layout struct {
	separator                       rune
	group, topic, partition, offset int // columns
	columns                         int
	named                           bool // it has a header
	topicAt                         int  // in an aligned table, the place in the line where the topic starts
}

// cells splits a line, without the spaces around unquoted cells and the empty cells at its end.
func cells(line string, separator rune) []string {
	var all []string
	switch {
	case separator == aligned:
		return strings.Fields(line)
	case strings.Contains(line, `"`):
		reader := csv.NewReader(strings.NewReader(strings.TrimRight(line, " ")))
		reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
		all, _ = reader.Read()
		for i := range all {
			if _, column := reader.FieldPos(i); !strings.HasPrefix(line[column-1:], `"`) {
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

// headerLayout reads a line as a header, or returns nil.
func headerLayout(line string) *layout {
	for _, separator := range separators + string(aligned) {
		names := cells(line, separator)
		for i, name := range names {
			names[i] = strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), ""))
		}
		column := func(spellings ...string) int {
			for _, spelling := range spellings {
				if i := slices.Index(names, spelling); i >= 0 {
					return i
				}
			}
			return absent
		}
		l := &layout{
			separator: separator, columns: len(names), named: true, topicAt: strings.Index(line, " TOPIC") + 1,
			group: column("group", "groupid", "groupname", "consumergroup"),
			topic: column("topic", "topicname"), partition: column("partition", "partitionid"),
			offset: column("newoffset", "offset", "currentoffset", "committed", "committedoffset"),
		}
		if l.topic != absent && l.partition != absent && l.offset != absent {
			return l
		}
	}
	return nil
}

// bareLayout guesses the layout of a table with no header from its first row.
func bareLayout(line string) (_ *layout, err error) {
	err = errNotARow
	for _, separator := range separators {
		all := cells(line, separator)
		first := slices.IndexFunc(all, func(cell string) bool { return cell != "" })
		n := len(all)
		if width := n - first; first < 0 || width != 3 && width != 4 {
			continue
		}
		l := &layout{separator: separator, columns: n, group: absent, topic: n - 3, partition: n - 2, offset: n - 1}
		if n-first == 4 {
			l.group = first
		}
		if _, err = parseRow("", all[l.topic], all[l.partition], "0"); err == nil {
			return l, nil
		}
	}
	return nil, err
}

// row reads a line. A row that says that there is no commit gives nothing.
func (l *layout) row(line, group string) (none offsets.Maybe[snapshot.Saved], err error) {
	all := cells(line, l.separator)
	if l.separator == aligned && l.group == 0 && l.topicAt > 0 {
		// A group's name may hold spaces, so it is cut off where the header says.
		if runes := []rune(line); len(runes) > l.topicAt && runes[l.topicAt-1] == ' ' && runes[l.topicAt] != ' ' {
			all = append([]string{strings.TrimSpace(string(runes[:l.topicAt]))}, strings.Fields(string(runes[l.topicAt:]))...)
		}
	}
	needed := max(l.group, l.topic, l.partition, l.offset) + 1
	if l.separator == aligned {
		needed = l.columns // fewer means that the line was cut short
	}
	if len(all) < needed || len(all) > l.columns && (l.separator != aligned || l.offset == l.columns-1) {
		return none, usererr.Invalid.Errorf(
			"The row has %s, where %d are expected: %.80q.", human.Count(len(all), "value"), l.columns, line,
		)
	}
	if l.named && all[l.offset] == noCommit {
		return none, nil
	}
	switch {
	case l.group != absent && l.named:
		group, all[l.topic] = unguard(all[l.group]), unguard(all[l.topic])
	case l.group != absent:
		group = all[l.group]
	}
	saved, err := parseRow(group, all[l.topic], all[l.partition], all[l.offset])
	switch {
	case err != nil:
		return none, err
	case group == "":
		return none, usererr.Invalid.Errorf(
			"The row names no group. For rows of topic, partition and offset, name the one group that they belong to.",
		)
	case saved.Offset >= 1e15 && saved.Offset%10 == 0:
		return none, usererr.Invalid.Errorf(
			"%d looks rounded: spreadsheets keep only 15 digits. Use a JSON snapshot for offsets this large.", saved.Offset,
		)
	}
	return offsets.Some(saved), nil
}

// isRow reports whether a line is a row of a table with no header beyond doubt.
func isRow(line string) bool {
	l, _ := bareLayout(line)
	return l != nil && offsets.CheckTopicName(cells(line, l.separator)[l.topic]) == nil
}
