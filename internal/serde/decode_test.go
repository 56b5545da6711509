package serde

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"

	"tidemark/internal/serde/serdetest"
	"tidemark/offsets/format"
	"tidemark/offsets/record"
)

const frame = "\x00\x00\x00\x00"

func decoderOn(t testing.TB, registry *serdetest.Registry) *Decoder {
	return &Decoder{Registry: NewRegistry(registry.Serve(t), nil)}
}

// decoderOf knows some schemas, by the ids from 1 on.
func decoderOf(t testing.TB, kind string, schemas ...string) *Decoder {
	var registry serdetest.Registry
	for i, schema := range schemas {
		registry.Versions = append(registry.Versions, serdetest.Version{ID: i + 1, Type: kind, Schema: schema})
	}
	return decoderOn(t, &registry)
}

// sampleDecoder knows the samples' schemas, and takes the values of topic t to be in a format.
func sampleDecoder(t testing.TB, valueFormat string) *Decoder {
	t.Helper()
	samples := serdetest.Load(t)
	decoder := decoderOn(t, &serdetest.Registry{Versions: samples.Schemas})
	if valueFormat == "" {
		return decoder
	}
	descriptors, err := ParseDescriptors(t.Context(), samples.DescriptorSet)
	check(t, err)
	f, err := format.Parse(valueFormat)
	check(t, err)
	decoder, err = decoder.With(format.Choice{Topic: "t", Value: f}, descriptors)
	check(t, err)
	return decoder
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(d record.Decoded) string {
	return strings.TrimSpace(d.Format + " " + string(d.JSON) + d.Problem)
}

func expectValue(t *testing.T, decoder *Decoder, raw, want string) {
	t.Helper()
	if _, got := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(raw)}); describe(got) != want {
		t.Errorf("%.60q:\n got %.600s\nwant %s", raw, describe(got), want)
	}
}

func expectProblem(t *testing.T, decoder *Decoder, raw, want string) {
	t.Helper()
	_, got := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(raw)})
	if got.JSON != nil || !strings.Contains(got.Problem, want) {
		t.Errorf("%.30q: got %.200s, want %s", raw, describe(got), want)
	}
}

const protobufOrder = `protobuf {"id":"1204","total":40.50,"due":{"year":2026,"month":3,"day":1},` +
	`"fee":{"currency_code":"EUR","units":"3","nanos":0},"placed":"2026-01-01T00:00:00Z",` +
	`"lines":[{"sku":"A1","quantity":2},{"sku":"B7","quantity":1}],"note":"front desk"}`

func TestWhatRealSerializersWrite(t *testing.T) {
	const uuid, start = `"3f2a9c10-7b1e-4c55-9a0d-5e6f70819203"`, `"window_start":"2026-01-01T00:00:00Z"`
	samples := serdetest.Load(t)
	for _, c := range []struct{ sample, format, value, key string }{
		{sample: "avro-logical", value: `avro {"total":40.50,"refund":-0.05,"small":0.000000,"day":"2026-03-01",` +
			`"at":"2026-01-01T00:00:00Z","local":"2026-03-01T09:30:00.25","opens":"09:30:00",` +
			`"never":9223372036854775807,"id":"00000000-0000-0000-0000-000000000001"}`},
		{sample: "avro-union", value: `avro {"event":{"shop.Refunded":{"id":9007199254740993}},"note":"Müller & <Co>","last":{"id":1}}`},
		{sample: "avro-order", value: `avro {"id":1204,"customer":"cust-42","status":"PAID","total":40.50,` +
			`"placed":"2026-01-01T00:00:00Z","lines":[{"sku":"A1","quantity":2},{"sku":"B7","quantity":1}],` +
			`"tags":{"weight":1.5},"note":"front desk"}`},
		{sample: "avro-bad-defaults", value: `avro {"name":"a","count":3,"tags":["x"],"default":true}`},
		{sample: "avro-header", key: `avro {"id":7}`, value: `avro {"text":"hi"}`},
		{sample: "protobuf-order", value: protobufOrder},
		{sample: "protobuf-header", key: `protobuf {"id":"0"}`, value: `protobuf {"sku":"A1","quantity":0}`},
		{
			sample: "protobuf-any",
			value:  `protobuf {"id":"1","lines":[],"extra":{"@type":"type.googleapis.com/shop.Key","id":"7"},"note":"after"}`,
		},
		{sample: "protobuf-unknown-any", value: `protobuf {"id":"2","placed":{"seconds":"9223372036854775807","nanos":0},` +
			`"lines":[],"extra":{"@type":"type.googleapis.com/other.Coupon",` +
			`"1":5,"6":[{"1":"A1","2":2},{"1":"B7","2":1}],"8":"coupon"},"note":"after"}`},
		{sample: "json-header", value: `json-schema {"n":1}`},
		{sample: "utf-16", value: `utf-16 {"name":"Müller"}`},

		{sample: "int", format: "int", value: "int -42"},
		{sample: "long", format: "long", value: "long 1767225600000"},
		{sample: "long", format: "raw"},
		{sample: "double", format: "double", value: "double 40.5"},
		{sample: "uuid", format: "uuid", value: "uuid " + uuid},
		{sample: "uuid-text", format: "uuid", value: "uuid " + uuid},
		{sample: "time-window", format: "time-window", value: `time-window {"key":"eu",` + start + `}`},
		{sample: "time-window-long", format: "time-window+long", value: `time-window+long {"key":7,` + start + `}`},
		{
			sample: "session-window", format: "session-window",
			value: `session-window {"key":"eu",` + start + `,"window_end":"2026-01-01T00:01:30.5Z"}`,
		},
		{sample: "window-changelog", format: "window-changelog", value: `window-changelog {"key":"eu",` + start + `,"sequence":3}`},
		{sample: "msgpack", format: "msgpack", value: `msgpack {"id":18446744073709551615,"name":"Müller","total":40.5,` +
			`"7":[null,true,-1],"at":"2026-01-01T00:00:00Z","blob":"/wA=","own":{"ext":5,"data":"YWJj"}}`},
		{sample: "gzip-msgpack", format: "gzip+msgpack", value: `gzip+msgpack {"id":7}`},
		{sample: "gzip-avro", format: "gzip", value: `gzip+avro {"name":"a","count":3,"tags":["x"],"default":true}`},
		{sample: "protobuf-plain", format: "protobuf:shop.Order", value: protobufOrder},
	} {
		key, value := sampleDecoder(t, c.format).Decode(t.Context(), "t", samples.Records[c.sample])
		if describe(key) != c.key || describe(value) != c.value {
			t.Errorf("%s as %q:\n got %s | %s\nwant %s | %s", c.sample, c.format, describe(key), describe(value), c.key, c.value)
		}
	}
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestWhatDoesNotFitItsChosenFormatSaysWhy(t *testing.T) {
	for _, c := range [][3]string{
		{"long", "abc", "it does not fit the chosen format, long: it has 3 bytes, not 8"},
		{"int", "", "it has 0 bytes, not 4"},
		{"uuid", strings.Repeat("z", 36), "it has 36 bytes, not 16"},
		{"time-window", "eu", "the window alone takes 8"},
		{"time-window", "customer-1204", "not the times of a window"},
		{"session-window", frame + "\x00\x00\x00\x01" + frame + "\x00\x00\x00\x02", "not the times of a window"},
		{"time-window+int", "eu" + frame + frame, "time-window+int: it has 2 bytes, not 4"},
		{"gzip", "plain text", "does not start as gzip does"},
		{"gzip", zipped("some text")[:20], "cut short or damaged"},
		{"gzip", zipped(strings.Repeat("a", maxDecoded+1)), "unpacks to more than 8 MiB"},
		{"msgpack", `{"id":1}`, "it ends with 7 bytes too many"},
		{"msgpack", "\xdd\xff\xff\xff\xff", "cut short"},
		{"msgpack", strings.Repeat("\x91", maxDepth) + "\x01", "more than 1,000 levels"},
		{"msgpack", strings.Repeat("\x81", 100) + "\xa1\"" + strings.Repeat("\x01", 100), "larger than 32 MiB"}, // keys within keys
		{"msgpack", strings.Repeat("\x01", maxDecoded+1), "larger than 8 MiB"},
		{"protobuf:shop.Order", `{"id":1}`, "is no Protobuf message"},
		{"protobuf:shop.Order", strings.Repeat("\x32\x00", maxFields+1), "more than a million fields"},
	} {
		expectProblem(t, sampleDecoder(t, c[0]), c[1], c[2])
	}
}

func TestGzipHoldsAnyBytes(t *testing.T) {
	decoder := sampleDecoder(t, "gzip")
	expectValue(t, decoder, zipped(`{"a": `)+zipped("1}"), `gzip {"a": 1}`)
	expectValue(t, decoder, zipped("\xff\x00"), "gzip \xff\x00")
	if _, empty := decoder.Decode(t.Context(), "t", &record.Record{Value: []byte(zipped(""))}); empty.JSON == nil {
		t.Error("an empty value stays packed")
	}
}

func TestAChoiceLeavesNullsAndOtherTopicsAlone(t *testing.T) {
	decoder := sampleDecoder(t, "long")
	_, null := decoder.Decode(t.Context(), "t", &record.Record{})
	if describe(null) != "" || !decoder.IsPlain("other", &record.Record{Value: []byte("12345678")}) {
		t.Error(describe(null))
	}
}

func TestAPageUnpacksOnlySoMuch(t *testing.T) {
	entries, bomb := make([]record.Entry, 1000), []byte(zipped(strings.Repeat("a", maxDecoded)))
	for i := range entries {
		entries[i].Value = bomb
	}
	sampleDecoder(t, "gzip").Fill(t.Context(), "t", entries)
	if len(entries[16].DecodedValue.JSON) != maxDecoded || !strings.Contains(entries[17].DecodedValue.Problem, "128 MiB") {
		t.Error(entries[16].DecodedValue.Problem, entries[17].DecodedValue.Problem)
	}
}

func TestWithNoRegistryARecordSaysThatItNeedsOne(t *testing.T) {
	samples := serdetest.Load(t)
	for name, needs := range map[string]bool{"avro-order": true, "avro-header": true, "json-header": false, "msgpack": false} {
		_, value := new(Decoder).Decode(t.Context(), "t", samples.Records[name])
		if strings.Contains(value.Problem, "no schema registry is set") != needs {
			t.Errorf("%s: %s", name, describe(value))
		}
	}
}

func TestTheLastHeaderNamesTheSchema(t *testing.T) {
	decoder := decoderOf(t, "", `"string"`, `"long"`)
	for headers, want := range map[[2]string]string{
		{frame + "\x01", frame + "\x02"}: "avro 0",
		{frame + "\x02", frame + "\x01"}: `avro ""`,
		{frame + "\x01", "17"}:           "its header __value_schema_id holds neither a schema's id nor its GUID",
	} {
		r := record.Record{Value: []byte{0}}
		for _, h := range headers {
			r.Headers = append(r.Headers, record.Header{Key: []byte(valueHeader), Value: []byte(h)})
		}
		if _, got := decoder.Decode(t.Context(), "t", &r); describe(got) != want {
			t.Errorf("%q: %s", headers, describe(got))
		}
	}
}

func TestJSONSchemaKeepsItsNumbers(t *testing.T) {
	decoder := decoderOf(t, "JSON", "{}")
	expectValue(t, decoder, "plain text", "")
	expectValue(t, decoder, frame+"\x01"+`{"n": 1.10, "big": 12345678901234567890123}`,
		`json-schema {"n":1.10,"big":12345678901234567890123}`)
	expectProblem(t, decoder, frame+"\x01{", "does not fit json-schema")
}

func FuzzDecode(f *testing.F) {
	var decoders []*Decoder
	for _, name := range []string{
		"", "msgpack", "protobuf:shop.Order", "uuid", "double", "time-window", "session-window+long", "window-changelog", "gzip+msgpack",
	} {
		decoders = append(decoders, sampleDecoder(f, name))
	}
	f.Add([]byte("\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x02"), []byte(frame), []byte(frame))
	for _, r := range serdetest.Load(f).Records {
		f.Add(r.Key, r.Value, lastHeader(r.Headers, valueHeader))
	}
	f.Fuzz(func(t *testing.T, rawKey, rawValue, header []byte) {
		r := record.Record{Key: rawKey, Value: rawValue}
		if len(header) > 0 {
			r.Headers = []record.Header{{Key: []byte(valueHeader), Value: header}}
		}
		expectJSON := func(key, value record.Decoded) {
			for _, d := range []record.Decoded{key, value} {
				if d.JSON != nil && d.Format != utf16Format && !json.Valid(d.JSON) {
					t.Fatalf("%s is not JSON", describe(d))
				}
			}
		}
		expectJSON(decoders[0].Decode(t.Context(), coordinatorTopic, &r))
		for _, decoder := range decoders {
			key, value := decoder.Decode(t.Context(), "t", &r)
			expectJSON(key, value)
			expectEachMemberAlone(t, decoder, &r, value)
		}
	})
}

// expectEachMemberAlone checks that a member of a value is the same when it is the only one asked for.
func expectEachMemberAlone(t *testing.T, decoder *Decoder, r *record.Record, whole record.Decoded) {
	t.Helper()
	members := func(d record.Decoded) (all map[string]json.RawMessage) {
		_ = json.Unmarshal(d.JSON, &all) // anything but an object has none
		return all
	}
	for name, want := range members(whole) {
		_, alone := decoder.Only(func(asked string) bool { return asked == name }).Decode(t.Context(), "t", r)
		if !bytes.Equal(members(alone)[name], want) {
			t.Fatalf("%s alone is %s, out of %s", name, describe(alone), describe(whole))
		}
	}
}

func TestMembersThatAreNotAskedForAreLeftOut(t *testing.T) {
	samples := serdetest.Load(t)
	decoder := sampleDecoder(t, "").Only(func(name string) bool { return name == "lines" })
	for _, name := range []string{"avro", "protobuf"} {
		expectValue(t, decoder, string(samples.Records[name+"-order"].Value),
			name+` {"lines":[{"sku":"A1","quantity":2},{"sku":"B7","quantity":1}]}`)
	}
	const schema = `{"type":"record","name":"R","fields":[{"name":"f","type":{"type":"array","items":"null"}}]}`
	nulls := decoderOf(t, "", schema).Only(func(string) bool { return false })
	expectProblem(t, nulls, frame+"\x01"+strings.Repeat(string(binary.AppendVarint(nil, maxJSON)), 1000)+"\x00", "larger than 32 MiB")
}

func BenchmarkDecode(b *testing.B) {
	samples := serdetest.Load(b)
	for _, c := range [][2]string{{"avro-order"}, {"protobuf-order"}, {"msgpack-order", "msgpack"}, {"gzip-order", "gzip"}} {
		benchmarkDecode(b, c[0], sampleDecoder(b, c[1]), samples.Records[c[0]].Value)
	}
	oneField := sampleDecoder(b, "").Only(func(name string) bool { return name == "note" })
	for _, name := range []string{"avro-order", "protobuf-order"} {
		benchmarkDecode(b, name+"-one-field", oneField, samples.Records[name].Value)
	}
	const lines = 500_000
	line := `{"type":"record","name":"Line","fields":[{"name":"sku","type":"string"},{"name":"quantity","type":"int"}]}`
	avroLines := decoderOf(b, "", `{"type":"array","items":`+line+`}`)
	count := string(binary.AppendVarint(nil, lines))
	benchmarkDecode(b, "avro-large", avroLines, []byte(frame+"\x01"+count+strings.Repeat("\x10SKU-1204\x04", lines)+"\x00"))
	large := string(samples.Records["protobuf-order"].Value) + strings.Repeat("\x32\x0c\x0a\x08SKU-1204\x10\x02", lines)
	benchmarkDecode(b, "protobuf-large", sampleDecoder(b, ""), []byte(large))
	large = "\xdd" + string(binary.BigEndian.AppendUint32(nil, lines)) + strings.Repeat("\x92\xa8SKU-1204\x02", lines)
	benchmarkDecode(b, "msgpack-large", sampleDecoder(b, "msgpack"), []byte(large))
}

func benchmarkDecode(b *testing.B, name string, decoder *Decoder, value []byte) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(len(value)))
		for r := (&record.Record{Value: value}); b.Loop(); {
			if _, got := decoder.Decode(b.Context(), "t", r); got.JSON == nil {
				b.Fatal(got.Problem)
			}
		}
	})
}
