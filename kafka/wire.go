package kafka

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxResponseBytes = 100 << 20

// send sends a request that sarama cannot, over the socket that sarama has opened, secured and signed in.
// That is safe because the caller has the connection to itself, and sarama reads only while a request of its own is under way.
// The request's version is lowered to the highest that the broker knows.
func (c *conn) send(request kmsg.Request, response kmsg.Response) error {
	return c.sendWithin(c.config.Net.ReadTimeout, request, response)
}

// sendWithin is send for a request that the broker may rightly be slow to answer.
func (c *conn) sendWithin(timeout time.Duration, request kmsg.Request, response kmsg.Response) error {
	return c.sendInto(func(size int) []byte { return make([]byte, size) }, timeout, request, response)
}

// sendInto is sendWithin with the memory that the answer is read into, and that the response then points into.
func (c *conn) sendInto(allocate func(size int) []byte, timeout time.Duration, request kmsg.Request, response kmsg.Response) error {
	highest, supported := c.versions[request.Key()]
	if !supported {
		return sarama.ErrUnsupportedVersion
	}
	request.SetVersion(min(request.GetVersion(), highest))
	response.SetVersion(request.GetVersion())

	// Sarama renews a SASL session that is about to expire only before a request of its own.
	if c.config.Net.SASL.Enable && time.Since(c.checkedAt) > maxIdleUnchecked {
		if err := c.fetchAPIVersions(); err != nil {
			return err
		}
	}
	if err := c.stream.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	c.correlationID++
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.config.ClientID))
	if _, err := c.stream.Write(formatter.AppendRequest(nil, request, c.correlationID)); err != nil {
		return err
	}
	frame, err := readFrame(c.stream, allocate)
	if err != nil {
		return err
	}
	if err := decodeResponse(frame, c.correlationID, response); err != nil {
		return err
	}
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, mutesConnection := throttled.Throttle(); mutesConnection && millis > 0 {
			c.mutedUntil = time.Now().Add(time.Duration(millis) * time.Millisecond)
		}
	}
	return nil
}

// readFrame reads one response, without its length.
func readFrame(stream io.Reader, allocate func(size int) []byte) ([]byte, error) {
	var size uint32
	if err := binary.Read(stream, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxResponseBytes {
		return nil, sarama.PacketDecodingError{Info: fmt.Sprintf("an answer of %d bytes", size)}
	}
	frame := allocate(int(size))
	_, err := io.ReadFull(stream, frame)
	return frame, err
}

func decodeResponse(frame []byte, correlationID int32, response kmsg.Response) error {
	reader := kbin.Reader{Src: frame}
	if reader.Int32() != correlationID {
		return sarama.PacketDecodingError{Info: "an answer to another request"}
	}
	if response.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	if err := response.ReadFrom(reader.Src); err != nil {
		return sarama.PacketDecodingError{Info: err.Error()}
	}
	return nil
}
