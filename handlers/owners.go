package handlers

import (
	"cmp"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/offsets/access"
	"tidemark/offsets/owner"
	"tidemark/web"
)

// ownersPage shows the page again with what was wrong, or else afresh.
func ownersPage(c echo.Context, refusal error) error {
	ctx, alerts := c.Request().Context(), servicesOf(c).Alerts()
	owners, ownersErr := alerts.Owners(ctx)
	destinations, err := alerts.Destinations(ctx)
	if err := cmp.Or(ownersErr, err); err != nil {
		return err
	}
	page := func(form web.Form) templ.Component { return web.OwnersPage(owners, destinations, form) }
	if refusal == nil {
		return render(c, page(web.OwnerForm(owners, number(c.QueryParam("edit")))))
	}
	return renderFormError(c, refusal, page)
}

func (s *server) owners(c echo.Context) error { return ownersPage(c, nil) }

func (s *server) changeOwners(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	ctx, alerts := c.Request().Context(), servicesOf(c).Alerts()
	if form.Has("delete") {
		err = alerts.DeleteOwner(ctx, number(form.Get("delete")))
	} else {
		_, err = alerts.SaveOwner(ctx, owner.Assignment{
			ID: number(form.Get("edit")), Groups: access.ParsePatterns(form.Get("groups")),
			Team: form.Get("team"), Runbook: form.Get("runbook"),
			Destination: number(form.Get("destination")), Ignore: form.Has("ignore"),
		})
	}
	if err != nil {
		return ownersPage(c, err)
	}
	return redirect(c, "./owners")
}
