package history

import "slices"

// A frame's metadata follows its numbers: a list of the points on which it differs from the base's. Each has a flag for whether it is
// that of the point before. If not, it has how much of the start and of the end of the old text stay, and the text between.

// partitionMetadata is the metadata of a frame, with the partitions that it is on.
type partitionMetadata struct {
	ids   column // as colID
	texts []string
}

func (f *frame) partitionMetadata() partitionMetadata {
	if f.metadata == nil {
		return partitionMetadata{}
	}
	return partitionMetadata{slices.Clone(f.columns[colID]), f.metadata}
}

// onPointsOf returns the metadata for each point of a later frame, or nil if there is none.
func (m partitionMetadata) onPointsOf(f *frame) []string {
	if m.texts == nil || len(m.texts) == f.points && slices.Equal(m.ids, f.columns[colID]) {
		return m.texts
	}
	byID := make(map[int32]string, len(m.texts))
	for i, text := range m.texts {
		byID[int32(m.ids.cell(i)+int64(i))] = text
	}
	texts := make([]string, f.points)
	for i := range texts {
		texts[i] = byID[f.id(i)]
	}
	return texts
}

func textAt(texts []string, i int) string {
	if texts == nil || i < 0 {
		return ""
	}
	return texts[i]
}

// edit is a change to one point's metadata.
type edit struct {
	point      int
	repeats    bool // it becomes that of the point before
	head, tail int  // of the old text, which stay
	between    string
}

// editsBetween lists what turns the metadata of some points into other. It makes the new share the texts that stay,
// so that no copy of them is held for each read that found them.
func editsBetween(was, is []string, points int) (edits []edit, shared []string) {
	if was == nil && is == nil {
		return nil, nil
	}
	shared = make([]string, points)
	for i := range shared {
		old, text := textAt(was, i), textAt(is, i)
		switch text {
		case old:
			shared[i] = old
		case textAt(shared, i-1):
			shared[i], edits = textAt(shared, i-1), append(edits, edit{point: i, repeats: true})
		default:
			shared[i], edits = text, append(edits, editOf(i, old, text))
		}
	}
	if is == nil {
		return edits, nil
	}
	return edits, shared
}

func editOf(point int, old, text string) edit {
	head, tail, shorter := 0, 0, min(len(old), len(text))
	for head < shorter && old[head] == text[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == text[len(text)-1-tail] {
		tail++
	}
	return edit{point: point, head: head, tail: tail, between: text[head : len(text)-tail]}
}

func writeEdits(w *bitWriter, edits []edit) {
	points := make([]int, len(edits))
	for i, e := range edits {
		points[i] = e.point
	}
	w.places(points)
	for _, e := range edits {
		if !w.flag(e.repeats) {
			w.count(e.head)
			w.count(e.tail)
			w.text(e.between)
		}
	}
}

// readEdits returns the metadata of some points after their edits.
func readEdits(r *bitReader, was []string, points int) []string {
	edited := r.places(nil, points)
	if len(edited) == 0 {
		return was
	}
	texts := make([]string, points)
	copy(texts, was)
	for _, i := range edited {
		if r.flag() {
			texts[i] = textAt(texts, i-1)
			continue
		}
		old := texts[i]
		head := r.count(len(old))
		tail := r.count(len(old) - head)
		texts[i] = old[:head] + string(r.text()) + old[len(old)-tail:]
	}
	return texts
}
