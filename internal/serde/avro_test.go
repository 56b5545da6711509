package serde

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"pgregory.net/rapid"
)

func TestAvroAtItsEdges(t *testing.T) {
	long := func(n int64) string { return string(binary.AppendVarint(nil, n)) }
	logical := func(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }
	for _, c := range [][3]string{
		{logical("long", "timestamp-micros"), long(-1), `"1969-12-31T23:59:59.999999Z"`},
		{logical("long", "timestamp-micros"), long(math.MinInt64), "-9223372036854775808"},
		{logical("long", "timestamp-nanos"), long(1), `"1970-01-01T00:00:00.000000001Z"`},
		{logical("long", "local-timestamp-millis"), long(math.MaxInt64), "9223372036854775807"},
		{logical("long", "time-micros"), long(86400e6 - 1), `"23:59:59.999999"`},
		{logical("int", "time-millis"), long(86400e3), "86400000"},
		{logical("int", "date"), long(-1), `"1969-12-31"`},
		{logical("int", "date"), long(math.MaxInt32), "2147483647"},
		{logical("string", "date"), "\x02x", `"x"`},
		{logical("bytes", "decimal"), "\x02\x01", "1"},
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":5}`, "\x02\x01", "0.00001"},
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":"one"}`, "\x02\x01", `"AQ=="`},
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":1000000000}`, "\x02\x01", `"AQ=="`},
		{
			`{"type":"record","name":"R","fields":[{"name":"n","type":"bytes","logicalType":"decimal","precision":4,"scale":2}]}`,
			"\x02\x0a", `{"n":0.10}`,
		},
		{`{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00", `"P1M2D"`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "0123456789abcdef", `"30313233-3435-3637-3839-616263646566"`},
		{`{"type":"enum","name":"E","symbols":["A"],"default":"UNKNOWN"}`, "\x00", `"A"`},
		{`{"type":"array","items":"int"}`, long(-2) + long(2) + "\x02\x04\x02\x06\x00", "[1,2,3]"},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", `"-Infinity"`},
		{`{"type":"record","name":"my-db.Row","fields":[{"name":"a b","type":["null","Row"]}]}`, "\x02\x00", `{"a b":{"a b":null}}`},
	} {
		expectValue(t, decoderOf(t, "", c[0]), frame+"\x01"+c[1], "avro "+c[2])
	}
	for _, c := range [][3]string{
		{`{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`, strings.Repeat("\x02", 4<<20), "1,000 levels"},
		{`{"type":"array","items":"null"}`, long(1<<40) + "\x00", "larger than 32 MiB"},
		{`{"type":"array","items":"null"}`, long(maxJSON) + "\x00", "larger than 32 MiB"},
		{`["null","int"]`, "\x04", "it has branch 2, where the schema has 2"},
		{`"int"`, "\x02\x02", "it ends with 1 byte too many"},
		{`"string"`, long(-1), "cut short"},
	} {
		expectProblem(t, decoderOf(t, "", c[0]), frame+"\x01"+c[1], c[2])
	}
}

func TestADecimalKeepsItsValueAndScale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unscaled, scale := rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "unscaled"), rapid.IntRange(-5, 40).Draw(t, "scale")
		var w jsonWriter
		w.decimal(unscaled, scale)
		got, _ := new(big.Rat).SetString(string(w.out))
		_, fraction, _ := strings.Cut(string(w.out), ".")
		if !json.Valid(w.out) || got.Cmp(avro.RatFromBytes(unscaled, scale)) != 0 || len(fraction) != max(scale, 0) {
			t.Fatalf("got %s", w.out)
		}
	})
}

// jsonValue reads JSON in a way that loses no digit of a whole number.
func jsonValue(t testing.TB, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&value))
	return value
}

// Whatever the library decodes, we decode to the same.
func FuzzAvroAgreesWithTheLibrary(f *testing.F) {
	const schema = `{"type":"record","name":"R","fields":[{"name":"n","type":"long"},{"name":"i","type":"int"},{"name":"s","type":"string"},
		{"name":"b","type":"bytes"},{"name":"t","type":"boolean"},{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},
		{"name":"m","type":{"type":"map","values":["null","E","long"]}},{"name":"r","type":{"type":"array","items":"R"}}]}`
	ours, err := compileAvro([]*source{{Schema: schema}})
	check(f, err)
	theirs := avro.MustParse(schema)
	const inner = "\x01\x02\x02\"\x02\xff\x01\x02\x02\x02k\x04\x7f\x00"
	f.Add([]byte(inner + "\x02" + inner + "\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ours.toJSON(data, nil)
		var value any
		rest, theirErr := theirs.Decode(data, &value)
		if theirErr != nil || len(rest) > 0 {
			return
		}
		check(t, err)
		want, err := json.Marshal(value)
		check(t, err)
		if !bytes.ContainsRune(got, '\uFFFD') && !reflect.DeepEqual(jsonValue(t, got), jsonValue(t, want)) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
