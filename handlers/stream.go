package handlers

import (
	"bufio"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/usererr"
)

// writeTimeout is how long a client may leave part of a stream unread. It holds a search's slot meanwhile.
const writeTimeout = time.Minute

// stream is an answer that is sent bit by bit, until the client leaves or the server shuts down.
type stream struct {
	*bufio.Writer
	ctx     context.Context //nolint:containedctx // It lives for one request.
	cancel  context.CancelFunc
	request echo.Context
}

func (s *server) openStream(c echo.Context) *stream {
	c.Response().Header().Set("X-Accel-Buffering", "no")
	ctx, cancel := context.WithCancel(c.Request().Context())
	go func() {
		select {
		case <-s.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return &stream{Writer: bufio.NewWriterSize(deadlineWriter{c.Response()}, 32<<10), ctx: ctx, cancel: cancel, request: c}
}

// deadlineWriter sends each write at once, and waits only so long for it to be taken.
type deadlineWriter struct{ http.ResponseWriter }

func (p deadlineWriter) Write(data []byte) (int, error) {
	control := http.NewResponseController(p.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	n, err := p.ResponseWriter.Write(data)
	if err == nil {
		err = control.Flush()
	}
	return n, err
}

// describe words what ended the stream.
func (t *stream) describe(err error) (int, *usererr.Error) {
	if t.ctx.Err() != nil || t.Flush() != nil {
		err = usererr.Unavailable.Errorf("The server is shutting down.")
	}
	return classifyError(t.ctx, t.request.Path(), err)
}

func (t *stream) end() {
	_ = t.Flush()
	t.cancel()
}
