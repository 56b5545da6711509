package serde

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"tidemark/internal/serde/serdetest"
	"tidemark/internal/usererr"
	"tidemark/offsets/format"
)

func TestEveryImportThatARegistryHasBuiltIn(t *testing.T) {
	schema := `syntax = "proto3";`
	for folder, names := range map[string]string{
		"confluent": "meta type/decimal type/variant",
		"google/type": "calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month phone_number " +
			"postal_address quaternion timeofday",
		"google/protobuf": "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
	} {
		for name := range strings.FieldsSeq(names) {
			schema += fmt.Sprintf(`import "%s/%s.proto";`, folder, name)
		}
	}
	decoder := decoderOf(t, "PROTOBUF", schema+"message M { google.type.Month month = 1; }", `import "own.proto";`)
	expectValue(t, decoder, frame+"\x01\x00\x08\x03", `protobuf {"month":"MARCH"}`)
	expectProblem(t, decoder, frame+"\x02\x00", `it imports "own.proto", which is missing`)
}

func TestProtobufAtItsEdges(t *testing.T) {
	const anyField = `syntax="proto3"; import "google/protobuf/any.proto"; message M { google.protobuf.Any a = 1; }`
	for _, c := range [][3]string{
		{`syntax="proto3"; message M { int32 n = 1; }`, "\x08\x01\x12\x02hi\x18\x02\x18\x03", `{"n":1,"2":"hi","3":[2,3]}`},
		{`syntax="proto3"; message M { int32 n = 1; }`, "\x0a\x01\xff", `{"1":"/w=="}`},
		{
			`syntax="proto3"; message M { repeated TagsEntry tags = 1;
			 message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; } }`,
			"\x0a\x05\x0a\x01k\x10\x02", `{"tags":{"k":2}}`,
		},
		{
			`message M { required int32 n = 1; optional group G = 2 { optional int32 i = 1 [default = 4]; } extensions 10 to 20; }
			 extend M { optional string x = 10; }`,
			"\x13\x08\x01\x14\x52\x01x", `{"G":{"i":1},"[x]":"x"}`,
		},
		{`edition = "2023"; message M { int32 n = 1; int32 m = 2 [features.field_presence = IMPLICIT]; }`, "", `{"m":0}`},
		{anyField, "\x0a\x08\x0a\x03x/M\x12\x01\xff", `{"a":{"type_url":"x/M","value":"/w=="}}`},
		{anyField, "\x0a\x20\x0a\x1ax/google.protobuf.Duration\x12\x02\x08\x03",
			`{"a":{"@type":"x/google.protobuf.Duration","value":"3s"}}`},
	} {
		expectValue(t, decoderOf(t, "PROTOBUF", c[0]), frame+"\x01\x00"+c[1], "protobuf "+c[2])
	}
	withMap := decoderOf(t, "PROTOBUF", `syntax="proto3"; message M { map<int32, int32> m = 1; }`)
	expectProblem(t, withMap, frame+"\x01\x00\x0a\x04\x08\x01\x0a\x00", "an entry of m has other types than the map")
	nested := func(depth int, core []byte) string {
		for range depth {
			core = protowire.AppendBytes([]byte{0x0a}, core)
		}
		return frame + "\x01\x00" + string(core)
	}
	decoder := decoderOf(t, "PROTOBUF", `syntax="proto3"; message M { M m = 1; bytes b = 2; }`)
	expectProblem(t, decoder, nested(maxDepth, nil), "1,000 levels")
	expectProblem(t, decoder, nested(300, protowire.AppendBytes([]byte{0x12}, make([]byte, 1<<20))), "too many messages within messages")
}

const everyKind = `syntax = "proto3";
import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
enum E { ZERO = 0; ONE = 1; }
message M {
	int32 a = 1; sint32 b = 2; uint32 c = 3; int64 d = 4; sint64 e = 5; uint64 f = 6; bool g = 7; E h = 8; string i = 9; bytes j = 10;
	M m = 11; repeated M ms = 12; repeated sint32 ns = 13; map<int32, M> by_number = 14; map<string, E> by_name = 15;
	oneof choice { int32 x = 16; M y = 17; } optional int32 z = 18;
	fixed32 k = 19; sfixed32 l = 20; fixed64 n = 21; sfixed64 o = 22; float p = 23; repeated double q = 24;
	google.protobuf.Any any = 25; google.protobuf.Duration took = 26; google.protobuf.FieldMask mask = 27;
	google.protobuf.Struct free = 28; repeated google.protobuf.Timestamp at = 29; google.protobuf.Int64Value boxed = 30;
}`

// asFloats makes numbers compare by their value.
func asFloats(t testing.TB, text []byte) (value any) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}

// Whatever the library turns into JSON without dropping a field, we turn into the same.
func FuzzProtobufAgreesWithTheLibrary(f *testing.F) {
	d, err := ParseDescriptors(f.Context(), []byte(everyKind))
	check(f, err)
	descriptor := d.files[0].Messages().Get(0)
	var all []byte
	for _, text := range []string{
		`{"a":-1,"b":-2,"c":4294967295,"d":"-4","e":"-5","f":"18446744073709551615","g":true,"h":7,"i":"\"ü\n","j":"/w==","x":0,"z":0}`,
		`{"m":{"a":1},"ms":[{},{"h":"ONE"}],"ns":[-1,2],"by_number":{"-1":{"a":1},"0":{}},"by_name":{"":"ONE"},"y":{"a":1}}`,
		`{"m":{"b":1},"k":1,"l":-1,"n":"2","o":"-2","p":0.1,"q":[1e21,1e-7,"NaN"],"by_number":{"-1":{"b":1}},"y":{"b":1}}`,
		`{"any":{"@type":"x/M","any":{"@type":"x/google.protobuf.Value","value":[1]}},"took":"-1.500s","mask":"aB,c","boxed":"0"}`,
		`{"free":{"a":[null,true,"s",{"n":1.5}]},"at":["2026-01-01T00:00:00.120Z","0001-01-01T00:00:00.000001Z"],"x":1}`,
	} {
		message := dynamicpb.NewMessage(descriptor)
		check(f, protojson.UnmarshalOptions{Resolver: d.types}.Unmarshal([]byte(text), message))
		data, err := proto.Marshal(message)
		check(f, err)
		all = append(all, data...)
		f.Add(data)
		f.Add(all) // messages in a row are merged
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, ourErr := d.toJSON(descriptor, data, nil)
		message := dynamicpb.NewMessage(descriptor)
		want := libraryJSON(data, message, d)
		if want == nil || hasUnknownFields(message, d) || ourErr != nil && strings.Contains(ourErr.Error(), "other types than the map") {
			return
		}
		check(t, ourErr)
		if !reflect.DeepEqual(asFloats(t, got), asFloats(t, want)) {
			t.Fatalf("\n got %s\nwant %s", got, want)
		}
	})
}

// libraryJSON returns nil if the library refuses the data. It panics on a map's key that comes again with another type.
func libraryJSON(data []byte, message proto.Message, d *Descriptors) []byte {
	defer func() { _ = recover() }()
	if (proto.UnmarshalOptions{RecursionLimit: 100}).Unmarshal(data, message) != nil {
		return nil
	}
	text, _ := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: d.types}.Marshal(message)
	return text
}

func hasUnknownFields(message protoreflect.Message, d *Descriptors) (found bool) {
	_ = protorange.Options{Resolver: d.types}.Range(message, func(path protopath.Values) error {
		found = found || path.Index(-1).Step.Kind() == protopath.UnknownAccessStep
		return nil
	}, nil)
	return found
}

func descriptorSet(t testing.TB, files ...*descriptorpb.FileDescriptorProto) string {
	t.Helper()
	content, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: files})
	check(t, err)
	return string(content)
}

func TestABadDescriptorFileIsRefusedWithItsCause(t *testing.T) {
	file := func(name string, imports ...string) *descriptorpb.FileDescriptorProto {
		return &descriptorpb.FileDescriptorProto{Name: &name, Dependency: imports}
	}
	many := make([]*descriptorpb.FileDescriptorProto, maxDescriptorFiles+1)
	for i := range many {
		many[i] = file(fmt.Sprint(i))
	}
	const deep = 100_000
	for _, c := range [][2]string{
		{"\n", "is empty"},
		{"PK\x03\x04\x00\xff", "neither a descriptor set nor"},
		{string(serdetest.Load(t).DescriptorSet[:200]), "neither a descriptor set nor"},
		{`{"type":"record"}`, "line 1:1: syntax error"},
		{"message M {\n optional Missing m = 1; }", "unknown type Missing"},
		{`import "common/money.proto"; message M {}`, `imports "common/money.proto", but does not hold it. Make a descriptor set`},
		{descriptorSet(t, file("a.proto", "b.proto")), `imports "b.proto"`},
		{descriptorSet(t, file("a.proto", "b.proto"), file("b.proto", "a.proto")), "cycle"},
		{descriptorSet(t, many...), "more than 1,000 files"},
		{"message " + strings.Repeat("M", 501) + " {}", "longer than 500 characters"},
		{`enum E { A = 0; }`, "describes no message"},
		{strings.Repeat("message M {", deep) + strings.Repeat("}", deep), "nested more than 100 deep"},
		{"option (a) = " + strings.Repeat("{a:", deep) + "1" + strings.Repeat("}", deep) + ";", "nested more than 100 deep"},
		{strings.Repeat(" ", format.MaxDescriptorSize+1), "larger than 4 MiB"},
	} {
		if _, err := ParseDescriptors(t.Context(), []byte(c[0])); !usererr.Invalid.Is(err) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestAMessageIsFoundByAsLittleAsTellsItApart(t *testing.T) {
	d, err := ParseDescriptors(t.Context(), []byte(
		"\ufeffpackage p; // "+strings.Repeat("{", 200)+"\r\nmessage A { message C {} } message B { message C {} }",
	))
	check(t, err)
	for name, want := range map[string]string{
		"p.A": "p.A", "B": "p.B", "A.C": "p.A.C", "C": "Say which message it is: p.A.C, p.B.C.",
		"": "Say which message it is: p.A, p.A.C, p.B, p.B.C.", "D": "The descriptor file has no message D. It has p.A, p.A.C, p.B, p.B.C.",
	} {
		got, err := d.Find(name)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: %s", name, got)
		}
	}
}

func FuzzDescriptorFile(f *testing.F) {
	samples := serdetest.Load(f)
	f.Add(samples.DescriptorSet, samples.Records["protobuf-plain"].Value)
	f.Add([]byte(everyKind), []byte("\x72\x02\x08\x01"))
	f.Fuzz(func(t *testing.T, content, data []byte) {
		d, err := ParseDescriptors(t.Context(), content)
		if err != nil {
			return
		}
		for _, name := range d.Messages() {
			c, err := prepare(format.Format{Encoding: format.Protobuf, Message: name}, d)
			check(t, err)
			if text, err := c.toJSON(data, nil); err == nil && !json.Valid(text) {
				t.Fatalf("%s is not JSON", text)
			}
		}
	})
}
