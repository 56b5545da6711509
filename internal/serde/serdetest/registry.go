package serdetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// Version is a schema under a subject. A subject outside the default context looks like :.context:name.
type Version struct {
	Subject    string      `json:"subject,omitempty"`
	Version    int         `json:"version,omitempty"`
	ID         int         `json:"id"`
	GUID       string      `json:"guid,omitempty"`
	Type       string      `json:"schemaType,omitempty"`
	Schema     string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
	Deleted    bool        `json:"-"` // softly
}

// Reference names a version that a schema refers to.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Registry answers as Confluent's Schema Registry does, going by its source.
type Registry struct {
	Versions     []Version
	OmitsSubject bool // from the answer for an id, as older versions do
	Strict       bool // it refuses an id with a subject that does not have it
	Requests     atomic.Int64
}

// Serve starts the registry, and returns its URL with a user and password.
func (r *Registry) Serve(t testing.TB) *url.URL {
	mux := http.NewServeMux()
	route := func(path string, find func(*http.Request) *Version, answer func(Version) any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, request *http.Request) {
			r.Requests.Add(1)
			if _, password, _ := request.BasicAuth(); password != "secret" {
				w.WriteHeader(http.StatusUnauthorized)
			} else if v := find(request); v == nil {
				w.WriteHeader(http.StatusNotFound)
			} else {
				_ = json.NewEncoder(w).Encode(answer(*v))
			}
		})
	}
	anonymous := func(v Version) any {
		v.Subject, v.Version = "", 0
		return v
	}
	whole := func(v Version) any { return v }
	if r.OmitsSubject {
		route("/schemas/ids/{id}", r.byID, anonymous)
	} else {
		route("/schemas/ids/{id}", r.byID, whole)
	}
	route("/schemas/ids/{id}/versions", r.byID, func(v Version) any {
		return []map[string]any{{"subject": v.Subject, "version": v.Version}}
	})
	route("/schemas/guids/{guid}", r.byGUID, anonymous)
	route("/schemas/guids/{guid}/ids", r.byGUID, func(v Version) any {
		context, _ := split(v.Subject)
		return []map[string]any{{"context": context, "id": v.ID}}
	})
	route("/subjects/{subject}/versions/{version}", r.bySubject, whole)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), User: url.UserPassword("user", "secret")}
}

func split(subject string) (context, name string) {
	if !strings.HasPrefix(subject, ":.") {
		return ".", subject
	}
	context, name, _ = strings.Cut(subject[1:], ":")
	return context, name
}

func (r *Registry) find(fits func(Version) bool) *Version {
	if i := slices.IndexFunc(r.Versions, fits); i >= 0 {
		return &r.Versions[i]
	}
	return nil
}

// under looks under a subject itself and, if that names no context, under its name in any.
func (r *Registry) under(subject string, fits func(Version) bool) *Version {
	return cmp.Or(r.find(func(v Version) bool { return fits(v) && v.Subject == subject }), r.find(func(v Version) bool {
		_, name := split(v.Subject)
		return fits(v) && name == subject
	}))
}

func (r *Registry) byID(request *http.Request) *Version {
	hasID := func(v Version) bool { return strconv.Itoa(v.ID) == request.PathValue("id") }
	subject := request.FormValue("subject")
	if v := r.under(subject, hasID); subject != "" && (v != nil || r.Strict) {
		return v
	}
	return r.find(func(v Version) bool { return hasID(v) && !strings.HasPrefix(v.Subject, ":.") })
}

func (r *Registry) byGUID(request *http.Request) *Version {
	return r.find(func(v Version) bool { return v.GUID == request.PathValue("guid") })
}

func (r *Registry) bySubject(request *http.Request) *Version {
	return r.under(request.PathValue("subject"), func(v Version) bool {
		return strconv.Itoa(v.Version) == request.PathValue("version") && (!v.Deleted || request.FormValue("deleted") == "true")
	})
}
