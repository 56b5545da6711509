package handlers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/ops"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
)

// caller is what an operation knows of its request.
type caller struct {
	desk   *ops.Desk
	origin string
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// tokenHolder returns who a request's API token acts for. Cookies count for nothing here.
func (s *server) tokenHolder(r *http.Request) (access.Actor, error) {
	if s.Demo != nil {
		return demoActor(), nil
	}
	_, secret, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	return s.Auth.Bearer(r.Context(), strings.TrimSpace(secret))
}

var clusterless = regexp.MustCompile(`^` + api.Prefix + `/(clusters|accounts|destinations)`)

// bearer lets a request through only with an API token, or in the demo.
func (s *server) bearer(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if strings.HasPrefix(c.Path(), api.Prefix+"/openapi") {
			return next(c)
		}
		actor, err := s.tokenHolder(r)
		if err != nil {
			return err
		}
		// Huma would drop a pair that it cannot read, and a dropped group would widen a plan.
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return usererr.Invalid.Errorf("The query cannot be read: %v.", err)
		}
		name := cmp.Or(query.Get("cluster"), frameOf(c).Cluster)
		desk, err := s.deskFor(actor, name)
		if err != nil {
			return err
		}
		if desks := s.desksOf(actor); name == "" && desk.Name != "default" && len(desks) > 1 && !clusterless.MatchString(c.Path()) {
			return usererr.InField("cluster", usererr.Invalid.Errorf("Name the cluster: %s.", strings.Join(each(desks, deskName), ", ")))
		}
		query.Del("cluster")
		r.URL.RawQuery = query.Encode()
		if r.ContentLength > files.MaxSize {
			return files.ErrTooLarge
		}
		r.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON) // whatever curl guessed; files are read as they are
		c.SetRequest(r.WithContext(context.WithValue(r.Context(), callerKey{}, caller{desk, s.origin(c)})))
		return next(c)
	}
}
