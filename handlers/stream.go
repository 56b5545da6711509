package handlers

import (
	"bufio"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/offsets"
)

// slowestReader is how long a client may leave part of a stream unread. It holds a search's slot meanwhile.
const slowestReader = time.Minute

// trickle is an answer that is sent bit by bit, until the client leaves or the server shuts down.
type trickle struct {
	*bufio.Writer
	ctx     context.Context //nolint:containedctx // It lives for one request.
	cancel  context.CancelFunc
	request echo.Context
}

func (s *server) stream(c echo.Context) *trickle {
	c.Response().Header().Set("X-Accel-Buffering", "no")
	ctx, cancel := context.WithCancel(c.Request().Context())
	go func() {
		select {
		case <-s.Closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return &trickle{Writer: bufio.NewWriterSize(patient{c.Response()}, 32<<10), ctx: ctx, cancel: cancel, request: c}
}

// patient sends each write at once, and waits only so long for it to be taken.
type patient struct{ http.ResponseWriter }

func (p patient) Write(data []byte) (int, error) {
	control := http.NewResponseController(p.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(slowestReader))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	n, err := p.ResponseWriter.Write(data)
	if err == nil {
		err = control.Flush()
	}
	return n, err
}

// describe words what ended the stream.
func (t *trickle) describe(err error) (int, *offsets.Error) {
	if t.ctx.Err() != nil || t.Flush() != nil {
		err = offsets.Unavailable.Errorf("The server is shutting down.")
	}
	return describe(t.ctx, t.request.Path(), err)
}

func (t *trickle) end() {
	_ = t.Flush()
	t.cancel()
}
