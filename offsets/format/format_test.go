package format

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"auto": "auto", "+:": "auto", "gzip+auto": "gzip", " Time-Window + LONG ": "time-window+long", "+uuid:": "uuid",
		"protobuf": "protobuf", "gzip+protobuf: .shop.Order": "gzip+protobuf:shop.Order",
		"lnog": `"lnog" is not a format.`, "long+gzip": `"long+gzip" is not a format.`, "gzip+gzip": `"gzip+gzip" is not a format.`,
		"long:Order": "Only Protobuf takes", "protobuf:shop/order.proto": `"shop/order.proto" is not the name of a Protobuf message`,
	} {
		f, err := Parse(text)
		if err == nil && f.String() != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %s, %v", text, f, err)
		}
	}
}

// Formats are stored as their text.
func FuzzAFormatIsReadBackAsItWasWritten(f *testing.F) {
	for _, w := range Wrappers() {
		for _, e := range Encodings() {
			f.Add(string(w) + "+" + string(e))
		}
	}
	f.Add("protobuf:..a")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := Parse(text); err == nil {
			if again, err := Parse(parsed.String()); err != nil || again != parsed {
				t.Fatalf("%q is read as %s, and that as %s: %v", text, parsed, again, err)
			}
		}
	})
}
