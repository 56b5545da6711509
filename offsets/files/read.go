// Package files reads and writes offset files: the tables of kafka-consumer-groups.sh and its peers,
// Tidemark's JSON snapshots, Spark's and Connect's JSON, and CSV for spreadsheets.
package files

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 256 << 20

// ErrTooLarge refuses a file above MaxSize.
var ErrTooLarge = usererr.InField("file", usererr.Invalid.Errorf("The file is larger than %d MiB.", MaxSize>>20))

// File is the content of an offset file. Only a JSON snapshot has a name, ids and metadata.
type File struct {
	Name string
	Note string // also tells what was left out of the file, or made of it
	snapshot.Set
	Ambiguity error // why the file is probably not what it was read as, unless there is a topic with the first row's name
}

// Read reads any offset file, whole or not at all. Rows that name no group belong to the given one.
func Read(r io.Reader, group string) (*File, error) {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	var text strings.Builder
	if _, err := io.Copy(&text, transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); err != nil {
		return nil, fmt.Errorf("reading the file: %w", err)
	}
	if limited.N == 0 {
		return nil, ErrTooLarge
	}
	var file File
	rows := rowSet{rows: make([]numbered, 0, min(strings.Count(text.String(), "\n")+1, text.Len()/6, offsets.MaxRows))}
	err := readAny(text.String(), group, &file, &rows)
	if err == nil {
		file.Offsets, err = rows.finish()
	}
	if err != nil {
		return nil, usererr.InField("file", err)
	}
	return &file, nil
}

func onLine(line int, err error) error {
	return usererr.Invalid.Errorf("Line %d: %s Nothing was imported.", line, err)
}

// rowSet gathers rows with the lines that they came from.
type rowSet struct {
	rows []numbered
	sum  int64 // of their offsets
}

type numbered struct {
	snapshot.Saved
	line int
}

func (s *rowSet) add(line int, saved snapshot.Saved) error {
	var last offsets.GroupPartition
	if n := len(s.rows); n == offsets.MaxRows {
		return usererr.Invalid.Errorf("The file has more than %s offsets.", human.Number(offsets.MaxRows))
	} else if n > 0 {
		last = s.rows[n-1].GroupPartition
	}
	if s.sum > 0 && saved.Offset == s.sum && strings.EqualFold(cmp.Or(saved.Topic, saved.Group), "total") {
		return usererr.Invalid.Errorf("The row is a total of those above it. Delete it.")
	}
	s.sum += saved.Offset
	// Names repeat from row to row. Each is checked, and kept in memory, once.
	var err error
	if saved.Topic != last.Topic || len(s.rows) == 0 {
		last.Topic, err = strings.Clone(saved.Topic), offsets.CheckTopicName(saved.Topic)
	}
	if saved.Group != last.Group && err == nil {
		last.Group, err = strings.Clone(saved.Group), offsets.CheckGroupName(saved.Group)
	}
	if err == nil {
		saved.Group, saved.Topic = last.Group, last.Topic
		s.rows = append(s.rows, numbered{saved, line})
	}
	return err
}

// finish puts the rows in order and drops repeats. Two offsets for one row are an error.
func (s *rowSet) finish() ([]snapshot.Saved, error) {
	if len(s.rows) == 0 {
		return nil, usererr.Invalid.Errorf("The file holds no offsets.")
	}
	slices.SortFunc(s.rows, func(a, b numbered) int { return cmp.Or(a.Compare(b.GroupPartition), a.line-b.line) })
	saved := make([]snapshot.Saved, 0, len(s.rows))
	for i, row := range s.rows {
		if i == 0 || row.GroupPartition != s.rows[i-1].GroupPartition {
			saved = append(saved, row.Saved)
		} else if first := s.rows[i-1]; row.Offset != first.Offset {
			return nil, onLine(row.line, usererr.Invalid.Errorf("%s on %s has offset %d here, and %d on line %d.",
				row.Group, row.Partition, row.Offset, first.Offset, first.line))
		}
	}
	return saved, nil
}

// parseRow reads the cells of one row.
func parseRow(group, topic, partition, offset string) (snapshot.Saved, error) {
	id, err := parse.Offset(withoutZeroFraction(partition))
	if err != nil || id > math.MaxInt32 {
		return snapshot.Saved{}, usererr.Invalid.Errorf("%.40q is not a partition number.", partition)
	}
	if strings.TrimSpace(offset) == "" {
		return snapshot.Saved{}, usererr.Invalid.Errorf("The offset is missing.")
	}
	at, err := parse.Offset(withoutZeroFraction(offset))
	row := offsets.GroupPartition{Group: group, Partition: offsets.Partition{Topic: strings.TrimSpace(topic), ID: int32(id)}}
	return snapshot.Saved{GroupPartition: row, Commit: offsets.At(at)}, err
}

// withoutZeroFraction undoes a number format with one or two decimals. Three would look like thousands.
func withoutZeroFraction(number string) string {
	if i := strings.LastIndexAny(number, ".,"); i > 0 && (number[i+1:] == "0" || number[i+1:] == "00") {
		return number[:i]
	}
	return number
}
