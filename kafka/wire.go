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
	return c.sendInto(newFrame, timeout, request, response)
}

// sendInto is sendWithin with the memory that the answer is read into, and that the response then points into.
func (c *conn) sendInto(allocate func(size int) []byte, timeout time.Duration, request kmsg.Request, response kmsg.Response) error {
	first, err := c.writeRequests(timeout, request)
	if err != nil {
		return err
	}
	response.SetVersion(request.GetVersion())
	return c.readResponse(allocate, first, response)
}

// sendAll sends requests without waiting for their answers, which a broker gives in order. With an error, it returns those that came.
func (c *conn) sendAll(requests []kmsg.Request) (responses []kmsg.Response, err error) {
	first, err := c.writeRequests(c.config.Net.ReadTimeout, requests...)
	if err != nil {
		return nil, err
	}
	for i, request := range requests {
		response := request.ResponseKind()
		if err := c.readResponse(newFrame, first+int32(i), response); err != nil {
			return responses, err
		}
		responses = append(responses, response)
		if err := c.stream.SetDeadline(time.Now().Add(c.config.Net.ReadTimeout)); err != nil {
			return responses, err
		}
	}
	return responses, nil
}

// writeRequests returns the correlation id of the first request. The time-out runs until its answer has come.
func (c *conn) writeRequests(timeout time.Duration, requests ...kmsg.Request) (first int32, err error) {
	if err := c.renewSession(); err != nil {
		return 0, unsentError{err}
	}
	formatter, first := kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.config.ClientID)), c.correlationID+1
	var frames []byte
	for _, request := range requests {
		highest, supported := c.versions[request.Key()]
		if !supported {
			return 0, sarama.ErrUnsupportedVersion
		}
		request.SetVersion(min(request.GetVersion(), highest))
		c.correlationID++
		frames = append(frames, formatter.AppendRequest(nil, request, c.correlationID)...)
	}
	if err := c.stream.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	_, err = c.stream.Write(frames)
	return first, err
}

func (c *conn) readResponse(allocate func(size int) []byte, correlationID int32, response kmsg.Response) error {
	frame, err := readFrame(c.stream, allocate)
	if err != nil {
		return err
	}
	if err := decodeResponse(frame, correlationID, response); err != nil {
		return err
	}
	if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, mutesConnection := throttled.Throttle(); mutesConnection && millis > 0 {
			c.mutedUntil = time.Now().Add(time.Duration(millis) * time.Millisecond)
		}
	}
	return nil
}

func newFrame(size int) []byte { return make([]byte, size) }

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
