package serde

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/reflect/protoreflect"

	"tidemark/internal/human"
	"tidemark/offsets/format"
	"tidemark/offsets/record"
)

// chosen is a format that a user has chosen, ready for decoding.
type chosen struct {
	format.Format
	label       string // without the message's name
	descriptors *Descriptors
	message     protoreflect.MessageDescriptor
}

func prepare(f format.Format, descriptors *Descriptors) (chosen, error) {
	c := chosen{Format: f, label: format.Format{Wrapper: f.Wrapper, Encoding: f.Encoding}.String(), descriptors: descriptors}
	if f.Encoding == format.Protobuf {
		message, err := descriptors.types.FindMessageByName(protoreflect.FullName(f.Message))
		if err != nil {
			return c, fmt.Errorf("finding the message %s: %w", f.Message, err)
		}
		c.message = message.Descriptor()
	}
	return c, nil
}

func (c *chosen) misfit(err error) record.Decoded {
	return record.Decoded{Problem: fmt.Sprintf("it does not fit the chosen format, %s: %.300v", c.Format, err)}
}

var uuidText = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// toJSON decodes what is left once the wrapper is off. Numbers are big-endian, as Kafka's serializers write them.
func (c *chosen) toJSON(data []byte, only Members) ([]byte, error) {
	var w jsonWriter
	switch e := c.Encoding; {
	case e == format.MessagePack:
		return msgpackToJSON(data)
	case e == format.Protobuf:
		return c.descriptors.toJSON(c.message, data, only)
	case e == format.Int && len(data) == 4:
		w.int(int64(int32(binary.BigEndian.Uint32(data))))
	case e == format.Long && len(data) == 8:
		w.int(int64(binary.BigEndian.Uint64(data)))
	case e == format.Double && len(data) == 8:
		w.float(math.Float64frombits(binary.BigEndian.Uint64(data)), 64)
	case e == format.UUID && len(data) == 16:
		w.uuid(data)
	case e == format.UUID && uuidText.Match(data): // as Kafka's UUIDSerializer writes one
		w.text(data)
	default:
		size := map[format.Encoding]int{format.Int: 4, format.Long: 8, format.Double: 8, format.UUID: 16}[e]
		return nil, fmt.Errorf("it has %s, not %d", human.Count(len(data), "byte"), size)
	}
	return w.out, nil
}

// gzipReaders saves a search from allocating 40 KiB for each record.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func gunzip(data []byte) ([]byte, error) {
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if reader.Reset(bytes.NewReader(data)) != nil {
		return nil, errors.New("it does not start as gzip does")
	}
	unpacked, err := io.ReadAll(io.LimitReader(reader, maxDecoded+1))
	switch {
	case err != nil:
		return nil, errors.New("it is cut short or damaged")
	case len(unpacked) > maxDecoded:
		return nil, errors.New("it unpacks to more than 8 MiB, the most that is decoded")
	}
	return unpacked, nil
}

// window is what Kafka Streams puts after a windowed key. It leaves out the end of a time window, which follows from its size.
type window struct {
	format.Wrapper
	key        []byte
	start, end int64 // in milliseconds
	sequence   uint32
}

var windowSizes = map[format.Wrapper]int{format.TimeWindow: 8, format.SessionWindow: 16, format.WindowChangelog: 12}

func splitWindow(wrapper format.Wrapper, data []byte) (window, error) {
	size := windowSizes[wrapper]
	if len(data) < size {
		return window{}, fmt.Errorf("it has %s, and the window alone takes %d", human.Count(len(data), "byte"), size)
	}
	w, suffix := window{Wrapper: wrapper, key: data[:len(data)-size]}, data[len(data)-size:]
	w.start = int64(binary.BigEndian.Uint64(suffix))
	w.end = w.start
	if wrapper == format.SessionWindow { // whose end comes first
		w.start = int64(binary.BigEndian.Uint64(suffix[8:]))
	}
	if wrapper == format.WindowChangelog {
		w.sequence = binary.BigEndian.Uint32(suffix[8:])
	}
	if w.start < 0 || w.end < w.start || !onCalendar(w.end/1000) {
		return window{}, errors.New("its last bytes are not the times of a window")
	}
	return w, nil
}

// toJSON takes what decoding made of the key within.
func (w window) toJSON(key record.Decoded) []byte {
	out := newJSONWriter(w.key)
	out.raw("{")
	switch {
	case key.JSON != nil && key.Format != utf16Format:
		out.member("key")
		out.raw(string(key.JSON))
	case utf8.Valid(key.Or(w.key)):
		out.member("key")
		out.text(key.Or(w.key))
	default:
		out.member("key_base64")
		out.base64(w.key)
	}
	out.member("window_start")
	out.time(time.UnixMilli(w.start), time.RFC3339Nano)
	if w.Wrapper == format.SessionWindow {
		out.member("window_end")
		out.time(time.UnixMilli(w.end), time.RFC3339Nano)
	}
	if w.Wrapper == format.WindowChangelog {
		out.member("sequence")
		out.uint(uint64(w.sequence))
	}
	out.raw("}")
	return out.out
}
