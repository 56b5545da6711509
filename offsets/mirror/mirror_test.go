package mirror_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"

	. "tidemark/offsets/mirror"
	"tidemark/offsets/record"
)

func renamed(mappings, topics string) string {
	topicMap, err := ParseTopicMap(strings.Fields(mappings))
	if err != nil {
		return err.Error()
	}
	names, err := topicMap.RenameAll(strings.Fields(topics))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(names)
}

func TestTopicsAreRenamedByTheClosestMappingOrRefused(t *testing.T) {
	for _, c := range []struct{ mappings, topics, want string }{
		{"*=east.*", "a b", "map[a:east.a b:east.b]"},
		{"*=west.* east.*=*", "a east.a", "map[a:west.a east.a:a]"},
		{"*=east.* b=b", "a b", "map[a:east.a b:b]"},
		{"a=b b=a a=b", "a b c", "map[a:b b:a c:c]"},
		{"a*a=*", "a aa aba", "map[a:a aa:aa aba:b]"},
		{"a*=x* *b=y* ab=z", "ab", "map[ab:z]"},
		{"a*=x* *b=y*", "ab", "Both a*=x* and *b=y* match topic ab"},
		{"east.*=*", "a east.a", "both a and east.a would go to a"},
		{"a=b a=c", "a", "a is mapped twice"},
		{"x=y", "a", "x=y matches none"},
		{"a", "a", "is not a mapping"},
		{"=a", "a", "is not a mapping"},
		{"*=a", "a", "one * on each side"},
		{"**=**", "a", "one * on each side"},
		{"a=b=c", "a", `"b=c" names no topic`},
		{"*=east.*", strings.Repeat("a", 249), "is not a topic name"},
		{strings.Repeat("a=b ", 1001), "a", "more than 1,000 mappings"},
	} {
		if got := renamed(c.mappings, c.topics); !strings.Contains(got, c.want) {
			t.Errorf("%.40s on %.40s: got %s, want %s", c.mappings, c.topics, got, c.want)
		}
	}
}

func TestSuggestionLeadsToTopicsThatExist(t *testing.T) {
	westToEast := Pair{From: []string{"west", "dr"}, To: []string{"east"}}
	for _, c := range []struct{ topics, existing, want string }{
		{"a b", "west.a west.b dr.a", "*=west.*"},
		{"a", "dr.a", "*=dr.*"},
		{"a", "dlq.a a", ""},
		{"east.a", "a", "east.*=*"},
		{"a east.a", "a west.a", "*=west.* east.*=*"},
		{"north.a", "a", ""},
	} {
		exists := func(name string) bool { return slices.Contains(strings.Fields(c.existing), name) }
		if got := strings.Join(westToEast.Suggest(strings.Fields(c.topics), exists).Strings(), " "); got != c.want {
			t.Errorf("%s, where there are %s: got %q, want %q", c.topics, c.existing, got, c.want)
		}
	}
}

func FuzzTopicMap(f *testing.F) {
	f.Add("east.*=*", "east.orders")
	f.Add("a*a=*b", "aa")
	f.Fuzz(func(t *testing.T, text, topic string) {
		topicMap, err := ParseTopicMap([]string{text})
		if err != nil {
			return
		}
		name, err := topicMap.Rename(topic)
		if err != nil || name == topic {
			return
		}
		if back, _ := (TopicMap{{topicMap[0].To, topicMap[0].From}}).Rename(name); back != topic {
			t.Errorf("%q leads from %q to %q, and its reverse from there to %q", text, topic, name, back)
		}
	})
}

// written is what recordKey and recordValue of Kafka 4.1.0's Checkpoint class gave. The second has metadata.
var written = []struct{ key, value, want string }{
	{"000762696c6c696e67000b656173742e6f726465727300000000", "0000000000000000003c000000000000002d0000", "billing east.orders/0 60 45"},
	{
		"000762c3bc6368657200066f726465727300011170", "0000000000012a05f20000000000ee6b280100046e6f7465",
		"bücher orders/70000 5000000000 4000000001",
	},
}

func bytesOf(text string) []byte {
	decoded, _ := hex.DecodeString(text)
	return decoded
}

func TestCheckpointsOfKafkasOwnClassAreDecoded(t *testing.T) {
	for _, w := range written {
		key, value := bytesOf(w.key), bytesOf(w.value)
		c, err := DecodeCheckpoint(&record.Record{Key: key, Value: value})
		if got := fmt.Sprintf("%s %s %d %d", c.Group, c.Partition, c.Upstream, c.Downstream); err != nil || got != w.want {
			t.Errorf("got %s and error %v, want %s", got, err, w.want)
		}
		broken := []record.Record{{Key: key, Value: bytesOf("0001" + w.value[4:])}, {Key: key, Value: bytesOf(w.value + "00")}}
		for n := range key {
			broken = append(broken, record.Record{Key: key[:n], Value: value})
		}
		for n := range value {
			broken = append(broken, record.Record{Key: key, Value: value[:n]})
		}
		for _, r := range broken {
			if _, err := DecodeCheckpoint(&r); err == nil {
				t.Errorf("%x %x was taken for a checkpoint", r.Key, r.Value)
			}
		}
	}
}

func FuzzDecodeCheckpoint(f *testing.F) {
	for _, w := range written {
		f.Add(bytesOf(w.key), bytesOf(w.value))
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		c, err := DecodeCheckpoint(&record.Record{Key: key, Value: value})
		if err != nil {
			return
		}
		sameKey := slices.Equal(key, kbin.AppendInt32(kbin.AppendString(kbin.AppendString(nil, c.Group), c.Topic), c.ID))
		sameOffsets := slices.Equal(value[:18], kbin.AppendInt64(kbin.AppendInt64([]byte{0, 0}, c.Upstream), c.Downstream))
		if !sameKey || !sameOffsets || c.Downstream < 0 {
			t.Errorf("%x %x gave %+v", key, value, c)
		}
	})
}
