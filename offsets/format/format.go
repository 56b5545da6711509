// Package format holds the formats that users choose for a topic's keys and values, where the bytes cannot tell.
package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"tidemark/internal/usererr"
	"tidemark/offsets/record"
)

// Encoding is how a serializer turned a key or value into bytes.
type Encoding string

// The encodings.
const (
	Auto        Encoding = ""    // by the schema that the record names, or else as it is
	Raw         Encoding = "raw" // as it is, even if it seems to name a schema
	Int         Encoding = "int"
	Long        Encoding = "long"
	Double      Encoding = "double"
	UUID        Encoding = "uuid"
	MessagePack Encoding = "msgpack"
	Protobuf    Encoding = "protobuf" // a message of the topic's descriptor file
)

// Encodings lists the encodings.
func Encodings() []Encoding {
	return []Encoding{Auto, Raw, Int, Long, Double, UUID, MessagePack, Protobuf}
}

// Wrapper is what lies around the encoded bytes.
type Wrapper string

// The wrappers. The windows are those of Kafka Streams.
const (
	None            Wrapper = ""
	Gzip            Wrapper = "gzip"
	TimeWindow      Wrapper = "time-window"
	SessionWindow   Wrapper = "session-window"
	WindowChangelog Wrapper = "window-changelog" // of a window store
)

// Wrappers lists the wrappers.
func Wrappers() []Wrapper { return []Wrapper{None, Gzip, TimeWindow, SessionWindow, WindowChangelog} }

// Format is how a topic's keys or its values are decoded. The zero value is what a topic has until somebody chooses.
type Format struct {
	Wrapper  Wrapper
	Encoding Encoding
	Message  string // of Protobuf
}

// MaxMessageName is the length of the longest full name of a Protobuf message.
const MaxMessageName = 500

var messageName = regexp.MustCompile(`^[\w.]*$`)

// Parse reads a format as String writes it, like long, gzip, time-window+long or protobuf:shop.Order.
func Parse(text string) (Format, error) {
	names, message, _ := strings.Cut(text, ":")
	names = strings.ToLower(strings.ReplaceAll(names, " ", ""))
	wrapper, encoding, both := strings.Cut(names, "+")
	if !both && !slices.Contains(Wrappers(), Wrapper(wrapper)) {
		wrapper, encoding = "", names
	}
	if encoding == "auto" {
		encoding = ""
	}
	f := Format{Wrapper(wrapper), Encoding(encoding), strings.TrimLeft(strings.TrimSpace(message), ".")}
	switch {
	case !slices.Contains(Wrappers(), f.Wrapper) || !slices.Contains(Encodings(), f.Encoding):
		return Format{}, usererr.Invalid.Errorf("%.60q is not a format. Those are auto, raw, int, long, double, uuid, msgpack and "+
			"protobuf:MESSAGE, alone or inside gzip, time-window, session-window or window-changelog, like time-window+long.", text)
	case f.Message != "" && f.Encoding != Protobuf:
		return Format{}, usererr.Invalid.Errorf("Only Protobuf takes the name of a message.")
	case len(f.Message) > MaxMessageName || !messageName.MatchString(f.Message):
		return Format{}, usererr.Invalid.Errorf("%.60q is not the name of a Protobuf message, like shop.Order.", f.Message)
	}
	return f, nil
}

func (f Format) String() string {
	text := cmp.Or(strings.Trim(string(f.Wrapper)+"+"+string(f.Encoding), "+"), "auto")
	if f.Message != "" {
		text += ":" + f.Message
	}
	return text
}

// MaxDescriptorSize is the size of the largest descriptor file.
const MaxDescriptorSize = 4 << 20

// ErrDescriptorTooLarge refuses a file of more than MaxDescriptorSize.
var ErrDescriptorTooLarge = usererr.InField("descriptor", usererr.Invalid.Errorf(
	"The descriptor file is larger than 4 MiB. Build it from just the files that the topic's messages need, without source info."))

// Descriptor is a file that describes Protobuf messages: a FileDescriptorSet, or the text of one .proto file.
type Descriptor struct {
	Name    string
	SHA256  string // of the content, in hex; empty if there is no file
	Content []byte // of a file that has just been sent
}

// Choice is the formats of one topic.
type Choice struct {
	Topic      string
	Key, Value Format
	Descriptor Descriptor
	SetBy      string
	SetAt      time.Time
}

// IsAuto reports whether nothing is chosen.
func (c Choice) IsAuto() bool { return c.Key == Format{} && c.Value == Format{} }

// NeedsDescriptor reports whether keys or values are Protobuf.
func (c Choice) NeedsDescriptor() bool {
	return c.Key.Encoding == Protobuf || c.Value.Encoding == Protobuf
}

func (c Choice) String() string {
	text := "keys as " + c.Key.String() + ", values as " + c.Value.String()
	if d := c.Descriptor; d.SHA256 != "" {
		text += ", with " + d.Name + " (SHA-256 " + d.SHA256[:12] + ")"
	}
	return text
}

// Trial is what some formats make of a topic's newest records.
type Trial struct {
	Stored, Tried Choice
	Messages      []string     // that the descriptor file has
	Page          *record.Page // nil if they could not be tried
}
