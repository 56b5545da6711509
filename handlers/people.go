package handlers

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
	"tidemark/offsets/access"
	"tidemark/store"
	"tidemark/web"
)

func welcomeLink(origin, secret string) string {
	if secret == "" {
		return ""
	}
	return origin + "welcome?secret=" + secret
}

// grantsOf reads the rows of a form. One with no role is left out.
func grantsOf(c echo.Context) (access.Grants, error) {
	form, err := formOf(c)
	grants := access.Grants{}
	for i := 0; form.Has(web.GrantField("role", i)); i++ {
		patterns := func(name string) access.Patterns { return access.ParsePatterns(form.Get(web.GrantField(name, i))) }
		if role := form.Get(web.GrantField("role", i)); role != "" {
			grants = append(grants, access.Grant{Role: access.Role(role), Clusters: patterns("clusters"), Groups: patterns("groups"), Topics: patterns("topics")})
		}
	}
	return grants, err
}

func (s *server) people(c echo.Context) error {
	accounts, err := s.Auth.Accounts(c.Request().Context(), actorOf(c))
	if err != nil {
		return err
	}
	if c.Request().Method == http.MethodGet {
		return render(c, web.PeoplePage(accounts, web.Form{}))
	}
	grants, err := grantsOf(c)
	if err != nil {
		return err
	}
	account, secret, err := s.Auth.Invite(c.Request().Context(), actorOf(c), c.FormValue("name"), grants)
	if err != nil {
		return mend(c, err, func(form web.Form) templ.Component { return web.PeoplePage(accounts, form) })
	}
	return render(c, web.PersonPage(account, welcomeLink(s.origin(c), secret), web.Form{}))
}

func (s *server) person(c echo.Context) error {
	account, err := s.Auth.Account(c.Request().Context(), actorOf(c), idOf(c))
	if err != nil {
		return err
	}
	if c.Request().Method == http.MethodGet {
		return render(c, web.PersonPage(account, "", web.Form{}))
	}
	changed, secret, err := s.changePerson(c)
	switch {
	case err != nil:
		return mend(c, err, func(form web.Form) templ.Component { return web.PersonPage(account, "", form) })
	case secret == "":
		return redirect(c, "./people")
	}
	return render(c, web.PersonPage(changed, welcomeLink(s.origin(c), secret), web.Form{}))
}

func (s *server) changePerson(c echo.Context) (*store.Account, string, error) {
	var change auth.Change
	switch do := c.FormValue("do"); do {
	case "disable", "enable":
		change.Disabled = new(do == "disable")
	case "link":
		change.NewLink = true
	default:
		grants, err := grantsOf(c)
		if change.Grants = &grants; err != nil {
			return nil, "", err
		}
	}
	return s.Auth.ChangeAccount(c.Request().Context(), actorOf(c), idOf(c), change)
}
