package handlers

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/web"
)

const signInCookie = "tidemark_sign_in"

func (s *server) signInForm(c echo.Context) error {
	needsSetup, err := s.auth.NeedsSetup(c.Request().Context())
	if err != nil {
		return err
	}
	return render(c, web.SignInPage(web.Form{}, needsSetup, s.auth.OIDC != nil))
}

func (s *server) signIn(c echo.Context) error {
	secret, err := s.auth.SignIn(c.Request().Context(), c.FormValue("name"), c.FormValue("password"))
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.SignInPage(form, false, s.auth.OIDC != nil) })
	}
	setCookie(c, signInCookie, secret, auth.SignInLife)
	return goBack(c)
}

func (s *server) signOut(c echo.Context) error {
	if err := s.auth.SignOut(c.Request().Context(), cookieOf(c, signInCookie)); err != nil {
		return err
	}
	setCookie(c, signInCookie, "", -time.Second)
	return redirect(c, "./signin")
}

func (s *server) setupForm(c echo.Context) error {
	needsSetup, err := s.auth.NeedsSetup(c.Request().Context())
	if err != nil {
		return err
	}
	if !needsSetup {
		return redirect(c, "./signin")
	}
	return render(c, web.SetupPage(web.Form{}))
}

func (s *server) setUp(c echo.Context) error {
	return setPassword(c, "./", web.SetupPage, func(password string) (string, error) {
		return s.auth.SetUp(c.Request().Context(), c.QueryParam("secret"), c.FormValue("name"), password)
	})
}

func (s *server) welcomeForm(c echo.Context) error {
	name, err := s.auth.Invited(c.Request().Context(), c.QueryParam("secret"))
	if err != nil {
		return err
	}
	return render(c, web.WelcomePage(web.Form{Values: url.Values{"name": {name}}}))
}

func (s *server) welcome(c echo.Context) error {
	return setPassword(c, "./", web.WelcomePage, func(password string) (string, error) {
		return s.auth.Accept(c.Request().Context(), c.QueryParam("secret"), password)
	})
}

// withAccountPage hands over the page of the actor's account, which shows a new token's secret if there is one.
func (s *server) withAccountPage(c echo.Context, use func(page func(web.Form) templ.Component) error) error {
	secret, err := s.newSecret(c, auth.TokenPrefix)
	if err != nil {
		return err
	}
	tokens, err := s.auth.Tokens(c.Request().Context(), actorOf(c))
	if err != nil {
		return err
	}
	account, err := s.auth.OwnAccount(c.Request().Context(), actorOf(c))
	if err != nil {
		return err
	}
	return use(func(form web.Form) templ.Component { return web.AccountPage(account, tokens, secret, form) })
}

func (s *server) accountForm(c echo.Context) error {
	return s.withAccountPage(c, func(page func(web.Form) templ.Component) error { return render(c, page(web.Form{})) })
}

func (s *server) changeTokens(c echo.Context) error {
	ctx := c.Request().Context()
	if id := number(c.FormValue("revoke")); id != 0 {
		if err := s.auth.RevokeToken(ctx, actorOf(c), id); err != nil {
			return err
		}
		return redirect(c, "./account")
	}
	form := sentFormOf(c)
	patterns := func(name string) access.Patterns { return access.ParsePatterns(c.FormValue(name)) }
	_, err := s.auth.CreateToken(ctx, actorOf(c), auth.TokenRequest{
		Name: c.FormValue("token"), Secret: auth.TokenPrefix + form.secret(c),
		Expires: cmp.Or(strings.TrimSpace(c.FormValue("expires")), auth.NoExpiry), // as the empty field's placeholder says
		Limit: access.Limit{
			Role: access.Role(c.FormValue("role")), Clusters: patterns("clusters"), Groups: patterns("groups"), Topics: patterns("topics"),
		},
	})
	if unlessRepeated(err) != nil {
		return s.withAccountPage(c, func(page func(web.Form) templ.Component) error { return renderFormError(c, err, page) })
	}
	return form.showOn(c, "./account")
}

func (s *server) changePassword(c echo.Context) error {
	return s.withAccountPage(c, func(page func(web.Form) templ.Component) error {
		return setPassword(c, "./account?changed=1", page, func(password string) (string, error) {
			return s.auth.ChangePassword(c.Request().Context(), actorOf(c), c.FormValue("current"), password)
		})
	})
}

// setPassword handles a form that takes a new password twice, and signs the user in with it.
func setPassword(c echo.Context, then string, page func(web.Form) templ.Component, set func(string) (secret string, err error)) error {
	if c.FormValue("password") != c.FormValue("again") {
		return renderFormError(c, usererr.Invalid.Errorf("The two passwords differ."), page)
	}
	secret, err := set(c.FormValue("password"))
	if err != nil {
		return renderFormError(c, err, page)
	}
	setCookie(c, signInCookie, secret, auth.SignInLife)
	return redirect(c, then)
}
