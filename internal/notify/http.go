package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"tidemark/internal/human"
	"tidemark/offsets/alert"
)

const (
	maxHeaders     = 20
	maxHeaderBytes = 8192
	maxAnswer      = 64 << 10
)

// A redirect is not followed: it would take the headers, which are secrets, to a place that the admin did not name.
var client = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var reservedHeaders = []string{"Connection", "Content-Length", "Content-Type", "Host", "Idempotency-Key", "Transfer-Encoding"}

// poster posts JSON, for all the kinds that speak HTTP.
type poster struct {
	url    *url.URL
	header http.Header
}

func newPoster(to alert.Endpoint) (poster, error) {
	address, ok := parseURL(to.URL, "https", "http")
	if !ok {
		return poster{}, invalid("url", "Give a URL that starts with https:// or http://.")
	}
	header, err := parseHeaders(to.Headers)
	return poster{url: address, header: header}, err
}

// parseURL returns no error, since that of url.Parse repeats the URL.
func parseURL(text string, schemes ...string) (*url.URL, bool) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || !slices.Contains(schemes, address.Scheme) {
		return nil, false
	}
	if address.Port() != "" {
		port, err := strconv.ParseUint(address.Port(), 10, 16)
		return address, err == nil && port > 0
	}
	return address, true
}

// parseHeaders repeats no name of the user's either: a token is easily pasted in its place.
func parseHeaders(given map[string]string) (http.Header, error) {
	if len(given) > maxHeaders {
		return nil, invalid("headers", "Give at most %d headers.", maxHeaders)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, canonical := strings.TrimSpace(given[name]), http.CanonicalHeaderKey(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, invalid("headers", "The name of a header is a word like Authorization, with no space or colon.")
		case slices.Contains(reservedHeaders, canonical):
			return nil, invalid("headers", "Tidemark sets the header %s itself.", canonical)
		case header.Get(name) != "":
			return nil, invalid("headers", "Two headers have the same name.")
		case value == "":
			return nil, invalid("headers", "A header has no value.")
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, invalid("headers", "The value of a header holds a line break or another control character.")
		case len(name)+len(value) > maxHeaderBytes:
			return nil, invalid("headers", "A header is longer than %s bytes.", human.Number(maxHeaderBytes))
		}
		header.Set(name, value)
	}
	return header, nil
}

func (p poster) post(ctx context.Context, id string, body any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url.String(), bytes.NewReader(encode(body)))
	if err != nil {
		return failure(false, "The URL cannot be read.")
	}
	request.Header = p.header.Clone()
	if id != "" {
		request.Header.Set("Idempotency-Key", id)
	}
	response, err := client.Do(request)
	if err != nil {
		return unreachable(errors.Unwrap(err)) // the wrapper holds the URL
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswer) // so that the connection can be used again
	code := response.StatusCode
	if code < http.StatusMultipleChoices {
		return nil
	}
	retriable := code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return failure(retriable, "The destination answered %d %s.", code, http.StatusText(code))
}

func encode(body any) []byte {
	encoded, _ := json.Marshal(body) // cannot fail for this package's types
	return encoded
}
