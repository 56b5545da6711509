package handlers

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/parse"
	"tidemark/web"
)

// root is the path under which Tidemark is served, with a slash at each end.
func (s *server) root() string {
	if s.publicURL == nil {
		return "/"
	}
	return s.publicURL.Path
}

func (s *server) rootOf(cluster string) string {
	return s.root() + "c/" + url.PathEscape(cluster) + "/"
}

// origin returns Tidemark's own URL, ending in a slash, for links that people pass on.
func (s *server) origin(c echo.Context) string {
	return cmp.Or(s.publicURL, &url.URL{Scheme: c.Scheme(), Host: c.Request().Host, Path: "/"}).String()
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

func (s *server) switchCluster(c echo.Context) error {
	frameOf(c).Root = s.rootOf(c.QueryParam("cluster"))
	return redirect(c, "./")
}
