package serde

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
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
	url    *url.URL
	client *http.Client
	loads  singleflight.Group

	mu       sync.RWMutex
	schemas  map[schemaID]*schema
	failures map[schemaID]error
	down     error // what every other id would fail with
	forgetAt time.Time
}

// NewRegistry returns a client of the registry at a URL, which may hold a user and password.
func NewRegistry(address *url.URL, transport http.RoundTripper) *Registry {
	return &Registry{url: address, client: &http.Client{Transport: transport, Timeout: registryTimeout}, schemas: map[schemaID]*schema{}}
}

func (r *Registry) known(id schemaID) (*schema, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch s := r.schemas[id]; {
	case s != nil || time.Now().After(r.forgetAt):
		return s, nil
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
		r.schemas[id] = s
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
