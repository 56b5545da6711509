package handlers

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"tidemark/internal/human"
	"tidemark/internal/spool"
	"tidemark/internal/usererr"
)

const (
	smallBody   = 64 << 10 // stays in memory, and waits for nothing
	mediumBody  = 1 << 20  // does not wait for larger ones
	uploadSpace = 2 << 30  // of temporary files, for all bodies together
	uploadTime  = 10 * time.Minute
)

// uploads takes in the body of every request. Once parsed, a body costs many times its size, so those that are not small
// wait in temporary files and are worked on in turn. A slow sender holds no turn, only the space of what it has sent.
type uploads struct {
	space         *semaphore.Weighted // in bytes
	medium, large *semaphore.Weighted // a turn each
	stall         time.Duration
}

func newUploads(space int64, stall time.Duration) *uploads {
	return &uploads{semaphore.NewWeighted(space), semaphore.NewWeighted(1), semaphore.NewWeighted(1), stall}
}

var errNoUploadSpace = usererr.Busy.Errorf("Too many large uploads are waiting. Try again in a minute.")

// accept calls the handler once the whole body has arrived within a limit, and it is the request's turn.
func (u *uploads) accept(limit bodyLimit) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Request().Body == http.NoBody {
				return next(c)
			}
			body := &upload{Buffer: spool.New(smallBody), space: u.space}
			defer body.discard()
			if err := u.receive(c, limit, body); err != nil {
				c.Response().Header().Set("Connection", "close") // or net/http would wait for more of the body before it answers
				return err
			}
			endTurn, err := u.awaitTurn(c, body.Size())
			if err != nil {
				return err
			}
			defer endTurn()
			c.Response().Before(endTurn) // the client may be slow to take the answer
			defer removeFormFiles(c)
			c.Request().Body = io.NopCloser(body.Reader())
			return next(c)
		}
	}
}

// receive reads a body to its end. One that says how long it is gets any refusal before it has been sent.
func (u *uploads) receive(c echo.Context, limit bodyLimit, body *upload) error {
	declared := c.Request().ContentLength
	if declared > limit.most() {
		return limit.refusal()
	}
	if declared > smallBody {
		if !u.space.TryAcquire(declared) {
			return errNoUploadSpace
		}
		u.space.Release(declared)
	}
	from := &senderReader{c.Request().Body, http.NewResponseController(c.Response()), u.stall, time.Now().Add(uploadTime)}
	start, err := io.ReadAll(io.LimitReader(from, smallBody))
	if err != nil {
		return err
	}
	size := limit.sizeFor(start)
	if declared > size {
		return limit.refusal()
	}
	if _, err = body.Write(start); err == nil && len(start) == smallBody {
		_, err = io.Copy(body, io.LimitReader(from, size+1-smallBody))
	}
	switch {
	case err != nil:
		return err
	case body.Size() > size:
		return limit.refusal()
	case limit.check != nil && body.Size() > smallBody:
		return limit.check(body.Reader())
	}
	return nil
}

func (u *uploads) awaitTurn(c echo.Context, size int64) (end func(), err error) {
	turn := u.large
	switch {
	case size <= smallBody:
		return func() {}, nil
	case size <= mediumBody:
		turn = u.medium
	}
	return sync.OnceFunc(func() { turn.Release(1) }), turn.Acquire(c.Request().Context(), 1)
}

// removeFormFiles does what net/http would, if the request were not a copy of its own.
func removeFormFiles(c echo.Context) {
	if form := c.Request().MultipartForm; form != nil {
		_ = form.RemoveAll()
	}
}

// upload is a body that takes its share of the space as it arrives.
type upload struct {
	*spool.Buffer
	space *semaphore.Weighted
	taken int64
}

func (b *upload) Write(data []byte) (int, error) {
	if size := b.Size() + int64(len(data)); size > smallBody {
		if !b.space.TryAcquire(size - b.taken) {
			return 0, errNoUploadSpace
		}
		b.taken = size
	}
	n, err := b.Buffer.Write(data)
	if err != nil {
		slog.Error("an upload was refused", "error", err)
		return n, usererr.Unavailable.Errorf("The server's folder for temporary files is full or cannot be written. Its log has the cause.")
	}
	return n, nil
}

func (b *upload) discard() {
	b.Close()
	b.space.Release(b.taken)
}

// senderReader reads a body for as long as its sender makes progress. Its errors are worded for the sender.
type senderReader struct {
	body    io.Reader
	control *http.ResponseController
	stall   time.Duration
	end     time.Time
}

func (r *senderReader) Read(p []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(min(r.stall, time.Until(r.end))))
	n, err := r.body.Read(p)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		_ = r.control.SetReadDeadline(time.Time{}) // which would cancel the request while it is worked on
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = echo.NewHTTPError(http.StatusRequestTimeout,
			"The upload stood still for "+human.Duration(r.stall)+", or took more than "+human.Duration(uploadTime)+".")
	default:
		err = echo.NewHTTPError(http.StatusBadRequest, "The upload was cut short.")
	}
	return n, err
}

// ignoreBodyOfGet keeps a form from being read out of a request that has passed no limit.
func ignoreBodyOfGet(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if r := c.Request(); r.Method == http.MethodGet {
			r.Body = http.NoBody
		}
		return next(c)
	}
}
