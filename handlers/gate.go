package handlers

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
)

// gate finds out who is asking, and hands the handlers that actor's services. Only it holds the clusters themselves.
type gate struct {
	*server
	clusters cluster.Set
}

const defaultCluster = "default"

// callerFor picks a cluster by its name. With no name it is the one named default, or else the first that the actor may see.
func (g gate) callerFor(c echo.Context, actor access.Actor, name string) (*caller, error) {
	who := &caller{origin: g.origin(c)}
	for _, one := range g.clusters {
		if svc := one.For(actor); svc.Need(access.Viewer) == nil {
			who.visible = append(who.visible, svc)
		}
	}
	svc, err := who.visible.find(cmp.Or(name, defaultCluster))
	switch {
	case err == nil:
		who.services = svc
	case name != "":
		return nil, err
	case len(who.visible) > 0:
		who.services = who.visible[0]
	default:
		who.services = g.clusters[0].For(actor) // which refuses all that concerns the cluster
	}
	return who, nil
}

func demoActor() access.Actor { return access.Actor{Name: "demo", Grants: access.Everything()} }

// signedIn lets a request through only if it belongs to a sign-in, or to the demo.
func (g gate) signedIn(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		frame, actor := frameOf(c), demoActor()
		if g.demo != nil {
			frame.Demo = g.demo.Groups()
		} else if actor, err = g.auth.SignedIn(c.Request().Context(), cookieOf(c, signInCookie)); err != nil {
			return err
		}
		who, err := g.callerFor(c, actor, frame.Cluster)
		if err != nil {
			frame.Root = g.root()
			return err
		}
		svc := who.services
		frame.Actor, frame.Rights = actor, svc.Rights
		frame.Cluster, frame.Clusters, frame.Policy = svc.Cluster, who.visible.names(), svc.Policy()
		if len(who.visible) > 0 {
			frame.View, frame.Leader = svc.Groups().View(), svc.Leader()
			if len(g.clusters) > 1 {
				frame.Root = g.rootOf(svc.Cluster)
			}
		}
		setCaller(c, who)
		return next(c)
	}
}

// tokenHolder returns who a request's API token acts for. Cookies count for nothing here.
func (g gate) tokenHolder(r *http.Request) (access.Actor, error) {
	if g.demo != nil {
		return demoActor(), nil
	}
	_, secret, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	return g.auth.Bearer(r.Context(), strings.TrimSpace(secret))
}

// scraper lets a request for metrics through only with an API token, or in the demo.
func (g gate) scraper(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		actor, err := g.tokenHolder(c.Request())
		if err != nil {
			return err
		}
		who, err := g.callerFor(c, actor, c.QueryParam("cluster"))
		if err != nil {
			return err
		}
		setCaller(c, who)
		return next(c)
	}
}

var clusterless = regexp.MustCompile(`^` + api.Prefix + `/(clusters|accounts|tokens|destinations)`)

// bearer lets a request to the API through only with a token, or in the demo.
func (g gate) bearer(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if strings.HasPrefix(c.Path(), api.Prefix+"/openapi") {
			return next(c)
		}
		actor, err := g.tokenHolder(r)
		if err != nil {
			return err
		}
		// Huma would drop a pair that it cannot read, and a dropped group would widen a plan.
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return usererr.Invalid.Errorf("The query cannot be read: %v.", err)
		}
		name := cmp.Or(query.Get("cluster"), frameOf(c).Cluster)
		who, err := g.callerFor(c, actor, name)
		if err != nil {
			return err
		}
		ambiguous := name == "" && who.services.Cluster != defaultCluster && len(who.visible) > 1
		spans, _ := strconv.ParseBool(query.Get("all_clusters")) // which only the list of groups accepts
		if ambiguous && !spans && !clusterless.MatchString(c.Path()) {
			return usererr.InField("cluster", usererr.Invalid.Errorf("Name the cluster: %s.", strings.Join(who.visible.names(), ", ")))
		}
		query.Del("cluster")
		r.URL.RawQuery = query.Encode()
		r.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON) // whatever curl guessed; files are read as they are
		setCaller(c, who)
		return next(c)
	}
}

func (g gate) ready(c echo.Context) error {
	if !g.clusters.Ready(c.Request().Context()) {
		return c.String(http.StatusServiceUnavailable, "not ready\n")
	}
	return c.String(http.StatusOK, "ready\n")
}
