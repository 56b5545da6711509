package record

// Decoded is what decoding made of a key or value. It is zero for one that needs none.
type Decoded struct {
	Format  string // like "avro", or "gzip+avro" for one within another
	JSON    []byte // or any bytes, if they were only unpacked
	Problem string // why it could not be decoded
}

// Or returns the decoded bytes, or else the raw ones.
func (d *Decoded) Or(raw []byte) []byte {
	if d.JSON != nil {
		return d.JSON
	}
	return raw
}

// Entry is a record with its partition, and with its key and value decoded.
type Entry struct {
	Record
	Partition                int32
	DecodedKey, DecodedValue Decoded
}

// Show shows up to limit bytes of the decoded form or, if there is none, of the raw one. The matches lie in that form.
func (d *Decoded) Show(raw []byte, limit int, matches ...Span) Display {
	shown := Show(d.Or(raw), limit, matches...)
	shown.Size, shown.Format, shown.Problem, shown.BrokenJSON = len(raw), d.Format, d.Problem, IsBrokenJSON(d.Or(raw))
	return shown
}

// ShowPart is Decoded.Show for the record's key or value, which is not null if it was left out.
func (r *Record) ShowPart(d *Decoded, raw []byte, limit int, matches ...Span) Display {
	if r.Bare {
		return Display{Form: TooLarge}
	}
	return d.Show(raw, limit, matches...)
}
