package handlers

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
	"tidemark/offsets/access"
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
			grants = append(grants, access.Grant{
				Role: access.Role(role), Clusters: patterns("clusters"), Groups: patterns("groups"), Topics: patterns("topics"),
			})
		}
	}
	return grants, err
}

func (s *server) people(c echo.Context) error {
	accounts, err := s.auth.Accounts(c.Request().Context(), actorOf(c))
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
	sent := sentFormOf(c)
	account, err := s.auth.Invite(c.Request().Context(), actorOf(c), c.FormValue("name"), grants, sent.secret(c))
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.PeoplePage(accounts, form) })
	}
	return sent.showOn(c, web.PersonLink(account.ID))
}

func (s *server) person(c echo.Context) error {
	account, err := s.auth.Account(c.Request().Context(), actorOf(c), idOf(c))
	if err != nil {
		return err
	}
	if c.Request().Method == http.MethodPost {
		return renderFormError(c, s.changePerson(c), func(form web.Form) templ.Component { return web.PersonPage(account, "", form) })
	}
	secret, err := s.newSecret(c, "")
	if err != nil {
		return err
	}
	return render(c, web.PersonPage(account, welcomeLink(s.origin(c), secret), web.Form{}))
}

func (s *server) changePerson(c echo.Context) error {
	var change auth.Change
	sent := sentFormOf(c)
	switch do := c.FormValue("do"); do {
	case "disable", "enable":
		change.Disabled = new(do == "disable")
	case "link":
		change.LinkSecret = sent.secret(c)
	default:
		grants, err := grantsOf(c)
		if err != nil {
			return err
		}
		change.Grants = &grants
	}
	_, err := s.auth.ChangeAccount(c.Request().Context(), actorOf(c), idOf(c), change)
	switch {
	case unlessRepeated(err) != nil:
		return err
	case change.LinkSecret != "":
		return sent.showOn(c, web.PersonLink(idOf(c)))
	}
	return redirect(c, "./people")
}
