package serde

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"tidemark/offsets/record"
)

// registry serves some schemas, to the right user.
func registry(t testing.TB) (*Decoder, *atomic.Int64) {
	ref := func(name, subject string) string {
		return fmt.Sprintf(`[{"name":%q,"subject":%q,"version":1}]`, name, subject)
	}
	schemas := map[string][3]string{
		"/schemas/ids/1": {
			"",
			`{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"note","type":["null","string"]},` +
				`{"name":"to","type":"a.Place"}]}`,
			ref("a.Place", "a/place"),
		},
		"/subjects/a%2Fplace/versions/1": {"AVRO", `{"type":"record","name":"a.Place","fields":[{"name":"city","type":"string"}]}`, "[]"},
		"/schemas/ids/2": {
			"PROTOBUF",
			`syntax="proto3"; import "m.proto"; message A { int32 n = 1; } message B { message C { int64 big_id = 1; Money cost = 2; } }`,
			ref("m.proto", "money"),
		},
		"/subjects/money/versions/1": {"PROTOBUF", `syntax="proto3"; message Money { string currency = 1; }`, "[]"},
		"/schemas/ids/3":             {"JSON", `{}`, "[]"},
		"/schemas/ids/4":             {"", `{"type":"record","name":"List","fields":[{"name":"next","type":["null","List"]}]}`, "[]"},
		"/schemas/ids/5":             {"", `{"type":"array","items":"null"}`, "[]"},
		"/schemas/ids/6":             {"", `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, "[]"},
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		s, found := schemas[r.URL.EscapedPath()]
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
		} else {
			text, _ := json.Marshal(s[1])
			_, _ = fmt.Fprintf(w, `{"schemaType":%q,"schema":%s,"references":%s}`, s[0], text, s[2])
		}
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	address.User = url.UserPassword("user", "secret")
	return &Decoder{NewRegistry(address, nil)}, &requests
}

const frame = "\x00\x00\x00\x00"

func TestDecode(t *testing.T) {
	decoder, _ := registry(t)
	for raw, want := range map[string]string{
		"plain text": " ",
		frame + "\x01\x82\x80\x80\x80\x80\x80\x80\x20\x02\x04hi\x08Oslo": `avro {"id":9007199254740993,"note":"hi","to":{"city":"Oslo"}}`,
		frame + "\x02\x00\x08\x05":                                       `protobuf {"n":5}`,
		frame + "\x02\x04\x02\x00\x08\x07\x12\x05\x0a\x03EUR":            `protobuf {"big_id":"7","cost":{"currency":"EUR"}}`,
		frame + "\x03" + `{"n": 1.10, "big": 12345678901234567890123}`:   `json-schema {"n":1.10,"big":12345678901234567890123}`,
		frame + "\x06\x04\x30\x39":                                       `avro 123.45`,
	} {
		if _, got := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(raw)}); got.Format+" "+string(got.JSON) != want {
			t.Errorf("%q: got %s %s (%s), want %s", raw, got.Format, got.JSON, got.Problem, want)
		}
	}
	for raw, want := range map[string]string{
		frame + "\x01\x02":     "does not fit avro schema 1",
		frame + "\x02\x02\x12": "a message that the schema lacks",
		frame + "\x03{":        "does not fit json-schema",
		frame + "\x09":         "schema 9: the schema registry does not have it",
		frame + "\x04" + strings.Repeat("\x02", 4<<20) + "\x00": "does not fit",
		frame + "\x05\xfe\xff\xff\xff\xff\x0f\x00":              "does not fit",
	} {
		if _, got := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(raw)}); got.JSON != nil || !strings.Contains(got.Problem, want) {
			t.Errorf("%.20q: got %.100s (%s), want %s", raw, got.JSON, got.Problem, want)
		}
	}
}

func TestBinaryDataDoesNotFloodTheRegistry(t *testing.T) {
	decoder, requests := registry(t)
	for i := range 5000 {
		decoder.Decode(t.Context(), "t", &record.Record{Key: []byte(frame + "\x03{}"), Value: []byte{0, 1, 2, byte(i >> 8), byte(i)}})
	}
	if n := requests.Load(); n > maxFailures+1 {
		t.Fatalf("%d requests", n)
	}
}

func TestUnreachableRegistryIsNamedWithoutItsPassword(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	address, _ := url.Parse(strings.Replace(closed.URL, "//", "//user:secret@", 1))
	_, got := (&Decoder{NewRegistry(address, nil)}).Decode(t.Context(), "t", &record.Record{Value: []byte(frame + "\x01")})
	if !strings.Contains(got.Problem, "cannot be reached") || strings.Contains(got.Problem, "secret") {
		t.Fatal(got.Problem)
	}
}

func FuzzDecode(f *testing.F) {
	decoder, _ := registry(f)
	f.Add([]byte("\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x02"), []byte(frame+"\x02\x04\x02\x00\x08\x07"))
	f.Fuzz(func(t *testing.T, rawKey, rawValue []byte) {
		for _, topic := range []string{"t", "__consumer_offsets"} {
			key, value := decoder.Decode(t.Context(), topic, &record.Record{Key: rawKey, Value: rawValue})
			if key.JSON != nil && !json.Valid(key.JSON) || value.JSON != nil && !json.Valid(value.JSON) {
				t.Fatalf("%s or %s is not JSON", key.JSON, value.JSON)
			}
		}
	})
}
