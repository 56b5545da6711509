package jsonline

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"a":"b,}","n":-1.5e3,"":null,"t":true}`, `{"a" :1}`, `{"a": 1}`, `{"a":1 }`,
		`{"a":{"b":1}}`, `{"a":[]}`, `{"a":"\""}`, `[]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ToValidUTF8(text, ""); !json.Valid([]byte(text)) {
			return
		}
		got, want, raw := map[string]string{}, map[string]string{}, map[string]json.RawMessage{}
		if !Members(text, func(key, value string) bool { got[key] = value; return true }) {
			return
		}
		err := json.Unmarshal([]byte(text), &raw)
		for key, value := range raw {
			want[key] = strings.Trim(string(value), `"`)
		}
		if err != nil || !maps.Equal(got, want) {
			t.Fatal(got, want, err)
		}
	})
}
