package record

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/usererr"
)

// Cursor is a place in a topic: an offset on each of some partitions.
type Cursor map[int32]int64

// String writes the cursor short enough for a URL: offsets in base 36 with dots between, each with its
// partition and an underscore in front unless that follows the one before.
func (c Cursor) String() string {
	var parts []string
	expected := int32(0)
	for _, id := range slices.Sorted(maps.Keys(c)) {
		part := strconv.FormatInt(c[id], 36)
		if id != expected {
			part = strconv.Itoa(int(id)) + "_" + part
		}
		parts, expected = append(parts, part), id+1
	}
	return strings.Join(parts, ".")
}

// ParseCursor undoes String. Empty text gives nil.
func ParseCursor(text string) (Cursor, error) {
	if text == "" {
		return nil, nil
	}
	cursor, id := Cursor{}, uint64(0)
	for part := range strings.SplitSeq(text, ".") {
		var err error
		if number, rest, found := strings.Cut(part, "_"); found {
			id, err = strconv.ParseUint(number, 10, 30)
			part = rest
		}
		offset, offsetErr := strconv.ParseUint(part, 36, 63)
		if err != nil || offsetErr != nil || id >= 1<<30 {
			return nil, usererr.InField("cursor", usererr.Invalid.Errorf("%.40q is not a cursor that Tidemark gave.", text))
		}
		cursor[int32(id)] = int64(offset)
		id++
	}
	return cursor, nil
}
