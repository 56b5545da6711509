package record

import (
	"bytes"
	"encoding/json"
)

// Decoded is what decoding made of a key or value. It is zero for one that needs none.
type Decoded struct {
	Format  string // "avro", "protobuf", "json-schema" or "consumer-offsets"
	JSON    []byte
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

// Show shows up to limit bytes of the decoded form or, if there is none, of the raw one.
func (d *Decoded) Show(raw []byte, limit int) Display {
	shown := Show(d.Or(raw), limit)
	shown.Size, shown.Format, shown.Problem = len(raw), d.Format, d.Problem
	shown.BrokenJSON = shown.Form == Text && bytes.HasPrefix(raw, []byte("{")) && !json.Valid(raw)
	return shown
}
