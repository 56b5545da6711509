package handlers

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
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

// grantWarnings holds some grants against the latest read of each cluster. The caller is an admin, and so sees them all.
func grantWarnings(ctx context.Context, grants access.Grants) []string {
	return grants.Warnings(each(callerOf(ctx).visible, func(svc *cluster.Services) access.Inventory {
		view := svc.Groups().View()
		return access.Inventory{
			Cluster: svc.Cluster, Partial: !view.Current() || len(view.Gaps)+len(view.SourceErrors) > 0,
			Groups: each(view.Groups, func(g *overview.Group) string { return g.Name }), Topics: slices.Collect(maps.Keys(view.Topics)),
		}
	}))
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
		return renderFormError(c, s.changePerson(c), func(form web.Form) templ.Component { return web.PersonPage(account, "", nil, form) })
	}
	secret, err := s.newSecret(c, "")
	if err != nil {
		return err
	}
	warnings := grantWarnings(c.Request().Context(), account.Grants)
	return render(c, web.PersonPage(account, welcomeLink(s.origin(c), secret), warnings, web.Form{}))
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
	case change.Grants != nil && len(grantWarnings(c.Request().Context(), *change.Grants)) > 0:
		return redirect(c, web.Link(web.PersonLink(idOf(c)), "saved", "1"))
	}
	return redirect(c, "./people")
}
