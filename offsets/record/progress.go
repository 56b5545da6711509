package record

// Progress is how far a search has come. Starting again at its cursor misses and repeats no match.
type Progress struct {
	Scanned, Total int64 // offsets
	Matches        int
	Undecoded      int   // records that were searched raw, because they could not be decoded
	Deleted        int64 // offsets that retention took before they were searched
	Cursor         Cursor
	Ended          bool // at the range's end, or at the limit
}

// Done reports whether the whole range has been searched.
func (p *Progress) Done() bool { return p.Scanned == p.Total }
