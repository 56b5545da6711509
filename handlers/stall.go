package handlers

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
)

// StallTimeout is how long a client may make no progress, in taking an answer or in sending a request, before it is dropped.
const StallTimeout = time.Minute

// NewServer returns the web server for all of Tidemark, with its limits on slow clients.
func NewServer(config Config) *http.Server {
	return &http.Server{
		Handler: New(config), ConnContext: withSocket,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: uploadTime, IdleTimeout: 2 * time.Minute,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: StallTimeout}, // or a connection that takes nothing would hold all its streams
	}
}

// dropStalled ends any answer whose client has stopped taking it. Time in which there is nothing to send does not count.
func dropStalled(timeout time.Duration) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			w := &stallWriter{ResponseWriter: c.Response().Writer, timeout: timeout}
			c.Response().Writer = w
			// Under HTTP/1.0, which proxies still speak, an orderly close says that the answer is whole. So until it is,
			// any close is a reset. That also frees what the kernel holds for a stalled client.
			socket := ownSocket(c.Request())
			if socket != nil {
				_ = socket.SetLinger(0)
			}
			if err := next(c); err != nil {
				c.Error(err)
			}
			if w.err != nil {
				cutOff(c)
			}
			if socket != nil {
				_ = socket.SetLinger(-1)
			}
			w.setDeadline(time.Now().Add(timeout)) // for what net/http sends after we return
			return nil
		}
	}
}

// stallWriter gives each piece of an answer a deadline of its own.
type stallWriter struct {
	http.ResponseWriter
	timeout time.Duration
	err     error // the first, also if the handler has ignored it
}

func (w *stallWriter) Write(data []byte) (written int, _ error) {
	for piece := range slices.Chunk(data, 64<<10) {
		w.send(func() error {
			n, err := w.ResponseWriter.Write(piece)
			written += n
			return err
		})
	}
	return written, w.err
}

// FlushError is what http.ResponseController calls to flush.
func (w *stallWriter) FlushError() error {
	w.send(http.NewResponseController(w.ResponseWriter).Flush)
	return w.err
}

func (w *stallWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *stallWriter) send(write func() error) {
	if w.err == nil {
		w.setDeadline(time.Now().Add(w.timeout))
		w.err = write()
		w.setDeadline(time.Time{}) // HTTP/2 resets a stream at its deadline, even between writes
	}
}

func (w *stallWriter) setDeadline(at time.Time) {
	w.err = cmp.Or(w.err, http.NewResponseController(w.ResponseWriter).SetWriteDeadline(at))
}

// cutOff ends an answer that has begun so that no client can take it for whole. It does not return.
func cutOff(c echo.Context) {
	if socket := ownSocket(c.Request()); socket != nil {
		_ = socket.Close() // before TLS can say an orderly goodbye
	}
	panic(http.ErrAbortHandler)
}

type socketKey struct{}

func withSocket(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, socketKey{}, conn)
}

// ownSocket returns a request's socket, or nil if it shares that with others, as under HTTP/2.
func ownSocket(r *http.Request) *net.TCPConn {
	if r.ProtoMajor > 1 {
		return nil
	}
	socket, _ := r.Context().Value(socketKey{}).(*net.TCPConn)
	return socket
}
