package handlers

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/parse"
	"tidemark/internal/plans"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
	"tidemark/web"
)

// actOnPreview applies a preview only if the form holds exactly what was previewed. Every other button, also those that
// turn the page, filter and download, first saves what the form holds.
func (s *server) actOnPreview(c echo.Context, form url.Values, seen web.PlanDetail) error {
	if number(form.Get("revision")) != int64(seen.Revision) {
		return store.ErrPlanChanged
	}
	edits, err := planEditsOf(form, seen)
	if err != nil {
		return err
	}
	do := form.Get("do")
	submitting := do == "apply" || do == "queue" || do == "live"
	if submitting && len(edits) == 0 {
		return submit(c, form, seen)
	}
	next := nextQuery(c, form)
	saved, err := savePreview(c, form, seen, edits)
	if err != nil {
		return err
	}
	then := ""
	switch {
	case submitting:
		then = "check"
	case do == "only":
		next = tableQuery{}
	case do == "download" && !saved:
		return redirect(c, web.Link(web.PlanLink(seen.ID)+"/export", "format", form.Get("format")))
	case do == "download":
		then = "download" // from the page of the new revision, which further edits need
	}
	return redirect(c, web.Link(web.PlanLink(seen.ID),
		"q", next.search, "page", next.page, "wait", form.Get("wait"), "format", form.Get("format"), "then", then))
}

func reasonOf(form url.Values) offsets.Maybe[string] {
	return offsets.Maybe[string]{Value: strings.TrimSpace(form.Get("reason")), Known: form.Has("reason")}
}

func submit(c echo.Context, form url.Values, seen web.PlanDetail) (err error) {
	if seen.HiddenRows() > 0 {
		return usererr.Invalid.Errorf(
			"The filter hides rows of this plan, so nothing was applied. Clear it, or keep only the rows that match.",
		)
	}
	submission := plans.Submission{Plan: seen.ID, Seen: seen.Revision, Reason: reasonOf(form), Live: form.Get("do") == "live"}
	if form.Get("do") == "queue" {
		if submission.Wait, err = parse.Duration(form.Get("wait")); err != nil {
			return err
		}
	}
	_, err = servicesOf(c).Plans().Submit(c.Request().Context(), submission)
	return err
}

// savePreview stores what a form has changed, and reports whether there was anything. Merely looking around changes no target.
func savePreview(c echo.Context, form url.Values, seen web.PlanDetail, edits []reset.Edit) (saved bool, err error) {
	ctx, do, reason := c.Request().Context(), form.Get("do"), reasonOf(form)
	lookingAround := do == "download" || changesQuery(c, form)
	sameReason := !reason.Known || reason.Value == seen.Reason
	switch {
	case lookingAround && len(edits) == 0 && sameReason:
		return false, nil
	case lookingAround && len(edits) == 0:
		return true, servicesOf(c).Plans().SetReason(ctx, seen.ID, seen.Revision, reason.Value)
	}
	revision := plans.Revision{Plan: seen.ID, Seen: seen.Revision, Edits: edits, Options: new(seen.Options), Reason: reason}
	setOption(revision.Options, form.Get("allow"), true)
	setOption(revision.Options, form.Get("disallow"), false)
	if do == "map-topics" {
		revision.MapTopics = seen.SuggestedMap
		revision.Options.ByTime = !seen.Options.SameOffsets // or the next preview would only refuse the numbers
	}
	if do == "only" {
		revision.Only = shownQuery(c).search
	}
	_, err = servicesOf(c).Plans().Revise(ctx, revision)
	return true, err
}

func planEditsOf(form url.Values, seen web.PlanDetail) ([]reset.Edit, error) {
	if seen.DeletesGroups() {
		return groupEditsOf(form, seen.Moves), nil
	}
	return editsOf(form, seen.Moves)
}

// editsOf finds the rows that the form has changed. A row whose offset was emptied is left alone.
func editsOf(form url.Values, moves []reset.Move) ([]reset.Edit, error) {
	var edits []reset.Edit
	for i := range moves {
		m := &moves[i]
		offset, err := offsetField(form, web.OffsetField(i))
		if err != nil {
			return nil, err
		}
		edit := reset.Edit{GroupPartition: m.GroupPartition, Chosen: form.Has(web.ChosenField(i)) && (offset.Known || !m.To.Known)}
		if offset.Known && offset != offsets.OffsetOf(m.To) {
			edit.Offset = &offset.Value
		}
		if edit.Chosen != m.Chosen || edit.Offset != nil {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func setOption(options *reset.Options, name string, on bool) {
	switch name {
	case "create-group":
		options.CreateGroup = on
	case "create-share-group":
		options.CreateShareGroup = on
	case "clamp":
		options.AllowClamp = on
	case "same-offsets":
		options.SameOffsets = on
	case "by-time":
		options.ByTime = on
	case "checkpoints":
		options.UseCheckpoints = on
	case "include-moved":
		options.IncludeMoved = on
	case "assume-stopped":
		options.AssumeStopped = on
	case "skip-unmovable":
		options.SkipUnmovable, options.WhenStopped = on, on
	case "skip-running":
		options.SkipUnmovable, options.WhenStopped, options.Live = on, false, false
	}
}
