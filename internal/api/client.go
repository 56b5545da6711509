package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// Client calls a Tidemark server.
type Client struct {
	URL, Token, Cluster string
}

// Call is one request.
type Call struct {
	Method, Path string
	Query        url.Values
	Body         io.Reader
}

// Get is a GET request.
func Get(path string, query url.Values) Call {
	return Call{Method: http.MethodGet, Path: path, Query: query}
}

// Post is a POST request with a JSON body.
func Post[T any](path string, query url.Values, body T) Call {
	encoded, _ := json.Marshal(body) // cannot fail for this package's types
	return Call{Method: http.MethodPost, Path: path, Query: query, Body: bytes.NewReader(encoded)}
}

// Put is a PUT request with a JSON body.
func Put[T any](path string, body T) Call {
	call := Post(path, nil, body)
	call.Method = http.MethodPut
	return call
}

// Open makes a call, and returns the body of its answer. A refusal comes back as an *Error.
func (c *Client) Open(ctx context.Context, call Call) (io.ReadCloser, error) {
	query := url.Values{}
	maps.Copy(query, call.Query)
	if c.Cluster != "" {
		query.Set("cluster", c.Cluster)
	}
	request, err := http.NewRequestWithContext(
		ctx, call.Method, strings.TrimRight(c.URL, "/")+Prefix+call.Path+"?"+query.Encode(), call.Body,
	)
	if err != nil {
		return nil, errors.New("TIDEMARK_URL is not a URL like http://127.0.0.1:8080")
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.Token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from Tidemark at %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return answerBody{response.Body}, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s, and not as Tidemark does", request.URL.Host, response.Status)
	}
	return nil, refusal
}

// CutOffError is why an answer has ended before it was whole.
type CutOffError struct{ Err error }

func (e *CutOffError) Error() string {
	return fmt.Sprintf("the answer was cut off (%v): what it shows has changed or been deleted, or the server or network has failed; "+
		"try again", e.Err)
}

func (e *CutOffError) Unwrap() error { return e.Err }

type answerBody struct{ io.ReadCloser }

func (b answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		err = &CutOffError{err}
	}
	return n, err
}

// Fetch makes a call, and decodes its answer.
func Fetch[T any](ctx context.Context, c *Client, call Call) (*T, error) {
	body, err := c.Open(ctx, call)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var answer T
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("reading Tidemark's answer: %w", err)
	}
	return &answer, nil
}
