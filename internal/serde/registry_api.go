package serde

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxReferences = 200 // of one schema

// source is a schema as the registry has it.
type source struct {
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	Subject    string `json:"subject"` // which older registries leave out, and all do for a GUID
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`

	name string // under which it is referred to
}

var errUnreachable = errors.New("the schema registry cannot be reached")

// statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string {
	if e == http.StatusNotFound {
		return "the schema registry does not have it"
	}
	return fmt.Sprintf("the schema registry answered %d %s", int(e), http.StatusText(int(e)))
}

// isRefusal reports whether the registry lacks something or will not tell, as opposed to failing for the moment.
func isRefusal(err error) bool {
	status, _ := errors.AsType[statusError](err)
	return status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

// load reads a schema with all that it refers to, and compiles it.
func (r *Registry) load(ctx context.Context, id schemaID) (*schema, error) {
	root, err := r.getSchema(ctx, id)
	if err != nil {
		return nil, err
	}
	if root.Subject == "" && len(root.References) > 0 {
		if root.Subject, err = r.findSubject(ctx, id); err != nil {
			return nil, err
		}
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
			referred, err := r.getVersion(ctx, inContextOf(s.Subject, ref.Subject), ref.Version)
			if err == nil {
				referred.name, err = ref.Name, add(&referred)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", ref.Name, err)
			}
		}
		sources = append(sources, s)
		return nil
	}
	root.name = "registry-schema.proto"
	if err := add(&root); err != nil {
		return nil, err
	}
	return compile(ctx, sources)
}

// getSchema asks as the registry's own deserializers do. Given a subject, the registry looks for the id in each context that has
// that subject, and then in the default one. Other registries refuse a subject that does not have the schema.
func (r *Registry) getSchema(ctx context.Context, id schemaID) (source, error) {
	if id.number == 0 {
		return get[source](ctx, r, nil, "schemas", "guids", id.String())
	}
	s, err := get[source](ctx, r, url.Values{"subject": {id.subject()}}, "schemas", "ids", id.String())
	if isRefusal(err) {
		return get[source](ctx, r, nil, "schemas", "ids", id.String())
	}
	return s, err
}

// getVersion also finds a version that was soft-deleted, whose records are still in the log.
func (r *Registry) getVersion(ctx context.Context, subject string, version int) (source, error) {
	s, err := get[source](ctx, r, url.Values{"deleted": {"true"}}, "subjects", url.PathEscape(subject), "versions", strconv.Itoa(version))
	s.Subject = subject
	return s, err
}

// findSubject returns a subject in the context of a schema. It is empty if the registry knows no contexts.
func (r *Registry) findSubject(ctx context.Context, id schemaID) (string, error) {
	type place struct {
		Subject string `json:"subject"`
		Context string `json:"context"`
	}
	query, path := url.Values{"subject": {id.subject()}, "deleted": {"true"}}, []string{"schemas", "ids", id.String(), "versions"}
	if id.number == 0 {
		query, path = nil, []string{"schemas", "guids", id.String(), "ids"}
	}
	places, err := get[[]place](ctx, r, query, path...)
	switch {
	case isRefusal(err):
		return "", nil
	case len(places) == 0:
		return "", err
	case len(places[0].Context) > len("."):
		return ":" + places[0].Context + ":", nil
	}
	return places[0].Subject, nil
}

// inContextOf puts a subject that names no context into that of another. One that does looks like :.context:name.
func inContextOf(parent, subject string) string {
	context, _, named := strings.Cut(strings.TrimPrefix(parent, ":"), ":")
	if !named || !strings.HasPrefix(parent, ":.") || strings.HasPrefix(subject, ":.") {
		return subject
	}
	return ":" + context + ":" + subject
}

func get[T any](ctx context.Context, r *Registry, query url.Values, path ...string) (answer T, err error) {
	first := int(r.chosen.Load())
	for i := range r.urls {
		chosen := (first + i) % len(r.urls)
		if answer, err = getFrom[T](ctx, r.client, r.urls[chosen], query, path...); err == nil || isRefusal(err) {
			r.chosen.Store(int32(chosen))
			break
		}
	}
	return answer, err
}

func getFrom[T any](ctx context.Context, client *http.Client, base *url.URL, query url.Values, path ...string) (answer T, err error) {
	address := base.JoinPath(path...)
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return answer, errUnreachable
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("%w: %w", errUnreachable, errors.Unwrap(err)) // which leaves out the URL
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode != http.StatusOK:
		return answer, statusError(response.StatusCode)
	case json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&answer) != nil:
		return answer, errors.New("the schema registry's answer cannot be read")
	}
	return answer, nil
}
