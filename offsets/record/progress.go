package record

import "tidemark/internal/human"

// Progress is how far a search has come. Starting again at its cursor misses and repeats no match.
type Progress struct {
	Scanned, Total int64 // offsets
	Matches        int
	Undecoded      int    // records that were searched raw, because they could not be decoded
	UndecodedCause string // of one of those
	Deleted        int64  // offsets that retention took before they were searched
	Throttled      bool   // a quota in Kafka has slowed it
	Cursor         Cursor
	Ended          bool // at the range's end, or at the limit
	TryField       bool // it has ended with no match, and what was looked for reads as a field's comparison
}

// Done reports whether the whole range has been searched.
func (p *Progress) Done() bool { return p.Scanned == p.Total }

// ThrottledNote tells the user why a reading of records is slow.
const ThrottledNote = "Kafka has throttled this reading, since Tidemark is over its quota."

// UndecodedNote tells the user how many records were searched raw, and why.
func UndecodedNote(count int, cause string) string {
	if count == 1 {
		return "1 record could not be decoded, and was searched raw: " + cause + "."
	}
	return human.Count(count, "record") + " could not be decoded, and were searched raw. For one of them: " + cause + "."
}
