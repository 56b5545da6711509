package match

import (
	"bytes"
	"flag"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"tidemark/offsets/record"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A document is a string, a decimal, a bool, a []any or a []member. It is what a parser makes of JSON, however that is written.
type (
	decimal struct{ units, scale int64 } // units × 10^-scale
	member  struct {
		name  string
		value any
	}
)

func (d decimal) rat() *big.Rat {
	r, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", d.units, -d.scale))
	return r
}

var (
	words    = rapid.StringOfN(rapid.SampledFrom([]rune("aAnuüÜ😀/\"\\\n<")), 0, 3, -1)
	names    = rapid.SampledFrom([]string{"a", "b", "a.b", "$ü"})
	decimals = rapid.Custom(func(t *rapid.T) decimal {
		units := rapid.SampledFrom([]int64{0, 42, 420, -42, 405, 1<<53 + 1, 1 << 53, 1<<63 - 1, 1<<63 - 2})
		return decimal{units.Draw(t, "units"), rapid.Int64Range(0, 1).Draw(t, "scale")}
	})
)

func drawDocument(t *rapid.T, depth int) any {
	kind := rapid.IntRange(0, 4).Draw(t, "kind")
	switch {
	case depth == 0, depth < 3 && kind == 0:
		var members []member
		for _, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "names") {
			members = append(members, member{name, drawDocument(t, depth+1)})
		}
		return members
	case depth < 3 && kind == 1:
		return []any{drawDocument(t, depth+1), drawDocument(t, depth+1)}
	case kind == 2:
		return words.Draw(t, "string")
	case kind == 4:
		return true
	}
	return decimals.Draw(t, "number")
}

// write returns a document as JSON, with any escapes and spellings of numbers, and as the same text with no escapes.
func write(t *rapid.T, document any) (written, plain string) {
	add := func(w, p string) { written, plain = written+w, plain+p }
	same := func(text string) { add(text, text) }
	switch d := document.(type) {
	case string:
		same(`"`)
		for _, r := range d {
			add(rapid.SampledFrom(spellings(r)).Draw(t, "spelling"), string(r))
		}
		same(`"`)
	case decimal:
		shift := rapid.Int64Range(0, 2).Draw(t, "exponent")
		same(decimal{d.units, d.scale + shift}.rat().FloatString(int(d.scale + shift)))
		if shift > 0 {
			same(fmt.Sprint("E+", shift))
		}
	case []any:
		for i, item := range d {
			same([]string{"[", ", "}[min(i, 1)])
			add(write(t, item))
		}
		same("]")
	case []member:
		for i, m := range d {
			same([]string{"{", ",\n"}[min(i, 1)])
			add(write(t, m.name))
			same(": ")
			add(write(t, m.value))
		}
		same(" }")
	default:
		same("true")
	}
	return written, plain
}

func spellings(r rune) []string {
	var lower, upper string
	for _, unit := range utf16.Encode([]rune{r}) {
		lower, upper = lower+fmt.Sprintf(`\u%04x`, unit), upper+fmt.Sprintf(`\u%04X`, unit)
	}
	if short, has := map[rune][]string{'"': {`\"`}, '\\': {`\\`}, '\n': {`\n`}, '/': {`\/`, "/"}}[r]; has {
		return append(short, lower)
	}
	return []string{string(r), string(r), lower, upper}
}

func compile(t *rapid.T, p Pattern) *Matcher {
	m, err := p.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return &m
}

// expect checks a matcher's answer for some JSON as a key and as a value, and that it neither rules out its batch nor points out nothing.
func expect(t *rapid.T, m *Matcher, written string, want bool) {
	part := []byte(rapid.SampledFrom([]string{"", " ", "\uFEFF"}).Draw(t, "start") + written)
	if m.Match(part, nil, nil) != want || m.Match(nil, part, nil) != want || (len(m.InValue(part)) > 0) != want {
		t.Fatalf("in %s, want %t", part, want)
	}
	around := rapid.SliceOfN(rapid.SampledFrom([]byte("\\u\"\x00\xc3")), 0, 3)
	if batch := slices.Concat(around.Draw(t, "before"), part, around.Draw(t, "after")); want && !m.MayMatch(batch) {
		t.Fatalf("the batch %q was ruled out", batch)
	}
}

func TestTextSearchAgreesWithMatchingTheParsedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written, plain := write(t, []any{words.Draw(t, "word"), words.Draw(t, "word"), words.Draw(t, "word")})
		wanted := words.Filter(func(w string) bool { return w != "" }).Draw(t, "wanted")
		p := Pattern{Text: wanted, IgnoreCase: rapid.Bool().Draw(t, "any case")}
		source := regexp.QuoteMeta(wanted)
		if rapid.Bool().Draw(t, "regex") {
			source += rapid.SampledFrom([]string{"+", `\pL`, "|<<", ".?a"}).Draw(t, "more")
			p.Mode, p.Text = "regex", source
		}
		if p.IgnoreCase {
			source = "(?i)" + source
		}
		plainly := regexp.MustCompile(source)
		expect(t, compile(t, p), written, plainly.MatchString(written) || plainly.MatchString(plain))
	})
}

// fieldsOf lists every value of a document under each path that names it.
func fieldsOf(document any, path string, fields map[string][]any) {
	fields[path] = append(fields[path], document)
	switch d := document.(type) {
	case []member:
		for _, m := range d {
			fieldsOf(m.value, path+"."+m.name, fields)
		}
	case []any:
		for i, item := range d {
			fieldsOf(item, path+".#", fields)
			fieldsOf(item, fmt.Sprint(path, ".", i), fields)
			members, _ := item.([]member)
			for _, m := range members {
				fieldsOf(m.value, path+"."+m.name, fields)
			}
		}
	}
}

func comparesPlainly(field any, operator string, wanted any) bool {
	if operator == "!=" {
		return !comparesPlainly(field, "=", wanted)
	}
	items, isArray := field.([]any)
	if !isArray {
		items = []any{field}
	}
	return slices.ContainsFunc(items, func(item any) bool {
		number, isNumber := item.(decimal)
		if other, numeric := wanted.(decimal); numeric {
			return isNumber && strings.Contains(operator, []string{"<", "=", ">"}[number.rat().Cmp(other.rat())+1])
		}
		text, isText := item.(string)
		return isText && text == wanted
	})
}

func TestFieldSearchAgreesWithComparingTheParsedFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document, fields := drawDocument(t, 0), map[string][]any{}
		fieldsOf(document, "$", fields)
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{".a", ".b", ".#", ".1", ".$ü"}), 0, 2).Draw(t, "steps")
		path := "$." + names.Draw(t, "name") + strings.Join(steps, "")
		operator := rapid.SampledFrom([]string{"=", "=", "!=", "<", "<=", ">", ">=", ""}).Draw(t, "operator")
		var wanted any = decimals.Draw(t, "number")
		if strings.Trim(operator, "!") == "=" && rapid.Bool().Draw(t, "text") {
			wanted = words.Draw(t, "wanted")
		}
		typed := path
		if operator != "" {
			value, _ := write(t, wanted)
			typed += operator + value
		}
		written, _ := write(t, document)
		expect(t, compile(t, Pattern{Mode: "field", Text: typed}), written,
			slices.ContainsFunc(fields[path], func(field any) bool { return operator == "" || comparesPlainly(field, operator, wanted) }))
	})
}

// checkShortcuts compares a search of any bytes with one that looks for no literal first, and shows what it has found.
func checkShortcuts(t interface{ Fatalf(string, ...any) }, p Pattern, value []byte) {
	m, err := p.Compile()
	if err != nil || p.Text == "" {
		return
	}
	var want bool
	switch f := m.finder.(type) {
	case *text:
		want = (&text{test: func(b []byte) bool { return len(f.find(b)) > 0 }}).matches(value)
	case *field:
		want = record.StartsLikeJSON(value) && !f.walk(root(value), f.path, stop)
	}
	got := m.finder.matches(value)
	if got != want || got && !m.MayMatch(bytes.Join([][]byte{{'\\'}, value, {'n'}}, nil)) {
		t.Fatalf("%+v in %q: a shortcut has changed the answer", p, value)
	}
	spans := m.InValue(value)
	if len(spans) > 0 && (!got || spans[len(spans)-1].End > len(value)) {
		t.Fatalf("%+v in %q: points out %v", p, value, spans)
	}
	record.Show(value, 40, spans...).Indented()
	m.InHeader(record.Header{Key: []byte("a"), Value: value})
}

func TestShortcutsChangeNothingInBrokenOrNestedJSON(t *testing.T) {
	tokens := rapid.SampledFrom([]string{
		`{"a":`, `"{`, `"[`, `"`, `\`, `\\`, `\u005c`, `\u0075`, `u00fc`, `00fc`, `\u00`, `\u0066c`, `\ud83d`, `\ude00`,
		"n", "ü", "4", ".", "2", "e1", "\xc3", "\uFEFF", "[", "]", "}", ",",
	})
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]string{"", `{"a":`, `{"a":"`, `"{`}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(tokens, 0, 6).Draw(t, "tokens"), "")
		for _, wanted := range []string{"ü", "Ü", "😀", "\n", "42", "nü"} {
			p := Pattern{Text: wanted, IgnoreCase: rapid.Bool().Draw(t, "any case")}
			checkShortcuts(t, p, []byte(value))
			p.Mode, p.Text = "field", "a="+wanted
			checkShortcuts(t, p, []byte(value))
		}
	})
}

func TestAnchorsChangeNothingInLongData(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "A", "b", "B", "ab", "k", "\u212a", "s", "\u017f", "i", "\u0130", "ü", "Ü", "-", "\r", "@", "`", "\xc3", "\xe2\x84",
	})
	rapid.Check(t, func(t *rapid.T) {
		joined := func(least, most int) string {
			return strings.Join(rapid.SliceOfN(pieces, least, most).Draw(t, "pieces"), "")
		}
		filler := func() string { return strings.Repeat(joined(1, 2), rapid.IntRange(0, 70).Draw(t, "repeats")) }
		wanted, ignoreCase := strings.ToValidUTF8(joined(1, 6), "b"), rapid.Bool().Draw(t, "any case")
		spellings := []string{"", wanted, strings.ToUpper(wanted), strings.ReplaceAll(wanted, "k", "\u212a")}
		hidden := rapid.SampledFrom(spellings).Draw(t, "hidden")
		data, l := []byte(filler()+joined(0, 9)+hidden+filler()), newLiteral(wanted, ignoreCase)
		searched := data
		if ignoreCase {
			searched = appendFolded(nil, data)
		}
		if want := bytes.Contains(searched, l.text); l.isIn(data) != want {
			t.Fatalf("%q in %q: want %t", wanted, data, want)
		}
	})
}
