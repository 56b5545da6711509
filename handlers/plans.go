package handlers

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/ops"
	"tidemark/offsets"
	"tidemark/store"
	"tidemark/web"
)

func (s *server) plans(c echo.Context) error {
	filter := store.PlanFilter{Cursor: cursorOf(c)}
	if c.QueryParams().Has("group") {
		filter.Group = offsets.Some(c.QueryParam("group"))
	}
	plans, err := deskOf(c).Plans(c.Request().Context(), filter)
	if err != nil {
		return err
	}
	return render(c, web.PlansPage(trim(plans, listSize, planID)))
}

func (s *server) planDetail(c echo.Context) (d web.PlanDetail, err error) {
	var slice store.Slice
	slice, d.Paging = sliceOf(c)
	d.Plan, d.Moves, d.Paging.Total, err = deskOf(c).PlanMoves(c.Request().Context(), idOf(c), slice)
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
	return render(c, web.FirstRecords(detail.Moves, deskOf(c).FirstRecords(c.Request().Context(), detail.Moves)))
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
		plan, err = deskOf(c).Cancel(ctx, seen.ID)
	case "undo":
		plan, err = deskOf(c).Preview(ctx, &offsets.Request{Strategy: offsets.Undo, UndoOf: seen.ID})
	case "approve", "override":
		plan, err = deskOf(c).Approve(ctx, ops.Approval{Plan: seen.ID, Override: form.Get("do") == "override", Reason: form.Get("reason")})
	case "again":
		plan, err = deskOf(c).Revise(ctx, ops.Revision{Plan: seen.ID})
	default:
		if seen.State == offsets.Previewed { // or else this is a second click
			err = s.actOnPreview(c, form, seen)
		}
	}
	if err == nil && !c.Response().Committed {
		return redirect(c, web.PlanLink(plan.ID))
	}
	return mend(c, err, func(form web.Form) templ.Component {
		if latest, readErr := s.planDetail(c); readErr == nil {
			seen = latest
		}
		if seen.Form = form; errors.Is(err, store.ErrPlanChanged) {
			seen.Form.Values = nil // they belong to rows that are no longer shown
		}
		return web.PlanPage(seen)
	})
}

// actOnPreview applies a preview only if the form holds exactly what was previewed. Any change is previewed first.
func (s *server) actOnPreview(c echo.Context, form url.Values, seen web.PlanDetail) error {
	ctx, reason := c.Request().Context(), strings.TrimSpace(form.Get("reason"))
	if number(form.Get("revision")) != int64(seen.Revision) {
		return store.ErrPlanChanged
	}
	edits, err := editsOf(form, seen.Moves)
	if err != nil {
		return err
	}
	submitting := form.Get("do") == "apply" || form.Get("do") == "queue"
	if submitting && len(edits) == 0 {
		var wait time.Duration
		if form.Get("do") == "queue" {
			if wait, err = offsets.ParseDuration(form.Get("wait")); err != nil {
				return err
			}
		}
		_, err = deskOf(c).Submit(ctx, ops.Submission{Plan: seen.ID, Seen: seen.Revision, Reason: reason, Wait: wait})
		return err
	}
	options := seen.Options
	setOption(&options, form.Get("allow"), true)
	setOption(&options, form.Get("disallow"), false)
	_, err = deskOf(c).Revise(ctx, ops.Revision{Plan: seen.ID, Seen: seen.Revision, Edits: edits, Options: &options, Reason: reason})
	if err != nil {
		return err
	}
	changed := ""
	if submitting {
		changed = "1"
	}
	return redirect(c, web.Link(web.PlanLink(seen.ID), "q", c.QueryParam("q"), "page", c.QueryParam("page"), "changed", changed))
}

// editsOf finds the rows that the form has changed. A row whose offset was emptied is left alone.
func editsOf(form url.Values, moves []offsets.Move) ([]offsets.Edit, error) {
	var edits []offsets.Edit
	for i := range moves {
		m := &moves[i]
		offset, err := offsetField(form, web.OffsetField(i))
		if err != nil {
			return nil, err
		}
		edit := offsets.Edit{Row: m.Row, Chosen: form.Has(web.ChosenField(i)) && (offset.Known || !m.To.Known)}
		if offset.Known && offset != offsets.OffsetOf(m.To) {
			edit.Offset = &offset.Value
		}
		if edit.Chosen != m.Chosen || edit.Offset != nil {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func setOption(options *offsets.Options, name string, on bool) {
	switch name {
	case "create-group":
		options.CreateGroup = on
	case "clamp":
		options.AllowClamp = on
	case "same-offsets":
		options.SameOffsets = on
	case "by-time":
		options.ByTime = on
	case "assume-stopped":
		options.AssumeStopped = on
	case "skip-unmovable":
		options.SkipUnmovable, options.WhenStopped = on, on
	case "skip-running":
		options.SkipUnmovable, options.WhenStopped = on, false
	}
}
