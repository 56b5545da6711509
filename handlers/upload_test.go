package handlers

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	. "tidemark/internal/testenv"
	"tidemark/offsets/files"
)

func countBytes(c echo.Context) error {
	n, err := io.Copy(io.Discard, c.Request().Body)
	if err != nil {
		return err
	}
	return c.String(http.StatusOK, fmt.Sprint(n))
}

// announce starts an upload of some length, and sends part of it.
func announce(t *testing.T, s *httptest.Server, length int, part string) net.Conn {
	return dial(t, s, fmt.Sprintf("POST /api/ HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", length, part))
}

func answerOn(t *testing.T, conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Check(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	Check(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func send(t *testing.T, s *httptest.Server, body string) string {
	return answerOn(t, announce(t, s, len(body), body))
}

func filler(size int) string { return strings.Repeat("x", size) }

// hasFree reports whether so much of the space is not taken.
func (u *uploads) hasFree(size int64) bool {
	if !u.space.TryAcquire(size) {
		return false
	}
	u.space.Release(size)
	return true
}

func TestLargeBodiesTakeTurnsAndSmallerOnesPass(t *testing.T) {
	const size, senders = mediumBody + 1, 3
	var working, most atomic.Int32
	u, proceed := newUploads(uploadSpace, time.Minute), make(chan struct{})
	s := serveOne(t, time.Minute, false, func(c echo.Context) error {
		if c.Request().ContentLength == size {
			most.Store(max(most.Load(), working.Add(1)))
			<-proceed
			working.Add(-1)
		}
		return countBytes(c)
	}, u.accept(pageForm))
	var large sync.WaitGroup
	for range senders {
		large.Go(func() { Equal(t, "a large one's answer", send(t, s, filler(size)), fmt.Sprint("200 ", size)) })
	}
	Eventually(t, "all to arrive", func() bool { return working.Load() > 0 && !u.hasFree(uploadSpace-senders*size+1) })
	for _, smaller := range []int{1, smallBody, smallBody + 1, mediumBody} {
		Equal(t, "a smaller one's answer", send(t, s, filler(smaller)), fmt.Sprint("200 ", smaller))
	}
	close(proceed)
	large.Wait()
	Equal(t, "large ones worked on at once", most.Load(), 1)
	Eventually(t, "the space to be given back", func() bool { return u.hasFree(uploadSpace) })
}

func TestSlowSendersAndReadersHoldNoTurn(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	const size = 2 << 20
	u, answering := newUploads(4*size, time.Hour), make(chan struct{})
	s := serveOne(t, time.Hour, false, func(c echo.Context) (err error) {
		if c.Request().ContentLength == size {
			return countBytes(c)
		}
		close(answering)
		for piece := make([]byte, 1<<20); err == nil; {
			_, err = c.Response().Write(piece)
		}
		return nil
	}, u.accept(pageForm))
	for range 10 {
		announce(t, s, size, filler(2*smallBody))
	}
	announce(t, s, size+1, filler(size+1))
	<-answering
	Equal(t, "the answer", send(t, s, filler(size)), fmt.Sprint("200 ", size))
	left, err := os.ReadDir(folder)
	Check(t, err)
	Equal(t, "files that a crash would leave", len(left), 0)
}

func TestAStalledSenderIsDropped(t *testing.T) {
	u := newUploads(uploadSpace, 100*time.Millisecond)
	s := serveOne(t, time.Minute, false, countBytes, u.accept(pageForm))
	Contains(t, answerOn(t, announce(t, s, 100, "a start")), "408", "stood still")
}

func TestRefusalsComeBeforeTheBodyIsSent(t *testing.T) {
	u := newUploads(files.MaxSnapshotSize, time.Hour)
	s := serveOne(t, time.Minute, false, countBytes, u.accept(offsetFileBody))
	Contains(t, answerOn(t, announce(t, s, files.MaxSnapshotSize+1, "")), "413", "larger than 256 MiB", `"field":"file"`)
	Contains(t, answerOn(t, announce(t, s, files.MaxSize+1, filler(smallBody))), "413", "larger than 256 MiB")

	announce(t, s, files.MaxSnapshotSize, `{"format": "tidemark-snapshot",`+filler(2*smallBody))
	Eventually(t, "a larger snapshot to be let in", func() bool { return !u.hasFree(files.MaxSnapshotSize - 2*smallBody) })
	Contains(t, answerOn(t, announce(t, s, files.MaxSnapshotSize, "")), "429", "Too many large uploads")
}

func TestUploadWithNoFolderForItsFileSaysSo(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	s := serveOne(t, time.Minute, false, countBytes, newUploads(uploadSpace, time.Minute).accept(pageForm))
	Equal(t, "a small one's answer", send(t, s, "x"), "200 1")
	Contains(t, send(t, s, filler(smallBody+1)), "503", "temporary files")
}

func TestJSONIsRefusedOnlyIfDenserThanAnyRealRequest(t *testing.T) {
	full := func(item string) io.Reader {
		return strings.NewReader(`{"offsets":[` + strings.Repeat(item+",", maxJSONBody/(len(item)+1)) + item + "]}")
	}
	Check(t, countValues(full(`{"group":"g","topic":"t","partition":0,"offset":0}`)))
	for _, item := range []string{`{}`, `0`} {
		Contains(t, fmt.Sprint(countValues(full(item))), "413", "400,000 JSON objects")
	}
}
