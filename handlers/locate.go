package handlers

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/ops"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/web"
)

// root is the path under which Tidemark is served, with a slash at each end.
func (s *server) root() string {
	if s.PublicURL == nil {
		return "/"
	}
	return s.PublicURL.Path
}

func (s *server) rootOf(cluster string) string {
	return s.root() + "c/" + url.PathEscape(cluster) + "/"
}

// origin returns Tidemark's own URL, ending in a slash, for links that people pass on.
func (s *server) origin(c echo.Context) string {
	return cmp.Or(s.PublicURL, &url.URL{Scheme: c.Scheme(), Host: c.Request().Host, Path: "/"}).String()
}

// locate takes the path prefix, unless a proxy has, and /c/CLUSTER off a request's path, and sets up what surrounds
// every page. Pages link relative to the frame's root, so no other code knows of either.
func (s *server) locate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		u := c.Request().URL
		frame := &web.Frame{URL: u, Site: s.root(), Root: s.root(), Zone: time.UTC}
		if rest, found := strings.CutPrefix(u.Path+"/", s.root()); found {
			u.Path = "/" + strings.TrimSuffix(rest, "/")
		}
		if rest, found := strings.CutPrefix(u.Path, "/c/"); found {
			frame.Cluster, rest, _ = strings.Cut(rest, "/")
			u.Path, frame.Root = "/"+rest, s.rootOf(frame.Cluster)
		}
		u.RawPath = ""
		if cookie, err := c.Cookie(zoneCookie); err == nil {
			if zone, err := parse.Zone(cookie.Value); err == nil {
				frame.Zone = zone
			}
		}
		frame.Secure = strings.HasPrefix(s.origin(c), "https:")
		c.Set("frame", frame)
		return next(c)
	}
}

func frameOf(c echo.Context) *web.Frame {
	frame, _ := c.Get("frame").(*web.Frame)
	return frame
}

// desksOf lists the clusters that an actor may see.
func (s *server) desksOf(actor access.Actor) []*ops.Desk {
	desks := each(s.Clusters, func(cluster *ops.Cluster) *ops.Desk { return cluster.As(actor) })
	return slices.DeleteFunc(desks, func(d *ops.Desk) bool { return d.Need(access.Viewer) != nil })
}

func deskName(d *ops.Desk) string { return d.Name }

// deskFor picks a cluster by its name. With no name it is the one named default, or else the first that the actor may see.
func (s *server) deskFor(actor access.Actor, name string) (*ops.Desk, error) {
	desks := s.desksOf(actor)
	switch i := slices.IndexFunc(desks, func(d *ops.Desk) bool { return d.Name == cmp.Or(name, "default") }); {
	case i >= 0:
		return desks[i], nil
	case name != "":
		return nil, usererr.InField("cluster", usererr.NotFound.Errorf("There is no cluster named %s. You may see: %s.", name, cmp.Or(strings.Join(each(desks, deskName), ", "), "none")))
	case len(desks) > 0:
		return desks[0], nil
	}
	return s.Clusters[0].As(actor), nil // which refuses all that concerns the cluster
}

// signedIn lets a request through only if it belongs to a sign-in, or to the demo.
func (s *server) signedIn(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		frame, actor := frameOf(c), demoActor()
		if s.Demo != nil {
			frame.Demo = s.Demo.Groups()
		} else if actor, err = s.Auth.SignedIn(c.Request().Context(), cookieOf(c, signInCookie)); err != nil {
			return err
		}
		desk, err := s.deskFor(actor, frame.Cluster)
		if err != nil {
			frame.Root = s.root()
			return err
		}
		frame.Actor, frame.Clusters, frame.Rights, frame.Policy = actor, each(s.desksOf(actor), deskName), desk.Rights, desk.Policy
		if frame.Cluster = desk.Name; desk.Need(access.Viewer) == nil {
			if frame.View = desk.View(); len(s.Clusters) > 1 {
				frame.Root = s.rootOf(desk.Name)
			}
		}
		c.Set("desk", desk)
		return next(c)
	}
}

func demoActor() access.Actor { return access.Actor{Name: "demo", Grants: access.Everything()} }

func deskOf(c echo.Context) *ops.Desk {
	desk, _ := c.Get("desk").(*ops.Desk)
	return desk
}

func actorOf(c echo.Context) access.Actor { return deskOf(c).Actor }

// needs turns away early those whom the operations would refuse, so that nobody fills in a form in vain.
func needs(role access.Role) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := deskOf(c).Need(role); err != nil {
				return err
			}
			return next(c)
		}
	}
}

func (s *server) switchCluster(c echo.Context) error {
	frameOf(c).Root = s.rootOf(c.QueryParam("cluster"))
	return redirect(c, "./")
}
