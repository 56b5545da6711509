package files

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

const absent = -1

// layout says where a table keeps each part of a row.
type layout struct {
	separator                       rune
	group, topic, partition, offset int // columns
	columns                         int
	filled                          int  // columns that every row has
	named                           bool // it has a header
	newOffsets                      bool // its offsets were typed beside the present ones, and maybe not on every row
	topicAt                         int  // in an aligned table, the place in the line where the topic starts
}

// The names of columns, in lower case and with only their letters. The first that a header has counts.
var (
	groupNames     = []string{"group", "groupid", "groupname", "consumergroup"}
	topicNames     = []string{"topic", "topicname"}
	partitionNames = []string{"partition", "partitionid", "pid"}
	newOffsetNames = []string{"newoffset", "targetoffset"}
	offsetNames    = []string{"offset", "currentoffset", "committed", "committedoffset", "consumeroffset", "nextoffset", "position"}
)

// headerLayout reads a line as a header, or returns nil. One that has no column of offsets is a header all the same,
// lest the lag or the log end be taken for those.
func headerLayout(line string) *layout {
	for _, separator := range delimiters + string(aligned) {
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
			group: column(groupNames...), topic: column(topicNames...), partition: column(partitionNames...),
			offset: column(slices.Concat(newOffsetNames, offsetNames)...), newOffsets: column(newOffsetNames...) != absent,
		}
		l.filled = l.filledColumns(column("memberid"))
		// A title may well speak of a topic and a partition, but not in capitals.
		maybeTitle := separator == aligned && l.offset == absent && line != strings.ToUpper(line)
		if l.topic != absent && l.partition != absent && !maybeTitle {
			return l
		}
	}
	return nil
}

// filledColumns counts the columns that each row must have. In an aligned table, fewer mean that the line was cut short,
// except that rpk leaves those of a member blank.
func (l *layout) filledColumns(memberID int) int {
	keys := max(l.group, l.topic, l.partition) + 1
	switch {
	case l.separator == aligned && memberID >= max(keys, l.offset+1):
		return memberID
	case l.separator == aligned:
		return l.columns
	case l.newOffsets:
		return keys
	}
	return max(keys, l.offset+1)
}

var errNotARow = usererr.Invalid.Errorf("This is not a row of offsets. A row is topic,partition,offset or group,topic,partition,offset.")

// bareLayout guesses the layout of a table with no header from its first row.
func bareLayout(line, separators string) (_ *layout, err error) {
	err = errNotARow
	for _, separator := range separators {
		all := cells(line, separator)
		first, n := slices.IndexFunc(all, func(cell string) bool { return cell != "" }), len(all)
		if startsWithEmptyName(line) && n == 4 {
			first = 0
		}
		delimited := strings.ContainsRune(delimiters, separator)
		if width := n - first; first < 0 || width != 3 && (width != 4 || !delimited) {
			continue
		}
		l := &layout{separator: separator, columns: n, filled: n, group: absent, topic: n - 3, partition: n - 2, offset: n - 1}
		if n-first == 4 {
			l.group = first
		}
		_, badPartition := parseRow("", all[l.topic], all[l.partition], "0")
		cause := cmp.Or(badPartition, offsets.CheckTopicName(all[l.topic]))
		switch {
		case cause == nil && (delimited || strings.ContainsAny(all[l.offset], "0123456789")): // "Week 5 offsets" is a title
			return l, nil
		case delimited:
			err = cause
		}
	}
	return nil, err
}

// What a row that is in order may have in place of an offset.
var (
	errNoCommit = errors.New("the group has no commit there")
	errUnfilled = errors.New("no new offset was typed there")
)

func holdsNoOffset(err error) bool { return errors.Is(err, errNoCommit) || errors.Is(err, errUnfilled) }

// row reads a line. If the table has no column of groups, the row is of the given one.
func (l *layout) row(line, group string) (snapshot.Saved, error) {
	all, err := l.split(line)
	switch {
	case err != nil:
		return snapshot.Saved{}, err
	case l.named && (all[l.offset] == noCommit || all[l.offset] == "unknown"): // which is what Kafka before 0.10.2 prints
		return snapshot.Saved{}, errNoCommit
	case l.newOffsets && all[l.offset] == "":
		return snapshot.Saved{}, errUnfilled
	case l.group != absent && l.named:
		group, all[l.topic] = unguard(all[l.group]), unguard(all[l.topic])
	case l.group != absent:
		group = all[l.group]
	}
	saved, err := parseRow(group, all[l.topic], all[l.partition], all[l.offset])
	switch {
	case err != nil:
		return saved, err
	case group == "" && l.group == absent:
		return saved, usererr.Invalid.Errorf(
			"The row names no group. For rows of topic, partition and offset, name the one group that they belong to.",
		)
	case group == "" && (l.group > 0 || !startsWithEmptyName(line)):
		return saved, usererr.Invalid.Errorf("The row's group is blank. Fill it in on every row.")
	case saved.Offset >= 1e15 && saved.Offset%10 == 0:
		return saved, usererr.Invalid.Errorf(
			"%d looks rounded: spreadsheets keep only 15 digits. Use a JSON snapshot for offsets this large.", saved.Offset,
		)
	}
	return saved, nil
}

// split returns a cell for each of the table's columns, if the line fits those.
func (l *layout) split(line string) ([]string, error) {
	if l.offset == absent {
		return nil, usererr.Invalid.Errorf("The header above names no column of offsets. Call that one offset or committed.")
	}
	all := cells(line, l.separator)
	if l.separator == aligned && l.group == 0 && l.topicAt > 0 {
		// A group's name may hold spaces, so it is cut off where the header says.
		if runes := []rune(line); len(runes) > l.topicAt && runes[l.topicAt-1] == ' ' && runes[l.topicAt] != ' ' {
			all = append([]string{strings.TrimSpace(string(runes[:l.topicAt]))}, strings.Fields(string(runes[l.topicAt:]))...)
		}
	}
	if len(all) < l.filled || len(all) > l.columns && (l.separator != aligned || l.offset == l.columns-1) {
		return nil, usererr.Invalid.Errorf("The row has %s, where %d are expected: %.80q.", human.Count(len(all), "value"), l.columns, line)
	}
	if margin := l.margin(); slices.ContainsFunc(all[:margin], func(cell string) bool { return cell != "" }) {
		return nil, usererr.Invalid.Errorf("The row has a value where the first row has none: %.80q. Give all rows the same columns.", line)
	}
	for len(all) <= l.offset {
		all = append(all, "")
	}
	return all, nil
}

// margin counts the empty columns to the left of a table with no header.
func (l *layout) margin() int {
	switch {
	case l.named:
		return 0
	case l.group != absent:
		return l.group
	}
	return l.topic
}
