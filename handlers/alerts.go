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
	"tidemark/offsets/health"
	"tidemark/web"
)

// alertsPage shows the page again with what was wrong, or else afresh.
func alertsPage(c echo.Context, refusal error) error {
	alerting, err := servicesOf(c).Alerts().Overview(c.Request().Context())
	switch {
	case err != nil:
		return err
	case refusal == nil:
		return render(c, web.AlertsPage(alerting, web.Form{}))
	}
	return renderFormError(c, refusal, func(form web.Form) templ.Component { return web.AlertsPage(alerting, form) })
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
		rule := &alert.Rule{Name: form.Get("title"), Destination: number(form.Get("destination"))}
		if rule.Condition, err = conditionOf(form); err == nil {
			err = servicesOf(c).Alerts().AddRule(ctx, rule)
		}
	}
	return afterAlerting(c, err, "./alerts")
}

func conditionOf(form url.Values) (c alert.Condition, err error) {
	c = alert.Condition{Kind: alert.Kind(form.Get("kind")), Groups: access.ParsePatterns(form.Get("groups"))}
	seconds := func(field, otherwise string) (int64, error) {
		length, err := parse.Duration(cmp.Or(strings.TrimSpace(form.Get(field)), otherwise))
		return int64(length / time.Second), usererr.InField(field, err)
	}
	switch c.Kind {
	case alert.Status:
		c.Statuses = each(form["statuses"], func(status string) health.Status { return health.Status(status) })
	case alert.Lag:
		c.Lag, err = parse.Offset(form.Get("lag"))
		err = usererr.InField("lag", err)
	case alert.Behind, alert.Expiry:
		c.Seconds, err = seconds(string(c.Kind), "")
	default:
		return c, nil
	}
	if err == nil && form.Get("hold") != "0" {
		c.Hold, err = seconds("hold", "0s")
	}
	return c, err
}

func (s *server) changeDestinations(c echo.Context) error {
	ctx := c.Request().Context()
	if id := number(c.FormValue("test")); id != 0 {
		return afterAlerting(c, servicesOf(c).Alerts().TestDestination(ctx, id), "./alerts?tested=1")
	}
	if id := number(c.FormValue("delete")); id != 0 {
		return afterAlerting(c, servicesOf(c).Alerts().DeleteDestination(ctx, id), "./alerts")
	}
	to := &alert.Destination{Name: c.FormValue("name"), URL: c.FormValue("url"), Slack: c.FormValue("format") == "slack"}
	return afterAlerting(c, servicesOf(c).Alerts().AddDestination(ctx, to), "./alerts")
}
