package files

import (
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Lines that Kafka's tool, its logging, PowerShell and Excel put among the rows.
var (
	chatter = regexp.MustCompile(
		`(?i)^"?(warn(ing)?:|consumer group '|slf4j|log4j:|note:|picked up \w*java|\[\d{4}-\d\d-\d\d |#type |sep=.$|\x60{3})`,
	)
	toolError = regexp.MustCompile(`^"?Error: `)
)

// readTable reads CSV, with or without a header, and the aligned tables that Kafka's tool prints.
func readTable(text, group string, file *File, rows *rowSet) error {
	var table *layout
	var suspect error // about a line that is a bad row, unless a header shows that it was a title
	number := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		number++
		trimmed := strings.TrimSpace(line)
		if strings.Trim(trimmed, ",;|\t \"\x1a") == "" || strings.HasPrefix(trimmed, "# ") {
			continue
		}
		var saved offsets.Maybe[snapshot.Saved]
		err := errNotARow
		if table != nil {
			saved, err = table.row(line, group)
		}
		if err != nil {
			switch header := headerLayout(line); {
			case table == nil && isRow(line): // even if its group has a name like a warning
				table, _ = bareLayout(line)
				saved, err = table.row(line, group)
			case toolError.MatchString(trimmed):
				return onLine(number, usererr.Invalid.Errorf("Kafka's tool failed here, so the file may be incomplete: %.200q.", trimmed))
			case chatter.MatchString(trimmed):
				continue
			case header != nil:
				table, suspect = header, nil
				continue
			case table == nil:
				table, err = bareLayout(line)
				if table != nil {
					saved, err = table.row(line, group)
				} else if suspect == nil && !isTitle(trimmed) {
					suspect = onLine(number, err)
				}
			}
		}
		switch {
		case table == nil:
			continue
		case suspect != nil:
			return suspect
		case err == nil && saved.Known:
			err = rows.add(number, saved.Value)
		}
		if err != nil {
			return onLine(number, err)
		}
	}
	if table != nil && !table.named && table.group != absent {
		file.Ambiguity = usererr.InField("file", checkNotShifted(rows.rows))
	}
	return suspect
}

// checkNotShifted refuses rows of four values with no header in which every "topic" is a number. Those are rather a topic,
// a partition and an offset that was split at its thousands separator, or has another figure after it.
func checkNotShifted(rows []numbered) error {
	hasName := func(row numbered) bool { return strings.Trim(row.Topic, "0123456789") != "" }
	if len(rows) == 0 || slices.ContainsFunc(rows, hasName) {
		return nil
	}
	return onLine(rows[0].line, usererr.Invalid.Errorf("With four values, this would be group %q on a topic named %q. "+
		"If that is meant, add the header group,topic,partition,offset. If not, write topic,partition,offset, with no comma in the offset.",
		rows[0].Group, rows[0].Topic))
}

var errNotARow = usererr.Invalid.Errorf("This is not a row of offsets. A row is topic,partition,offset or group,topic,partition,offset.")

var endsLikeARow = regexp.MustCompile(`[,;|\t].*\d|\s\d+\s+\d+$`)

// isTitle reports whether a line above rows with no header can safely be passed over.
func isTitle(line string) bool { return !endsLikeARow.MatchString(strings.TrimRight(line, ",;|\t\"")) }
