package handlers

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/web"
)

// alertsPage shows the page again with what was wrong, or else afresh. With a rule to edit, it shows only that rule's form.
func alertsPage(c echo.Context, refusal error) error {
	alerting, err := servicesOf(c).Alerts().Overview(c.Request().Context())
	if err != nil {
		return err
	}
	page, form := func(form web.Form) templ.Component { return web.AlertsPage(alerting, form) }, web.Form{}
	if id := c.FormValue("edit"); id != "" {
		rule := alerting.Rule(number(id))
		if rule == nil {
			return usererr.NotFound.Errorf("There is no alert rule %s.", id)
		}
		page, form = func(form web.Form) templ.Component { return web.EditRulePage(alerting, rule, form) }, web.RuleForm(rule)
	}
	if refusal == nil {
		return render(c, page(form))
	}
	return renderFormError(c, refusal, page)
}

func (s *server) alerts(c echo.Context) error { return alertsPage(c, nil) }

func afterAlerting(c echo.Context, err error, to string) error {
	if err != nil {
		return alertsPage(c, err)
	}
	return redirect(c, to)
}

func (s *server) changeAlerts(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	ctx, id := c.Request().Context(), number(form.Get("rule"))
	switch form.Get("do") {
	case "delete":
		err = servicesOf(c).Alerts().DeleteRule(ctx, id)
	case "unsilence":
		err = servicesOf(c).Alerts().Silence(ctx, id, form.Get("group"), 0)
	case "silence":
		var length time.Duration
		if length, err = parse.Duration(form.Get("for")); err == nil {
			err = servicesOf(c).Alerts().Silence(ctx, id, form.Get("group"), length)
		}
	default:
		rule := &alert.Rule{
			ID: number(form.Get("edit")), Name: form.Get("title"),
			Destination: number(form.Get("destination")), ToOwners: form.Has("to_owners"),
		}
		if rule.Condition, err = conditionOf(form); err == nil {
			err = servicesOf(c).Alerts().SaveRule(ctx, rule)
		}
	}
	return afterAlerting(c, err, "./alerts")
}

// conditionOf reads the fields of the kind that is chosen.
func conditionOf(form url.Values) (alert.Condition, error) {
	kind := alert.Kind(form.Get("kind"))
	typed := alert.Typed{Kind: string(kind), Groups: access.ParsePatterns(form.Get("groups"))}
	switch {
	case kind == alert.Status && !form.Has("statuses"):
		return alert.Condition{}, usererr.InField("statuses", usererr.Invalid.Errorf("Choose one or more statuses."))
	case kind == alert.Status:
		typed.Statuses = form["statuses"]
	case kind == alert.Lag || kind.Timed():
		typed.Limit = form.Get(string(kind))
	}
	if !kind.Audited() {
		typed.Hold = cmp.Or(strings.TrimSpace(form.Get("hold")), "0")
	}
	return typed.Parse()
}

func (s *server) changeDestinations(c echo.Context) error {
	ctx := c.Request().Context()
	if id := number(c.FormValue("test")); id != 0 {
		return afterAlerting(c, servicesOf(c).Alerts().TestDestination(ctx, id), "./alerts?tested=1")
	}
	if id := number(c.FormValue("delete")); id != 0 {
		return afterAlerting(c, servicesOf(c).Alerts().DeleteDestination(ctx, id), "./alerts")
	}
	headers, err := alert.ParseHeaders(strings.Split(c.FormValue("headers"), "\n"))
	if err == nil {
		_, err = servicesOf(c).Alerts().AddDestination(ctx, c.FormValue("name"), alert.Endpoint{
			Kind: alert.Medium(c.FormValue("medium")), URL: c.FormValue("url"), Headers: headers,
			RoutingKey: strings.TrimSpace(c.FormValue("routing_key")),
			From:       c.FormValue("from"), To: alert.SplitAddresses(c.FormValue("to")),
		})
	}
	return afterAlerting(c, err, "./alerts")
}
