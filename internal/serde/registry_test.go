package serde

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"tidemark/internal/serde/serdetest"
	"tidemark/offsets/record"
)

func recordWith(name, field, fieldType string) string {
	return `{"type":"record","name":"` + name + `","fields":[{"name":"` + field + `","type":"` + fieldType + `"}]}`
}

func refersTo(name, subject string) []serdetest.Reference {
	return []serdetest.Reference{{Name: name, Subject: subject, Version: 1}}
}

func TestReferencesAreFoundEvenIfSoftDeleted(t *testing.T) {
	decoder := decoderOn(t, &serdetest.Registry{Versions: []serdetest.Version{
		{ID: 1, Schema: recordWith("Order", "to", "a.Place"), References: refersTo("a.Place", "a/place")},
		{Subject: "a/place", Version: 1, Deleted: true, Schema: recordWith("a.Place", "city", "City"),
			References: refersTo("a.City", "city")},
		{Subject: "city", Version: 1, Deleted: true, Schema: recordWith("a.City", "name", "string")},
		{ID: 2, Type: "PROTOBUF", References: refersTo("m.proto", "money"),
			Schema: `syntax="proto3"; import "m.proto"; message A { int32 n = 1; }
				message B { message C { int64 big_id = 1; Money cost = 2; } }`},
		{Subject: "money", Version: 1, Deleted: true, Type: "PROTOBUF", Schema: `syntax="proto3"; message Money { string currency = 1; }`},
		{ID: 3, Schema: `"Gone"`, References: refersTo("Gone", "gone")},
	}})
	expectValue(t, decoder, frame+"\x01\x08Oslo", `avro {"to":{"city":{"name":"Oslo"}}}`)
	expectValue(t, decoder, frame+"\x02\x00\x08\x05", `protobuf {"n":5}`)
	expectValue(t, decoder, frame+"\x02\x04\x02\x00\x08\x07\x12\x05\x0a\x03EUR", `protobuf {"big_id":"7","cost":{"currency":"EUR"}}`)
	expectProblem(t, decoder, frame+"\x01\x02", "does not fit avro schema 1: it is cut short")
	expectProblem(t, decoder, frame+"\x02\x02\x12", "a message that the schema lacks")
	expectProblem(t, decoder, frame+"\x03", "schema 3: Gone: the schema registry does not have it")
	expectProblem(t, decoder, frame+"\x09", "schema 9: the schema registry does not have it")
}

// Each context has a schema 1 and a subject "part" of its own.
func TestAnIDIsLookedUpInTheContextOfItsTopic(t *testing.T) {
	const guid = "01010101-0101-0101-0101-010101010101"
	part := refersTo("Part", "part")
	versions := []serdetest.Version{
		{Subject: "home-value", ID: 1, Schema: recordWith("R", "home", "Part"), References: part},
		{Subject: "part", Version: 1, Schema: recordWith("Part", "default", "long")},
		{Subject: ":.west:linked-value", ID: 1, GUID: guid, Schema: recordWith("R", "linked", "Part"), References: part},
		{Subject: ":.west:part", Version: 1, Schema: recordWith("Part", "west", "long")},
		{Subject: ":.east:linked-key", ID: 1, Schema: recordWith("R", "key", "Part"), References: refersTo("Part", ":.west:part")},
	}
	const home, linked = `avro {"home":{"default":1}}`, `avro {"linked":{"west":1}}`
	for name, registry := range map[string]*serdetest.Registry{"new": {}, "old": {OmitsSubject: true}, "strict": {Strict: true}} {
		registry.Versions = versions
		decoder, framed := decoderOn(t, registry), []byte(frame+"\x01\x02")
		byGUID := record.Record{Value: []byte{2}, Headers: []record.Header{{Key: []byte(valueHeader), Value: bytes.Repeat([]byte{1}, 17)}}}
		for _, c := range []struct {
			topic string
			record.Record
			want string
		}{
			{"home", record.Record{Value: framed}, home}, {"linked", record.Record{Value: framed}, linked},
			{"linked", record.Record{Key: framed}, `avro {"key":{"west":1}}`},
			{"dead-letters", record.Record{Value: framed}, home}, {"dead-letters", byGUID, linked},
		} {
			key, value := decoder.Decode(t.Context(), c.topic, &c.Record)
			if got := describe(key) + describe(value); got != c.want {
				t.Errorf("%s registry, %s: got %s, want %s", name, c.topic, got, c.want)
			}
		}
	}
}

func TestAFailingRegistryIsNotAskedForTheDefaultContextInstead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("subject") != "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte(`{"schema":"\"long\""}`))
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	expectProblem(t, &Decoder{Registry: NewRegistry(address, nil)}, frame+"\x01\x02", "answered 503 Service Unavailable")
}

func TestBinaryDataDoesNotFloodTheRegistry(t *testing.T) {
	registry := &serdetest.Registry{Versions: []serdetest.Version{{ID: 3, Type: "JSON", Schema: "{}"}}}
	decoder := decoderOn(t, registry)
	for i := range 5000 {
		decoder.Decode(t.Context(), "t", &record.Record{Key: []byte(frame + "\x03{}"), Value: []byte{0, 1, 2, byte(i >> 8), byte(i)}})
	}
	if n := registry.Requests.Load(); n > 2*maxFailures+1 { // an unknown id is asked for with its subject and without
		t.Fatalf("%d requests", n)
	}
}

func TestUnreachableRegistryIsNamedWithoutItsPassword(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	address, _ := url.Parse(strings.Replace(closed.URL, "//", "//user:secret@", 1))
	_, got := (&Decoder{Registry: NewRegistry(address, nil)}).Decode(t.Context(), "t", &record.Record{Value: []byte(frame + "\x01")})
	if !strings.Contains(got.Problem, "cannot be reached") || strings.Contains(got.Problem, "secret") {
		t.Fatal(got.Problem)
	}
}

func TestTheNextURLIsAskedWhenOneIsDown(t *testing.T) {
	var refused atomic.Int64
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refused.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	first, _ := url.Parse(down.URL)
	second := &serdetest.Registry{Versions: []serdetest.Version{{ID: 3, Type: "JSON", Schema: "{}"}, {ID: 4, Type: "JSON", Schema: "{}"}}}
	decoder := &Decoder{Registry: NewRegistry(first, nil, second.Serve(t))}
	for _, id := range []string{"\x03", "\x04"} {
		if _, got := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(frame + id + "{}")}); got.Problem != "" {
			t.Fatal(got.Problem)
		}
	}
	if refused.Load() != 1 {
		t.Fatalf("the URL that is down was asked %d times", refused.Load())
	}
}
