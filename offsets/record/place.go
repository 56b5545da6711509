package record

import "strings"

// Place is where a record lies in its topic.
type Place struct {
	Partition int32
	Offset    int64
}

// Place returns where the entry lies.
func (e *Entry) Place() Place { return Place{e.Partition, e.Offset} }

// Places are the rows of a page, in order.
type Places []Place

// String writes the places for a URL, each as a cursor of one partition.
func (places Places) String() string {
	parts := make([]string, len(places))
	for i, p := range places {
		parts[i] = Cursor{p.Partition: p.Offset}.String()
	}
	return strings.Join(parts, "-")
}

// ParsePlaces undoes String.
func ParsePlaces(text string) (places Places, err error) {
	for part := range strings.SplitSeq(text, "-") {
		cursor, err := ParseCursor(part)
		if err != nil {
			return nil, err
		}
		for partition, offset := range cursor {
			places = append(places, Place{partition, offset})
		}
	}
	return places, nil
}
