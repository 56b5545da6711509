package handlers

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	. "tidemark/internal/testenv"
)

// serveOne serves a handler at /api/, behind what all routes share.
func serveOne(t *testing.T, stall time.Duration, http2 bool, handler echo.HandlerFunc, more ...echo.MiddlewareFunc) *httptest.Server {
	e := echo.New()
	e.HTTPErrorHandler = new(server).renderError
	e.Pre(dropStalled(stall), ignoreBodyOfGet)
	e.Any("/api/", handler, more...)
	s := httptest.NewUnstartedServer(e)
	s.Config.ConnContext = withSocket
	t.Cleanup(s.Close)
	if s.EnableHTTP2 = http2; http2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

// dial sends the start of a request, as it is.
func dial(t *testing.T, s *httptest.Server, request string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Listener.Addr().String())
	Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, request)
	Check(t, err)
	return conn
}

// onEachProtocol gives a test a way to serve a handler and ask for its answer.
func onEachProtocol(t *testing.T, test func(t *testing.T, get func(time.Duration, echo.HandlerFunc) io.Reader)) {
	for _, protocol := range []string{"1.0", "1.1", "2"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, func(stall time.Duration, handler echo.HandlerFunc) io.Reader {
				s := serveOne(t, stall, protocol == "2", handler)
				var response *http.Response
				var err error
				if protocol == "2" {
					response, err = s.Client().Get(s.URL + "/api/") //nolint:noctx // The server's end ends it.
				} else {
					response, err = http.ReadResponse(bufio.NewReader(dial(t, s, "GET /api/ HTTP/"+protocol+"\r\nHost: x\r\n\r\n")), nil)
				}
				Check(t, err)
				t.Cleanup(func() { _ = response.Body.Close() })
				return response.Body
			})
		})
	}
}

func TestAStalledClientIsDroppedAndCanTell(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, get func(time.Duration, echo.HandlerFunc) io.Reader) {
		dropped := make(chan struct{})
		body := get(2*time.Second, func(c echo.Context) error {
			defer close(dropped)
			for piece, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = c.Response().Write(piece)
			}
			return nil // as a handler that ignores the failure
		})
		<-dropped
		_, err := io.Copy(io.Discard, body)
		Equal(t, "reading the rest fails", err != nil, true)
	})
}

func TestAnAnswerThatFailsHalfwayNeverLooksWhole(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, get func(time.Duration, echo.HandlerFunc) io.Reader) {
		begun := make(chan struct{})
		body := get(time.Minute, func(c echo.Context) error {
			_, _ = io.WriteString(c.Response(), "billing,orders,0,7\n")
			c.Response().Flush()
			<-begun
			return echo.ErrServiceUnavailable
		})
		close(begun)
		_, err := io.Copy(io.Discard, body)
		Equal(t, "reading fails", err != nil, true)
	})
}

func TestAStreamWithNothingToSendIsNoStall(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, get func(time.Duration, echo.HandlerFunc) io.Reader) {
		const stall = 2 * time.Second
		text, err := io.ReadAll(get(stall, func(c echo.Context) error {
			_, first := io.WriteString(c.Response(), "before ")
			c.Response().Flush()
			time.Sleep(stall + stall/4) // the pause is what is tested
			_, second := io.WriteString(c.Response(), strings.Repeat("after", 2))
			return errors.Join(first, second)
		}))
		Check(t, err)
		Equal(t, "the answer", string(text), "before afterafter")
	})
}
