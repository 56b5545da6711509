package files

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/snapshot"
)

// How many lines may come before a table: of a title, and of a tool's logging.
const (
	longestTitle    = 100
	longestPreamble = 10_000
)

var errNoHeader = usererr.Invalid.Errorf("This is a row of a table whose header is missing. Include the line that names its columns.")

// tableReader reads CSV, with or without a header, and the tables and lists that command-line tools print.
type tableReader struct {
	rows       *rowSet
	group      string // of the rows that name none
	separators string // that a table with no header may have

	table    *layout // nil until a header or a row has shown one
	suspect  error   // about a line that is a bad row, unless a header shows that it was a title
	aside    bool    // the lines are those of a table of something else
	unfilled int     // rows with no new offset
}

func readTable(in *window, group string, file *File, rows *rowSet) error {
	r := tableReader{rows: rows, group: group, separators: bareSeparators(in.text)}
	for number, line := range lines(in) {
		if len(line) > maxLine {
			return onLine(number, errLongLine)
		}
		if r.table == nil && number > longestPreamble {
			return cmp.Or(r.suspect, usererr.Invalid.Errorf("The file's first %s lines hold no offsets.", human.Number(longestPreamble)))
		}
		if err := r.take(number, line); err != nil {
			return err
		}
	}
	if r.table != nil && !r.table.named && r.table.group != absent {
		file.Ambiguity = usererr.InField("file", checkNotShifted(rows))
	}
	if r.unfilled > 0 && rows.count == 0 {
		return usererr.Invalid.Errorf("The column of new offsets is empty. Fill it in, or delete it to take the other offsets.")
	}
	if r.unfilled > 0 {
		file.Note = "Left out: " + human.Count(r.unfilled, "row") + " with no new offset."
	}
	return r.suspect
}

// bareSeparators picks the separators of a table with no header. A title may look like "orders 0 12" or "orders:0:12",
// as a time of day does. So those are rows only in a file that starts with no header, and with no row of another kind.
func bareSeparators(text string) string {
	for number, line := range lines(&window{text: text, ended: true}) {
		if number > longestTitle || len(line) > maxLine {
			break
		}
		bare, _ := bareLayout(line, delimiters)
		if bare != nil || headerLayout(withoutColours(line)) != nil {
			return delimiters
		}
	}
	return delimiters + string(aligned) + ":"
}

// take reads one line. Whatever fits the table is a row, even if its group has a name like a warning or a prompt.
func (r *tableReader) take(number int, line string) error {
	line = withoutColours(line)
	trimmed := strings.TrimSpace(line)
	if isBlank(trimmed) || strings.HasPrefix(trimmed, "# ") {
		r.aside = r.aside && trimmed != ""
		return nil
	}
	var rowErr error // why the line is no row
	if r.table == nil && !r.aside {
		r.table, rowErr = bareLayout(line, r.separators)
	}
	if r.table != nil && !r.aside {
		var saved snapshot.Saved
		if saved, rowErr = r.table.row(line, r.group); rowErr == nil || holdsNoOffset(rowErr) {
			return r.add(number, saved, rowErr)
		}
	}
	switch header := headerLayout(line); {
	case toolError.MatchString(trimmed):
		return onLine(number, usererr.Invalid.Errorf("The tool failed here, so the file may be incomplete: %.200q.", trimmed))
	case header != nil && !isNoise(trimmed):
		r.table, r.suspect, r.aside = header, nil, false
	case otherHeader.MatchString(trimmed):
		r.aside = true
	case rpkGroup.MatchString(trimmed):
		r.group = rpkGroup.FindStringSubmatch(trimmed)[1]
	case r.aside || isNoise(trimmed):
	case r.table != nil:
		return cmp.Or(r.suspect, onLine(number, rowErr))
	case alignedFigures.MatchString(trimmed):
		return onLine(number, errNoHeader)
	case r.suspect == nil && !isTitle(trimmed):
		r.suspect = onLine(number, rowErr)
	}
	return nil
}

// add takes in a row of the table.
func (r *tableReader) add(number int, saved snapshot.Saved, noOffset error) error {
	switch {
	case r.suspect != nil:
		return r.suspect
	case errors.Is(noOffset, errUnfilled):
		r.unfilled++
	case noOffset == nil:
		if err := r.rows.add(number, saved); err != nil {
			return onLine(number, err)
		}
	}
	return nil
}

// checkNotShifted refuses rows of four values with no header in which every "topic" is a number. Those are rather a topic,
// a partition and an offset that was split at its thousands separator, or has another figure after it.
func checkNotShifted(rows *rowSet) error {
	isName := func(topic string) bool { return strings.Trim(topic, "0123456789") != "" }
	if rows.count == 0 || slices.ContainsFunc(rows.topics.names, isName) {
		return nil
	}
	return onLine(rows.firstLine, usererr.Invalid.Errorf("With four values, this would be group %q on a topic named %q. "+
		"If that is meant, add the header group,topic,partition,offset. If not, write topic,partition,offset, with no comma in the offset.",
		rows.first.Group, rows.first.Topic))
}
