package handlers

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/plans"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
	"tidemark/web"
)

func (s *server) plans(c echo.Context) error {
	filter := store.PlanFilter{Cursor: cursorOf(c)}
	if c.QueryParams().Has("group") {
		filter.Group = offsets.Some(c.QueryParam("group"))
	}
	plans, err := servicesOf(c).Plans().List(c.Request().Context(), filter)
	if err != nil {
		return err
	}
	return render(c, web.PlansPage(trim(plans, listSize, planID)))
}

// followedGroups is how many of a plan's groups its page shows the follow-up of.
const followedGroups = 5

func (s *server) planDetail(c echo.Context) (d web.PlanDetail, err error) {
	var filter store.RowFilter
	filter, d.Paging = sliceOf(c)
	d.Plan, d.Moves, d.Paging.Total, err = servicesOf(c).Plans().Moves(c.Request().Context(), idOf(c), filter)
	if err == nil && d.DeletesGroups() {
		return deletionDetail(c)
	}
	if err == nil && d.FollowUp != "" {
		_, d.Report, err = servicesOf(c).Plans().FollowUp(c.Request().Context(), d.ID, store.FollowUpFilter{Limit: followedGroups})
	}
	return d, err
}

func (s *server) plan(c echo.Context) error {
	detail, err := s.planDetail(c)
	if err != nil {
		return err
	}
	return render(c, web.PlanPage(detail))
}

func (s *server) firstRecords(c echo.Context) error {
	detail, err := s.planDetail(c)
	if err != nil {
		return err
	}
	if int64(detail.Revision) != number(c.QueryParam("revision")) {
		return c.NoContent(http.StatusNoContent)
	}
	return render(c, web.FirstRecords(detail.Moves, servicesOf(c).Records().FirstRecords(c.Request().Context(), detail.Moves)))
}

// actOnPlan handles every button on a plan's page.
func (s *server) actOnPlan(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	seen, err := s.planDetail(c)
	if err != nil {
		return err
	}
	ctx, plan := c.Request().Context(), seen.Plan
	switch form.Get("do") {
	case "cancel":
		plan, err = servicesOf(c).Plans().Cancel(ctx, seen.ID, remarkOf(form, seen.Plan))
	case "undo":
		plan, err = servicesOf(c).Plans().Preview(ctx, &reset.Request{Strategy: reset.Undo{Plan: seen.ID}})
	case "finish":
		plan, err = servicesOf(c).Plans().Preview(ctx, &reset.Request{Strategy: reset.Finish{Plan: seen.ID}, Reason: seen.Reason})
	case "approve", "override":
		plan, err = servicesOf(c).Plans().Approve(ctx, plans.Approval{
			Plan: seen.ID, Override: form.Get("do") == "override", Reason: form.Get("reason"),
		})
	case "remove-members":
		if seen.State == reset.Queued { // or else it has been applied, or this is a second click
			plan, err = servicesOf(c).Plans().Submit(ctx, plans.Submission{Plan: seen.ID, Live: true})
		}
	case "again":
		plan, err = servicesOf(c).Plans().Revise(ctx, plans.Revision{Plan: seen.ID, Remark: remarkOf(form, seen.Plan)})
	default:
		if seen.State == reset.Previewed { // or else this is a second click
			err = s.actOnPreview(c, form, seen)
		}
	}
	if err == nil && !c.Response().Committed {
		return redirect(c, web.PlanLink(plan.ID))
	}
	return renderFormError(c, err, func(form web.Form) templ.Component {
		if latest, readErr := s.planDetail(c); readErr == nil {
			seen = latest
		}
		seen.Form, seen.RowsChanged = form, errors.Is(err, store.ErrPlanChanged)
		return web.PlanPage(seen)
	})
}

// remarkOf returns what an approver has typed. On a preview, the same field holds the plan's reason.
func remarkOf(form url.Values, plan *reset.Plan) string {
	if plan.State != reset.Awaiting {
		return ""
	}
	return form.Get("reason")
}
