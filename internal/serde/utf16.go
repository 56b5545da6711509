package serde

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"tidemark/offsets/record"
)

const utf16Format = "utf-16"

// mayBeUTF16 looks for a byte order mark and then a character of ASCII, in more bytes than a long has.
// The mark alone would also be found in one of 32,768 random keys.
func mayBeUTF16(data []byte) bool {
	return len(data) > 8 && len(data)%2 == 0 &&
		(data[0] == 0xff && data[1] == 0xfe && data[2] < utf8.RuneSelf && data[3] == 0 ||
			data[0] == 0xfe && data[1] == 0xff && data[2] == 0 && data[3] < utf8.RuneSelf)
}

// decodeUTF16 leaves alone what turns out not to be text.
func decodeUTF16(data []byte) record.Decoded {
	text, err := unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsAny(text, "\x00\uFFFD") {
		return record.Decoded{}
	}
	return record.Decoded{Format: utf16Format, JSON: text}
}
