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
		if !utf8.ValidString(shown.Text) || OddBytes([]byte(shown.Text)) > 0 || len(shown.Text) > 4*int(limit) {
			t.Fatalf("%q is shown as %+v", raw, shown)
		}
		head := Head(raw, int(limit))
		if shown.Form == Text && (shown.Text != Spell(head) || shown.Cut != (len(head) < len(raw))) {
			t.Fatalf("%q is shown as %+v", raw, shown)
		}
	})
}

// marks prints a display with its matches in «», and its odd bytes in ‹›.
func marks(s Display) string {
	var text strings.Builder
	for _, piece := range s.Pieces() {
		if piece.Odd {
			piece.Text = "‹" + piece.Text + "›"
		}
		if piece.Match {
			piece.Text = "«" + piece.Text + "»"
		}
		text.WriteString(piece.Text)
	}
	return text.String()
}

func TestAFewOddBytesAreMarkedInText(t *testing.T) {
	for raw, want := range map[string]string{
		"M\xfcller":                    `M‹\xfc›ller`,
		"\x1b[31mERROR\x1b[0m":         `‹\x1b›[31mERROR‹\x1b›[0m`,
		"8=FIX.4.2\x019=5\x0135=A\x01": `8=FIX.4.2‹\x01›9=5‹\x01›35=A‹\x01›`,
		"\uFEFF{}":                     `‹\ufeff›{}`,
		"a C1 code \u009b\n":           "a C1 code ‹\\u009b›\n",
		"\x00\x00\x00\x2a":             "00 00 00 2a",
	} {
		if got := marks(Show([]byte(raw), 100)); got != want {
			t.Errorf("%q: got %s, want %s", raw, got, want)
		}
	}
}

func TestTheFirstMatchIsShownHoweverDeep(t *testing.T) {
	shown := Show([]byte(strings.Repeat("é", 5000)+"needle"+strings.Repeat("x", 5000)), 20, Span{10000, 10006}, Span{14000, 14001})
	if got := marks(shown); got != "ééé«needle»xxxxxxxx" || !shown.CutBefore || !shown.Cut {
		t.Errorf("got %s, in %+v", got, shown)
	}
	if got := marks(Show(append(make([]byte, 100), 'A', 0), 12, Span{100, 101})); got != "00 «41» 00" {
		t.Errorf("in hex: got %s", got)
	}
	if got := marks(Show([]byte(`{"a":[ 1,"b c"]}`), 100, Span{1, 8}, Span{11, 13}).Indented()); got !=
		"{\n  «\"a\": [\n    1»,\n    \"b« c»\"\n  ]\n}" {
		t.Errorf("indented: got %s", got)
	}
}

func TestBrokenJSONIsFlagged(t *testing.T) {
	for want, values := range map[bool][]string{
		true: {
			`{"n":`, ` {"n":`, "\n[1,2", `[{"a":1},]`, `[1 2]`, `[1]]`, "[", "\uFEFF{'a':1}", `{}{}`, `{"n":NaN}`,
			"{\"a\":\"M\xfcller\"}",
		},
		false: {` {"n":1} `, "[]", "\uFEFF[1]", "[INFO] started", "[2027-01-04 12:00:00][main] ok", "plain", "", "{\x00\x00\x00"},
	} {
		for _, value := range values {
			if new(Decoded).Show([]byte(value), 3).BrokenJSON != want {
				t.Errorf("%q: want %t", value, want)
			}
		}
	}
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

func TestEachOddByteIsCountedWhereverItLies(t *testing.T) {
	for b := range 256 {
		for at := range 17 {
			text := []byte("~ seventeen bytes")
			text[at] = byte(b)
			if got, want := OddBytes(text), OddBytes([]byte{byte(b)}); got != want {
				t.Fatalf("%q has %d odd bytes, not %d", text, want, got)
			}
		}
	}
}
