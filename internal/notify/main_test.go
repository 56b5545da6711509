package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

func TestMain(m *testing.M) { Main(m) }

const (
	groupURL   = "https://tidemark.test/group?name=billing"
	runbookURL = "https://wiki.test/billing"
)

func billing(state alert.State) alert.Item {
	return alert.Item{
		State: state, Key: "7/billing", Group: "billing", Text: "Its lag is 12,000.", URL: groupURL,
		Since: time.Now().Add(-10 * time.Minute).Truncate(time.Second), Team: "payments", Runbook: runbookURL,
	}
}

func noticeOf(items ...alert.Item) *alert.Notice {
	return &alert.Notice{Cluster: "east", Rule: "Billing lags", Time: time.Now(), Items: items}
}

// fullNotice has as many items as a notice can, each with a name of about this many bytes in every part.
func fullNotice(state alert.State, length int) *alert.Notice {
	notice := noticeOf()
	for i := range 50 {
		name := fmt.Sprint(strings.Repeat("é", length/2), i)
		notice.Add(alert.Item{
			State: state, Key: name, Group: name, Text: name, URL: groupURL + name, Team: name, Runbook: runbookURL + name,
		})
	}
	return notice
}

func sender(t *testing.T, to alert.Endpoint) Sender {
	t.Helper()
	s, err := New(to)
	Check(t, err)
	return s
}

// receiver is an HTTP server that keeps the requests that it gets.
type receiver struct {
	URL string

	mu       sync.Mutex
	requests []request
}

type request struct {
	path   string
	header http.Header
	body   string
}

// newReceiver answers each request with the status that answer gives for its body, or with 202 if answer is nil.
func newReceiver(t *testing.T, answer func(body string) int) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		r.requests = append(r.requests, request{req.URL.RequestURI(), req.Header, string(body)})
		r.mu.Unlock()
		status := http.StatusAccepted
		if answer != nil {
			status = answer(string(body))
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *receiver) got() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// posted sends a notice to a destination of some kind, and returns the body of its one request.
func posted(t *testing.T, kind alert.Medium, notice *alert.Notice) string {
	t.Helper()
	r := newReceiver(t, nil)
	Check(t, sender(t, alert.Endpoint{Kind: kind, URL: r.URL}).Send(t.Context(), "1", notice))
	Equal(t, "requests", len(r.got()), 1)
	return r.got()[0].body
}

func decode[T any](t *testing.T, body string) (value T) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(body), &value))
	return value
}

func wantFailure(t *testing.T, err error, retriable bool, message string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", message)
	}
	Contains(t, err.Error(), message)
	Equal(t, "retriable", Retriable(err), retriable)
	if strings.Contains(err.Error(), "secret") {
		t.Fatalf("a secret in %q", err)
	}
}
