package handlers

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"

	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
	"tidemark/store"
	"tidemark/web"
)

// A form that makes a token or a link carries a random field, and the secret is derived from the form. So one that is sent twice,
// by a reload or a double click, asks for the same secret, which is made once. The page that it leads to names the form in its URL,
// and derives the secret again, which takes the sign-in that sent the form.

// sentForm names the form that a request holds.
type sentForm string

func sentFormOf(c echo.Context) sentForm {
	once := cmp.Or(c.FormValue(web.OnceField), rand.Text())
	sum := sha256.Sum256([]byte(c.Request().URL.RequestURI() + " " + once + " " + c.Request().PostForm.Encode()))
	return sentForm(base64.RawURLEncoding.EncodeToString(sum[:16]))
}

func (f sentForm) secret(c echo.Context) string {
	return auth.SecretFor(cookieOf(c, signInCookie), string(f))
}

// showOn leads to the page that shows the form's secret.
func (f sentForm) showOn(c echo.Context, page string) error {
	return redirect(c, web.Link(page, "made", string(f)))
}

// unlessRepeated takes it for success that a form has been sent before.
func unlessRepeated(err error) error {
	if errors.Is(err, store.ErrMadeAlready) {
		return nil
	}
	return err
}

// newSecret returns the secret that the form named in the URL has just made, with its prefix, or nothing.
func (s *server) newSecret(c echo.Context, prefix string) (string, error) {
	if c.QueryParam("made") == "" {
		return "", nil
	}
	secret := prefix + sentForm(c.QueryParam("made")).secret(c)
	if made, err := s.auth.JustMade(c.Request().Context(), secret); !made {
		return "", err
	}
	return secret, nil
}
