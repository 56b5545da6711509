package serde

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	registryTimeout = 5 * time.Second
	retrySchemas    = 30 * time.Second // after which failures are forgotten
	maxFailures     = 100              // in that time; binary data can look like countless ids
)

// Registry reads schemas from a Confluent-compatible schema registry, and keeps them.
type Registry struct {
	urls   []*url.URL
	chosen atomic.Int32 // the URL that answered last
	client *http.Client
	loads  singleflight.Group

	schemas atomic.Pointer[map[schemaID]*schema] // replaced whole, so that the readers of a search share no lock

	mu       sync.RWMutex
	failures map[schemaID]error
	down     error // what every other id would fail with
	forgetAt time.Time
}

// NewRegistry returns a client of the registry at a URL, which may hold a user and password.
// When one of its URLs cannot be reached, the next is tried.
func NewRegistry(address *url.URL, transport http.RoundTripper, others ...*url.URL) *Registry {
	r := &Registry{urls: append([]*url.URL{address}, others...), client: &http.Client{Transport: transport, Timeout: registryTimeout}}
	r.schemas.Store(&map[schemaID]*schema{})
	return r
}

// Try asks each of the registry's URLs for a subject, and yields its host with the outcome.
func (r *Registry) Try(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, address := range r.urls {
			_, err := getFrom[[]string](ctx, r.client, address, url.Values{"limit": {"1"}}, "subjects")
			if errors.Is(err, statusError(http.StatusNotFound)) {
				err = errors.New("there is no schema registry at that path")
			}
			if !yield(address.Host, err) {
				return
			}
		}
	}
}

func (r *Registry) known(id schemaID) (*schema, error) {
	if s := (*r.schemas.Load())[id]; s != nil {
		return s, nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch {
	case time.Now().After(r.forgetAt):
		return nil, nil
	case r.failures[id] != nil:
		return nil, r.failures[id]
	}
	return nil, r.down
}

func (r *Registry) schema(ctx context.Context, id schemaID) (*schema, error) {
	if s, err := r.known(id); s != nil || err != nil {
		return s, err
	}
	loaded := r.loads.DoChan(id.String()+"/"+id.subject(), func() (any, error) {
		s, err := r.load(context.WithoutCancel(ctx), id)
		r.keep(id, s, err)
		return s, err
	})
	select {
	case result := <-loaded:
		s, _ := result.Val.(*schema)
		return s, result.Err
	case <-ctx.Done():
		return nil, errors.New("the schema registry did not answer in time")
	}
}

func (r *Registry) keep(id schemaID, s *schema, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		schemas := maps.Clone(*r.schemas.Load())
		schemas[id] = s
		r.schemas.Store(&schemas)
		return
	}
	if time.Now().After(r.forgetAt) {
		r.failures, r.down, r.forgetAt = map[schemaID]error{}, nil, time.Now().Add(retrySchemas)
	}
	r.failures[id] = err
	if errors.Is(err, errUnreachable) {
		r.down = err
	} else if len(r.failures) >= maxFailures {
		r.down = errors.New("too many ids were unknown to the schema registry, so it is not asked for a moment")
	}
}
