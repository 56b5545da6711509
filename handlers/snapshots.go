package handlers

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/snapshots"
	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
	"tidemark/web"
)

func (s *server) snapshots(c echo.Context) error {
	snapshots, err := servicesOf(c).Snapshots().List(c.Request().Context(), store.SnapshotFilter{
		Group: c.QueryParam("group"), Scheduled: c.QueryParam("scheduled") != "", Cursor: cursorOf(c),
	})
	if err != nil {
		return err
	}
	return render(c, web.SnapshotsPage(trim(snapshots, listSize, snapshotID)))
}

func (s *server) newSnapshotForm(c echo.Context) error {
	return render(c, web.NewSnapshotPage(c.QueryParams()["group"], web.Form{}))
}

func (s *server) takeSnapshot(c echo.Context) error {
	groups := c.QueryParams()["group"]
	snap, err := servicesOf(c).Snapshots().Take(c.Request().Context(), snapshots.Request{
		Name: c.FormValue("name"), Groups: groups, AllGroups: len(groups) == 0, Incomplete: c.FormValue("incomplete") != "",
	})
	if err != nil {
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.NewSnapshotPage(groups, form) })
	}
	return redirect(c, web.SnapshotLink(snap.ID))
}

// withSnapshot loads the snapshot that the URL names, with the page of its commits that the URL asks for.
func (s *server) withSnapshot(c echo.Context, use func(web.SnapshotDetail) error) error {
	filter, paging := sliceOf(c)
	snap, saved, total, err := servicesOf(c).Snapshots().Offsets(c.Request().Context(), idOf(c), filter)
	if err != nil {
		return err
	}
	paging.Total = total
	return use(web.SnapshotDetail{Snapshot: snap, Offsets: saved, Paging: paging})
}

func (s *server) snapshot(c echo.Context) error {
	return s.withSnapshot(c, func(d web.SnapshotDetail) error { return render(c, web.SnapshotPage(d)) })
}

func (s *server) editSnapshotForm(c echo.Context) error {
	return s.withSnapshot(c, func(d web.SnapshotDetail) error { return render(c, web.EditSnapshotPage(d, web.Form{})) })
}

// editSnapshot saves the edits of all pages or, if a button turns the page or filters, carries them along in the next form.
func (s *server) editSnapshot(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	return s.withSnapshot(c, func(d web.SnapshotDetail) error {
		d.Edits, err = snapshotEdits(form, d.Offsets)
		switch {
		case err != nil:
		case changesQuery(c, form):
			err = editElsewhere(c, form, d)
		default:
			err = saveEdits(c, form, d)
		}
		return renderFormError(c, err, func(form web.Form) templ.Component { return web.EditSnapshotPage(d, form) })
	})
}

// snapshotEdits reads the edits that a form carries from other pages, and adds those of the rows that it shows.
func snapshotEdits(form url.Values, shown []snapshot.Saved) (edits []reset.Edit, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(form.Get("edits"), "[]")), &edits); err != nil {
		return nil, usererr.Invalid.Errorf("The edits from other pages cannot be read: %v.", err)
	}
	for i, saved := range shown {
		offset, err := offsetField(form, web.OffsetField(i))
		if err != nil {
			return edits, err
		}
		edits = slices.DeleteFunc(edits, func(e reset.Edit) bool { return e.GroupPartition == saved.GroupPartition })
		if kept := form.Has(web.ChosenField(i)); !kept || offset.Known {
			edits = append(edits, reset.Edit{GroupPartition: saved.GroupPartition, Chosen: kept, Offset: offset.Pointer()})
		}
	}
	return edits, nil
}

func editElsewhere(c echo.Context, form url.Values, d web.SnapshotDetail) (err error) {
	next := nextQuery(c, form)
	var filter store.RowFilter
	filter, d.Paging = next.slice()
	if _, d.Offsets, d.Paging.Total, err = servicesOf(c).Snapshots().Offsets(c.Request().Context(), d.ID, filter); err != nil {
		return err
	}
	next.showAt(c)
	return render(c, web.EditSnapshotPage(d, web.Form{Values: url.Values{"name": form["name"]}}))
}

func saveEdits(c echo.Context, form url.Values, d web.SnapshotDetail) error {
	edited, err := servicesOf(c).Snapshots().Edit(c.Request().Context(), d.ID, form.Get("name"), d.Edits)
	if err != nil {
		return err
	}
	return redirect(c, web.Link(web.SnapshotLink(edited.ID), "q", c.QueryParam("q"), "page", c.QueryParam("page")))
}

func (s *server) compareSnapshot(c echo.Context) error {
	ctx := c.Request().Context()
	comparison, err := servicesOf(c).Snapshots().Compare(ctx, idOf(c), number(c.QueryParam("with")))
	if err != nil {
		return err
	}
	others, err := servicesOf(c).Snapshots().List(ctx, store.SnapshotFilter{Limit: 200})
	if err != nil {
		return err
	}
	right := comparison.Right
	isRight := func(other *snapshot.Snapshot) bool { return other.ID == right.ID }
	if right != nil && !slices.ContainsFunc(others, isRight) {
		others = append(others, right)
	}
	paging := pagingOf(c, rowsSize)
	paging.Total = len(comparison.Differences)
	return render(c, web.ComparePage(comparison, others, paging))
}

func (s *server) restorePage(c echo.Context) (func(web.Form) templ.Component, error) {
	search := strings.TrimSpace(frameOf(c).URL.Query().Get("q"))
	snap, groups, topics, err := servicesOf(c).Snapshots().Names(c.Request().Context(), idOf(c), search)
	return func(form web.Form) templ.Component { return web.RestorePage(snap, groups, topics, form) }, err
}

func (s *server) restoreForm(c echo.Context) error {
	page, err := s.restorePage(c)
	if err != nil {
		return err
	}
	return render(c, page(web.Form{Values: c.Request().PostForm}))
}

func (s *server) restore(c echo.Context) error {
	form, err := formOf(c)
	if err != nil {
		return err
	}
	if changesQuery(c, form) {
		nextQuery(c, form).showAt(c)
		return s.restoreForm(c)
	}
	request := &reset.Request{Strategy: reset.Restore{Snapshot: idOf(c)}, As: strings.TrimSpace(form.Get("as"))}
	request.Groups, request.Options.CreateGroup = form["group"], form.Has("create")
	for _, topic := range form["topic"] {
		request.Topics = append(request.Topics, reset.TopicChoice{Topic: topic})
	}
	target, err := callerOf(c.Request().Context()).visible.find(cmp.Or(form.Get("cluster"), servicesOf(c).Cluster))
	if err != nil {
		return err
	}
	request.Options.ByTime = target.Cluster != servicesOf(c).Cluster
	refusal := request.MapTopics(topicMapOf(form.Get(reset.TopicMapField)))
	if refusal == nil {
		refusal = s.showPreviewOn(c, target, request)
	}
	if refusal == nil {
		return nil
	}
	page, err := s.restorePage(c)
	if err != nil {
		return err
	}
	return renderFormError(c, refusal, page)
}

func (s *server) deleteSnapshotForm(c echo.Context) error {
	return s.withSnapshot(c, func(d web.SnapshotDetail) error { return render(c, web.DeleteSnapshotPage(d.Snapshot)) })
}

func (s *server) deleteSnapshot(c echo.Context) error {
	if err := servicesOf(c).Snapshots().Delete(c.Request().Context(), idOf(c)); err != nil {
		return err
	}
	return redirect(c, "./snapshots")
}
