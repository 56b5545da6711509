// Package files reads and writes offset files: the tables of kafka-consumer-groups.sh and its peers,
// Tidemark's JSON snapshots, Spark's and Connect's JSON, and CSV for spreadsheets.
package files

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// The largest files that are read, in bytes. A JSON snapshot spends some 200 on a row, so one with MaxRows needs more than the others.
const (
	MaxSize         = 256 << 20
	MaxSnapshotSize = 1 << 30
)

// ErrTooLarge refuses a file above its SizeLimit.
var ErrTooLarge = usererr.InField("file", usererr.Invalid.Errorf(
	"The file is larger than %d MiB. Only a JSON snapshot may be, up to %d GiB.", MaxSize>>20, MaxSnapshotSize>>30))

// SizeLimit returns how large a file may be that starts with some text.
func SizeLimit(start string) int64 {
	if namesOurFormat.MatchString(start) {
		return MaxSnapshotSize
	}
	return MaxSize
}

// File is the content of an offset file. Only a JSON snapshot has a name, ids and metadata.
type File struct {
	Name string
	Note string // also tells what was left out of the file, or made of it
	snapshot.Set
	Ambiguity error // why the file is probably not what it was read as, unless there is a topic with the first row's name
}

// Read reads any offset file, whole or not at all. Rows that name no group belong to the given one.
// It holds the rows in memory, and little of the text.
func Read(r io.Reader, group string) (*File, error) {
	limited := &io.LimitedReader{R: r, N: MaxSnapshotSize + 1}
	in := &window{rest: transform.NewReader(limited, unicode.BOMOverride(transform.Nop))}
	in.fill()
	limited.N -= MaxSnapshotSize - SizeLimit(in.text)
	var file File
	var rows rowSet
	err := readAny(in, group, &file, &rows)
	_, restErr := io.Copy(io.Discard, limited) // a file that is too large is told that, whatever else is wrong with it
	if readErr := cmp.Or(in.err, restErr); readErr != nil {
		return nil, fmt.Errorf("reading the file: %w", readErr)
	}
	if limited.N == 0 {
		return nil, ErrTooLarge
	}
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
	row := offsets.GroupPartition{Group: group, Topic: strings.TrimSpace(topic), ID: int32(id)}
	return snapshot.Saved{GroupPartition: row, Commit: offsets.At(at)}, err
}

// withoutZeroFraction undoes a number format with one or two decimals. Three would look like thousands.
func withoutZeroFraction(number string) string {
	if i := strings.LastIndexAny(number, ".,"); i > 0 && (number[i+1:] == "0" || number[i+1:] == "00") {
		return number[:i]
	}
	return number
}
