package handlers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/store"
	"tidemark/web"
)

const zoneCookie = "tidemark_zone"

func setZone(c echo.Context) error {
	zone, err := parse.Zone(c.FormValue("zone"))
	if err != nil {
		return err
	}
	setCookie(c, zoneCookie, zone.String(), 365*24*time.Hour)
	return goBack(c)
}

func setCookie(c echo.Context, name, value string, life time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: frameOf(c).Site, MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: frameOf(c).Secure,
	})
}

func cookieOf(c echo.Context, name string) string {
	if cookie, err := c.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

func render(c echo.Context, page templ.Component) error { return renderAs(c, http.StatusOK, page) }

// renderAs buffers the page, so that it goes out in one write and not in a dozen.
func renderAs(c echo.Context, status int, page templ.Component) error {
	html := templ.GetBuffer()
	defer templ.ReleaseBuffer(html)
	if err := page.Render(web.WithFrame(c.Request().Context(), frameOf(c)), html); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}

// renderFormError shows a form again, with what the user typed and what was wrong. Any other error passes through.
func renderFormError(c echo.Context, err error, page func(web.Form) templ.Component) error {
	cause, forUser := errors.AsType[*usererr.Error](err)
	if !forUser {
		return err
	}
	values, _ := c.FormParams()
	return renderAs(c, statusOf(cause.Kind), page(web.Form{Values: values, Err: cause}))
}

// redirect leads to a link as pages write them: relative to the frame's root.
func redirect(c echo.Context, to string) error {
	return c.Redirect(http.StatusSeeOther, frameOf(c).Root+strings.TrimPrefix(to, "./"))
}

// goBack redirects to the page named by the query's "back", if that is one of ours.
func goBack(c echo.Context) error { return goBackTo(c, c.QueryParam("back")) }

func goBackTo(c echo.Context, page string) error {
	back, err := url.ParseRequestURI(strings.TrimPrefix(page, "."))
	if err != nil || mayLeaveSite(back) {
		return redirect(c, "./")
	}
	return redirect(c, "."+back.RequestURI())
}

// mayLeaveSite reports whether a browser could take a link to lead to another host, or above our path prefix.
func mayLeaveSite(link *url.URL) bool {
	return link.Scheme != "" || strings.Contains(link.Path, "//") || strings.Contains(link.Path, `\`) || strings.Contains(link.Path, "/.")
}

func statusOf(kind usererr.Kind) int {
	switch kind {
	case usererr.Invalid:
		return http.StatusUnprocessableEntity
	case usererr.NotFound:
		return http.StatusNotFound
	case usererr.Conflict:
		return http.StatusConflict
	case usererr.Busy:
		return http.StatusTooManyRequests
	case usererr.Forbidden:
		return http.StatusForbidden
	case usererr.SignedOut:
		return http.StatusUnauthorized
	default:
		return http.StatusServiceUnavailable
	}
}

// classifyError turns any error into a status and words for the user. It logs those that are our fault.
func classifyError(ctx context.Context, route string, err error) (status int, cause *usererr.Error) {
	cause, forUser := errors.AsType[*usererr.Error](err)
	if refusal, ok := errors.AsType[*echo.HTTPError](err); ok {
		return refusal.Code, cmp.Or(cause, &usererr.Error{Message: fmt.Sprint(refusal.Message)})
	}
	if forUser {
		return statusOf(cause.Kind), cause
	}
	if ctx.Err() == nil {
		slog.ErrorContext(ctx, "a request failed", "route", route, "error", err)
	}
	return http.StatusInternalServerError, &usererr.Error{Message: "Something went wrong inside Tidemark. The server's log has the cause."}
}

// headingOf heads an error's page in plain words.
func headingOf(status int, err error) string {
	switch {
	case errors.Is(err, store.ErrBadLink):
		return "This link cannot be used"
	case status == http.StatusNotFound:
		return "Not found"
	case status == http.StatusForbidden:
		return "Not allowed"
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return "Try again in a moment"
	case status >= http.StatusInternalServerError:
		return "Something went wrong"
	}
	return "That cannot be done"
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("%w\n%s", err, stack)
}

func (s *server) renderError(err error, c echo.Context) {
	status, cause := classifyError(c.Request().Context(), c.Path(), err)
	c.Response().Header().Del(echo.HeaderContentType) // of the answer that was not to be
	c.Response().Header().Del(echo.HeaderContentDisposition)
	switch {
	case c.Response().Committed:
		cutOff(c)
	case strings.HasPrefix(c.Request().URL.Path, "/api/") || c.Path() == "/metrics":
		_ = c.JSON(status, apiError(status, cause))
	case status != http.StatusUnauthorized:
		if c.Request().Header.Get("HX-Request") != "" && strings.HasPrefix(c.Path(), "/s/") && status == http.StatusNotFound {
			c.Response().Header().Set("HX-Refresh", "true") // a wall screen must not go on showing what was revoked
		}
		_ = renderAs(c, status, web.ErrorPage(headingOf(status, err), cause.Message))
	case c.Request().Header.Get("HX-Request") != "":
		c.Response().Header().Set("HX-Refresh", "true")
		_ = c.NoContent(status)
	case c.Request().Method == http.MethodGet:
		_ = redirect(c, web.Link("./signin", "back", c.Request().URL.RequestURI()))
	default:
		_ = redirect(c, "./signin")
	}
}
