package logs

import (
	"regexp"
	"testing"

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
		if match, err := p.Compile(); err != nil || match(key, value, headers) != want {
			t.Errorf("%+v: want %t (%v)", p, want, err)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`ab(c|d)+é`, []byte("xabdcé"))
	f.Add(`a.#.b=1`, []byte(`{"a":[{"b":1}]}`))
	f.Fuzz(func(t *testing.T, text string, value []byte) {
		if match, err := (Pattern{Text: text, Mode: "field"}).Compile(); err == nil {
			match(nil, value, nil)
		}
		match, err := Pattern{Text: text, Mode: "regex", In: "value"}.Compile()
		if err == nil && match(nil, value, nil) != regexp.MustCompile(text).Match(value) {
			t.Fatal("the shortcut changed the answer")
		}
	})
}
