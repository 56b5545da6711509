package match

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"tidemark/internal/usererr"
	"tidemark/offsets/record"
)

func TestPatterns(t *testing.T) {
	key, headers := []byte("Key-1"), []record.Header{{Key: []byte("trace.id"), Value: []byte("abc")}}
	value := []byte(`{"customer":{"id":9007199254740993,"name":"Zo\u00eb"},"items":[{"sku":"A1"},{"sku":"B2"}],"tags":["x"],"a*":null}`)
	for p, want := range map[Pattern]bool{
		{Text: "Key-1"}: true, {Text: "key-1"}: false, {Text: "key-1", IgnoreCase: true}: true,
		{Text: "Key", In: "value"}: false, {Text: "abc", In: "headers"}: true,
		{Mode: "regex", Text: `"sku":"[B-C]\d"`}:     true,
		{Mode: "regex", Text: `^Key-\d$`, In: "key"}: true, {Mode: "regex", Text: "nope|ZO", IgnoreCase: true}: true,
		{Mode: "field", Text: "customer.id=9007199254740993"}: true, {Mode: "field", Text: "customer.id=9007199254740992"}: false,
		{Mode: "field", Text: `$.customer.name == "Zoë"`}: true,
		{Mode: "field", Text: "items[*].sku=B2"}:          true, {Mode: "field", Text: "items[0].sku=B2"}: false,
		{Mode: "field", Text: "tags=x"}: true, {Mode: "field", Text: "tags.#=x"}: true,
		{Mode: "field", Text: "items.#.price"}: false, {Mode: "field", Text: "items"}: true,
		{Mode: "field", Text: "a*=null"}: true, {Mode: "field", Text: "cust*"}: false,
		{Mode: "field", Text: "@this"}: false, {Mode: "field", Text: "trace.id=abc"}: true,
	} {
		if match, err := p.Compile(); err != nil || match.Match(key, value, headers) != want {
			t.Errorf("%+v: want %t (%v)", p, want, err)
		}
	}
}

// found returns what a pattern points out in a value, with | between the places, or "-" if it does not match.
func found(t *testing.T, p Pattern, value string) string {
	t.Helper()
	m, err := p.Compile()
	if err != nil {
		t.Fatalf("%+v: %v", p, err)
	}
	var places []string
	for _, s := range m.InValue([]byte(value)) {
		places = append(places, value[s.Start:s.End])
	}
	if !m.Match(nil, []byte(value), nil) {
		places = append(places, "-")
	}
	return strings.Join(places, "|")
}

func TestTextIsFoundWhateverItsEscapes(t *testing.T) {
	for _, c := range [][3]string{
		{"Müller", `{"name":"M\u00fcller"}`, `M\u00fcller`},
		{"Müller", `["\u004D\u00FCller","Müller"]`, `\u004D\u00FCller|Müller`},
		{"Müller", `INFO got {"M\u00fcller":1}`, `M\u00fcller`},
		{"Müller", `{"payload":"{\"name\":\"M\\u00fcller\"}"}`, `M\\u00fcller`},
		{"Müller", `{"name":"M\\u00fcller"}`, "-"},
		{`M\u00fc`, `{"name":"M\u00fcller"}`, `M\u00fc`},
		{"https://a.example/b", `{"url":"https:\/\/a.example\/b"}`, `https:\/\/a.example\/b`},
		{"<b> & 'c'", `"\u003cb\u003e \u0026 \u0027c\u0027"`, `\u003cb\u003e \u0026 \u0027c\u0027`},
		{"ok 😀", `"\ud83d ok \ud83d\ude00"`, `ok \ud83d\ude00`},
		{`say "hi"`, `{"a":"say \"hi\""}`, `say \"hi\"`},
		{`C:\temp`, `{"path":"C:\\temp"}`, `C:\\temp`},
		{"\t", `C:\temp`, "-"},
		{"Müller", "\uFEFF" + `{"name":"M\u00fcller"}`, `M\u00fcller`},
	} {
		wanted, value, want := c[0], c[1], c[2]
		for _, p := range []Pattern{
			{Text: wanted}, {Text: strings.ToUpper(wanted), IgnoreCase: true}, {Mode: "regex", Text: regexp.QuoteMeta(wanted) + "x?"},
			{Mode: "regex", Text: regexp.QuoteMeta(strings.ToUpper(wanted)), IgnoreCase: true},
		} {
			if got := found(t, p, value); got != want {
				t.Errorf("%+v in %s: got %s, want %s", p, value, got, want)
			}
			m, _ := p.Compile()
			b := []byte(value)
			for _, got := range []bool{
				m.Match(b, nil, nil), m.Match(nil, nil, []record.Header{{Value: b}}), m.Match(nil, nil, []record.Header{{Key: b}}),
			} {
				if got != (want != "-") {
					t.Errorf("%+v in a key or header %s: got %t", p, value, got)
				}
			}
		}
	}
}

func TestTextInOddPlaces(t *testing.T) {
	long := strings.Repeat("é", 190) + "NeedLe" + strings.Repeat("x", 1000)
	for _, c := range []struct {
		Pattern
		value, want string
	}{
		{Pattern{Text: "istanbul", IgnoreCase: true}, "to İstanbul", "İstanbul"},
		{Pattern{Text: "ΟΔΟΣ", IgnoreCase: true}, "οδος", "οδος"},
		{Pattern{Text: "needle", IgnoreCase: true}, long, "NeedLe"},
		{Pattern{Text: "M\xfcller"}, "Herr M\xfcller", "M\xfcller"},
		{Pattern{Mode: "regex", Text: `^\{"a"`}, "\uFEFF{\"a\":1}", `{"a"`},
		{Pattern{Mode: "regex", Text: `^\x{FEFF}`}, "\uFEFF{}", "\uFEFF"},
	} {
		if got := found(t, c.Pattern, c.value); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.Pattern, got, c.want)
		}
	}
}

// An expression's literal is looked for with fold, so that must join whatever (?i) does.
func TestFoldJoinsEveryCaseOfALetter(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if other := unicode.SimpleFold(r); fold(r) != fold(other) {
			t.Errorf("%U and %U differ", r, other)
		}
	}
}

func TestFields(t *testing.T) {
	const value = `{"$type":"Order","user.id":7,"n":10.0,"a":{"b.c":{"d":-1.5e2}},"big":9223372036854775807,"long":"9007199254740993",
		"v":"1.10","tags":["x","y"],"items":[{"q":1},{"q":3}],"k=v":"a and b=c","first name":"", "\u00e9":true,"o":{ "p" : [1] }}`
	for typed, want := range map[string]string{
		"$type=Order": `"Order"`, "$.$type=Order": `"Order"`, "type=Order": "-", "user.id=7": "7", `["user.id"]=7`: "7", "user=7": "-",
		"a.b.c.d=-150": "-1.5e2", `.a."b.c".d<0`: "-1.5e2", "é=true": "true", "first name=": `""`, `'first name'`: `""`,
		"n=10": "10.0", "n = 1e1": "10.0", "n>5": "10.0", "n!=3": "10.0", "n>=10": "10.0", "n<=10": "10.0", `n="10.0"`: "10.0",
		"n>10": "-", "n<10": "-", "n!=10": "-", `n="10"`: "-", "n=100": "-", "missing!=3": "-", "$type>5": "-", "n>1e999999999": "-",
		"big=9223372036854775807": "9223372036854775807", "big>9223372036854775806": "9223372036854775807", "big=9223372036854775806": "-",
		"long=9007199254740993": `"9007199254740993"`, "long>9007199254740992": `"9007199254740993"`, "long<9007199254740993": "-",
		"v=1.10": `"1.10"`, "v=1.1": "-", "tags=y": `["x","y"]`, "tags!=y": "-", "tags.#!=y": `"x"`, "tags[1]": `"y"`, "tags[2]": "-",
		"items.#.q>0": "1|3", "items.q=3": "3", "items[].q<2": "1", `"k=v"='a and b=c'`: `"a and b=c"`, `o={"p":[1]}`: `{ "p" : [1] }`,
	} {
		for _, before := range []string{"", "\uFEFF", "\uFEFF\r\n "} {
			if got := found(t, Pattern{Mode: "field", Text: typed}, before+value); got != want {
				t.Errorf("%s after %q: got %s, want %s", typed, before, got, want)
			}
		}
	}
	anyCase := Pattern{Mode: "field", Text: "NAME=müller", IgnoreCase: true}
	if got := found(t, anyCase, `{"Name":"M\u00dcLLER","cut":[1,`); got != `"M\u00dcLLER"` {
		t.Errorf("in any case, in JSON that was cut short: got %s", got)
	}
}

func TestFieldsInHeaders(t *testing.T) {
	var headers []record.Header
	values := map[string]string{"retry.count": "3", "who": `"M\u00fcller"`, "ctx": `{"user":7}`, "empty": "", "$kind": "a b"}
	for name, value := range values {
		headers = append(headers, record.Header{Key: []byte(name), Value: []byte(value)})
	}
	for typed, want := range map[string]bool{
		"retry.count>2": true, "retry.count=3.0": true, "retry.count!=3": false, "retry": false, "who=Müller": true, "ctx.user=7": true,
		"ctx.user=8": false, "empty": true, "empty=": true, "empty!=": false, "$kind=a b": true, "$kind.x": false,
	} {
		if m, err := (Pattern{Mode: "field", Text: typed}).Compile(); err != nil || m.Match(nil, nil, headers) != want {
			t.Errorf("%s: want %t (%v)", typed, want, err)
		}
	}
}

func TestAFieldQueryThatIsNotUnderstoodIsRefused(t *testing.T) {
	for cause, queries := range map[string][]string{
		"name or an index is missing": {"=5", "a..b=1", "$..id", "items[?(@.q>1)]", "items[0", "items[-1]", `"a=1`, "(a=1)", "!a"},
		"missing at the end":          {"a.", " "},
		"is not understood":           {"n~5", "n!5", `"id":42`, "a|b", "a]=1", "len(a)>1"},
		"compares numbers":            {"n>", "n>five", "n<>3x", "at>=2024-01-01", "n>1,5"},
		"is the value":                {"n=>5", "n=<5", "n===5", "name=~^A", "n<>3"},
		"one condition":               {"a=1 AND b=2", "a=x or b>2", "a=1&&b=2", "a=1 b=2", "a=1,b=2", `a="x" and b="y"`},
		"has no comparison":           {"n is 5", "customer.id: 42"},
		"do not enclose":              {`a="x`, `a="x"y`},
		"not a JSON string":           {`a="C:\dir"`},
		"stands for no name":          {"*.id=1"},
	} {
		for _, typed := range queries {
			_, err := Pattern{Mode: "field", Text: typed}.Compile()
			if !usererr.Invalid.Is(err) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got %v, want %q", typed, err, cause)
			}
		}
	}
}

func TestOnlyAComparisonLooksLikeAField(t *testing.T) {
	for typed, want := range map[string]bool{
		"customer.id=42": true, "n>5": true, "A-1204": false, "a@b.example": false, "dGVzdA==": false,
	} {
		if (Pattern{Text: typed}).LooksLikeField() != want || (Pattern{Text: typed, Mode: "field"}).LooksLikeField() {
			t.Errorf("%s: want %t", typed, want)
		}
	}
}

func TestWhatCannotBeSearchedIsTold(t *testing.T) {
	const protobuf, framed = "\x0a\x14a rather long string\x10\x2a", "\x00\x00\x00\x00\x07" + `{"a":"a rather long string"}`
	for _, c := range []struct {
		Pattern
		key, value, problem, want string
	}{
		{Pattern{Text: "a"}, "k", "8=FIX.4.2\x019=65\x01", "", ""},
		{Pattern{Text: "a"}, "", framed, "", "its value is binary"},
		{Pattern{Text: "a"}, "\x00\x00\x00\x2a", "{}", "", "its key is binary"},
		{Pattern{Text: "a", In: "value"}, "\x00\x00\x00\x2a", "{}", "", ""},
		{Pattern{Text: "a"}, "", protobuf, "", ""},
		{Pattern{Text: "a=1", Mode: "field"}, "", protobuf, "", "its value is binary"},
		{Pattern{}, "", framed, "no schema", "no schema"},
		{Pattern{Text: "a", In: "headers"}, "", framed, "no schema", ""},
	} {
		m, _ := c.Compile()
		r := &record.Record{Key: []byte(c.key), Value: []byte(c.value)}
		got := m.Unsearched(r, &record.Decoded{}, &record.Decoded{Problem: c.problem})
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// FuzzQuery checks that a field query is refused with a message, or else means the same when each of its parts is quoted.
func FuzzQuery(f *testing.F) {
	for _, typed := range []string{"a.#.b=1", `$["a.b"][0] != 'x'`, "n>=-1.5e3", `"\u00e9"`, "a=1 and b=2"} {
		f.Add(typed)
	}
	quote := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		q, err := parseQuery(typed)
		if err != nil {
			if !usererr.Invalid.Is(err) {
				t.Fatal(err)
			}
			return
		}
		var spelled strings.Builder
		for _, step := range q.path {
			spelled.WriteString("[" + quote(step) + "]")
		}
		if q.operator != "" {
			spelled.WriteString(q.operator + quote(q.value))
		}
		again, err := parseQuery(spelled.String())
		if err != nil || !slices.Equal(again.path, q.path) || again.operator != q.operator || again.value != q.value {
			t.Fatalf("%+v came back as %+v (%v)", q, again, err)
		}
	})
}

func FuzzPattern(f *testing.F) {
	f.Add(`ab(c|d)+é`, []byte(`"xabdc\u00e9`), false)
	f.Add(`a.#.b=1`, []byte(`{"a":[{"b":1}]}`), true)
	f.Fuzz(func(t *testing.T, typed string, value []byte, ignoreCase bool) {
		for _, mode := range []string{"text", "regex", "field"} {
			checkShortcuts(t, Pattern{Text: typed, Mode: mode, IgnoreCase: ignoreCase}, value)
		}
	})
}
