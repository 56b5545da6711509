package record

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzShow(f *testing.F) {
	f.Add([]byte("héllo wörld"), uint8(2))
	f.Add([]byte{0, 0xff, 0x80, 0x80, 0x80, 0x80}, uint8(4))
	f.Fuzz(func(t *testing.T, raw []byte, limit uint8) {
		shown := Show(raw, int(limit))
		if !utf8.ValidString(shown.Text) || len(shown.Text) > int(limit) || strings.ContainsRune(shown.Text, 0) {
			t.Fatalf("%q is shown as %+v", raw, shown)
		}
		if shown.Form == Text && (!strings.HasPrefix(string(raw), shown.Text) || shown.Cut != (len(shown.Text) < len(raw))) {
			t.Fatalf("%q is shown as %+v", raw, shown)
		}
	})
}

func TestIndentingKeepsDigitsAndRefusesDepth(t *testing.T) {
	if got := Show([]byte(`{"n":1.10e+2}`), 100).Indented().Text; got != "{\n  \"n\": 1.10e+2\n}" {
		t.Error(got)
	}
	deep := strings.Repeat(`["]",`, 5000) + "1" + strings.Repeat("]", 5000)
	if Show([]byte(deep), 1<<20).Indented().Text != deep {
		t.Error("deep JSON was indented")
	}
}
