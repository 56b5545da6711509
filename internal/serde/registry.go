package serde

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	maxReferences   = 200              // of one schema
)

// Registry reads schemas from a Confluent-compatible schema registry, and keeps them.
type Registry struct {
	url    *url.URL
	client *http.Client
	loads  singleflight.Group

	mu       sync.RWMutex
	schemas  map[uint32]*schema
	failures map[uint32]error
	down     error // what every other id would fail with
	forgetAt time.Time
}

// NewRegistry returns a client of the registry at a URL, which may hold a user and password.
func NewRegistry(address *url.URL, transport http.RoundTripper) *Registry {
	return &Registry{url: address, client: &http.Client{Transport: transport, Timeout: registryTimeout}, schemas: map[uint32]*schema{}}
}

// source is a schema as the registry has it.
type source struct {
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`

	name string // under which it is referred to
}

var errUnreachable = errors.New("the schema registry cannot be reached")

func (r *Registry) known(id uint32) (*schema, error) {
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

func (r *Registry) schema(ctx context.Context, id uint32) (*schema, error) {
	if s, err := r.known(id); s != nil || err != nil {
		return s, err
	}
	loaded := r.loads.DoChan(fmt.Sprint(id), func() (any, error) {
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

func (r *Registry) keep(id uint32, s *schema, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.schemas[id] = s
		return
	}
	if time.Now().After(r.forgetAt) {
		r.failures, r.down, r.forgetAt = map[uint32]error{}, nil, time.Now().Add(retrySchemas)
	}
	r.failures[id] = err
	if errors.Is(err, errUnreachable) {
		r.down = err
	} else if len(r.failures) >= maxFailures {
		r.down = errors.New("too many ids were unknown to the schema registry, so it is not asked for a moment")
	}
}

func (r *Registry) load(ctx context.Context, id uint32) (*schema, error) {
	root, err := r.get(ctx, "schemas", "ids", fmt.Sprint(id))
	if err != nil {
		return nil, err
	}
	var sources []*source // each after those that it refers to
	seen := map[string]bool{}
	var add func(*source) error
	add = func(s *source) error {
		for _, ref := range s.References {
			if seen[ref.Name] {
				continue
			}
			seen[ref.Name] = true
			if len(seen) > maxReferences {
				return fmt.Errorf("it refers to more than %d others", maxReferences)
			}
			referred, err := r.get(ctx, "subjects", url.PathEscape(ref.Subject), "versions", fmt.Sprint(ref.Version))
			if err == nil {
				referred.name, err = ref.Name, add(referred)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", ref.Name, err)
			}
		}
		sources = append(sources, s)
		return nil
	}
	if err := add(root); err != nil {
		return nil, err
	}
	return compile(ctx, sources)
}

func (r *Registry) get(ctx context.Context, path ...string) (*source, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.JoinPath(path...).String(), nil)
	if err != nil {
		return nil, errUnreachable
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, errors.Unwrap(err)) // which leaves out the URL
	}
	defer func() { _ = response.Body.Close() }()
	var s source
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, errors.New("the schema registry does not have it")
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the schema registry answered %s", response.Status)
	case json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&s) != nil:
		return nil, errors.New("the schema registry's answer cannot be read")
	}
	return &s, nil
}
