package handlers

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
)

const flowCookie = "tidemark_flow"

func (s *server) beginOIDC(c echo.Context) error {
	to, flow, err := s.auth.BeginOIDC(c.Request().Context())
	if err != nil {
		return err
	}
	back := "/" + strings.TrimPrefix(frameOf(c).Root, s.root()) + strings.TrimLeft(c.QueryParam("back"), "./")
	setCookie(c, flowCookie, url.Values{
		"state": {flow.State}, "nonce": {flow.Nonce}, "verifier": {flow.Verifier}, "back": {back},
	}.Encode(), 10*time.Minute)
	return c.Redirect(http.StatusSeeOther, to)
}

func (s *server) finishOIDC(c echo.Context) error {
	kept, _ := url.ParseQuery(cookieOf(c, flowCookie)) // what cannot be read matches no state
	setCookie(c, flowCookie, "", -time.Second)
	flow := auth.Flow{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	callback := auth.Callback{State: c.QueryParam("state"), Code: c.QueryParam("code"), Error: c.QueryParam("error")}
	secret, err := s.auth.FinishOIDC(c.Request().Context(), flow, callback)
	if err != nil {
		return err
	}
	setCookie(c, signInCookie, secret, auth.SignInLife)
	return goBackTo(c, kept.Get("back"))
}
