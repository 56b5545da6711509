package handlers

import (
	"context"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
	"tidemark/internal/parse"
	"tidemark/internal/shares"
	"tidemark/internal/usererr"
	"tidemark/offsets/sharing"
	"tidemark/web"
)

func shareLink(origin, secret string) string {
	if secret == "" {
		return ""
	}
	return origin + "s/" + secret
}

// share makes a link. A blank length of time is the default one.
func share(ctx context.Context, svc *cluster.Services, request shares.Request, expires string) (_ *sharing.Link, err error) {
	request.Life = shares.DefaultLife
	if !blank(expires) {
		if request.Life, err = parse.Duration(expires); err != nil {
			return nil, usererr.InField("expires", err)
		}
	}
	return svc.Shares().Create(ctx, request)
}

func scopeOf(c echo.Context) sharing.Scope {
	return sharing.Scope{Group: c.QueryParam("group"), Search: c.QueryParam("q"), Show: c.QueryParam("show"), Team: c.QueryParam("team")}
}

func (s *server) shareForm(c echo.Context) error {
	return render(c, web.SharePage((&sharing.Link{Scope: scopeOf(c)}).Title(), web.Form{}))
}

func (s *server) createShare(c echo.Context) error {
	sent := sentFormOf(c)
	request := shares.Request{Scope: scopeOf(c), Frozen: c.FormValue("kind") == "frozen", Secret: sent.secret(c)}
	if _, err := share(c.Request().Context(), servicesOf(c), request, c.FormValue("expires")); unlessRepeated(err) != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component {
			return web.SharePage((&sharing.Link{Scope: scopeOf(c)}).Title(), form)
		})
	}
	return sent.showOn(c, "./shares")
}

func (s *server) shares(c echo.Context) error {
	shares, err := servicesOf(c).Shares().List(c.Request().Context())
	if err != nil {
		return err
	}
	secret, err := s.newSecret(c, "")
	if err != nil {
		return err
	}
	return render(c, web.SharesPage(shares, shareLink(s.origin(c), secret)))
}

func (s *server) revokeShare(c echo.Context) error {
	if err := servicesOf(c).Shares().Revoke(c.Request().Context(), number(c.FormValue("revoke"))); err != nil {
		return err
	}
	return redirect(c, "./shares")
}

func (s *server) openShare(c echo.Context) (*shares.Opened, error) {
	c.Response().Header().Set("Referrer-Policy", "no-referrer")
	c.Response().Header().Set("X-Robots-Tag", "noindex")
	frameOf(c).Shared = true
	return s.findShare(c.Request().Context(), c.Param("secret"))
}

func (s *server) shared(c echo.Context) error {
	shared, err := s.openShare(c)
	if err != nil {
		return err
	}
	if !shared.Single && !c.QueryParams().Has("name") {
		return render(c, web.SharedListPage(shared.Page, shared.Groups(), pagingOf(c, listSize)))
	}
	g, err := shared.Group(c.QueryParam("name"))
	switch {
	case err == nil:
		return render(c, web.SharedGroupPage(shared.Page, g, pagingOf(c, rowsSize)))
	case shared.Frozen:
		return err
	case c.Request().Header.Get("HX-Request") != "": // a wall screen goes on refreshing until the group is back
		return render(c, web.SharedAbsentPage(shared.Page))
	}
	return renderAs(c, http.StatusNotFound, web.SharedAbsentPage(shared.Page))
}

func (s *server) sharedChart(c echo.Context) error {
	shared, err := s.openShare(c)
	if err != nil {
		return err
	}
	return sendChart(c, shared.Chart)
}
