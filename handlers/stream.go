package handlers

import (
	"bufio"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"tidemark/internal/usererr"
)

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
	return &stream{Writer: bufio.NewWriterSize(flushingWriter{c.Response()}, 32<<10), ctx: ctx, cancel: cancel, request: c}
}

// flushingWriter sends each write at once.
type flushingWriter struct{ response *echo.Response }

func (w flushingWriter) Write(data []byte) (int, error) {
	n, err := w.response.Write(data)
	if err == nil {
		err = http.NewResponseController(w.response.Writer).Flush() // Echo's own Flush drops the error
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
