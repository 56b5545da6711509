package handlers

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/ops"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/web"
)

// maxExactFields is the most partitions for which the form has a field each. Larger groups are adjusted in the preview.
const maxExactFields = 1000

func (s *server) moveChoices(c echo.Context) web.MoveChoices {
	view := deskOf(c).View()
	choices := web.MoveChoices{Groups: c.QueryParams()["group"], AllTopics: s.topicSuggestions(c)}
	for _, g := range view.Groups[:min(len(view.Groups), maxSuggestions)] {
		choices.AllGroups = append(choices.AllGroups, g.Name)
	}
	for _, name := range choices.Groups {
		g := view.Group(name)
		if len(choices.Groups) == 1 {
			g, _ = deskOf(c).Group(c.Request().Context(), name) // the preview names any trouble
			if g != nil && len(g.Positions) <= maxExactFields {
				choices.Positions = g.Positions
			}
		}
		if g != nil {
			choices.Topics = append(choices.Topics, g.Topics...)
		}
	}
	slices.Sort(choices.Topics)
	choices.Topics = slices.Compact(choices.Topics)
	return choices
}

func (s *server) moveForm(c echo.Context) error {
	choices := s.moveChoices(c)
	values := url.Values{"topic": choices.Topics}
	if name := c.QueryParam("copy"); name != "" {
		values = url.Values{"strategy": {"copy"}, "source": {name}, "name": {offsets.ParseGroupID(name).Name}, "create": {"on"}}
	}
	return render(c, web.MovePage(choices, web.Form{Values: values}))
}

func (s *server) move(c echo.Context) error {
	request, err := moveRequest(c)
	if err == nil {
		err = s.showPreview(c, request)
	}
	return renderFormError(c, err, func(form web.Form) templ.Component { return web.MovePage(s.moveChoices(c), form) })
}

func (s *server) showPreview(c echo.Context, request *reset.Request) error {
	return s.showPreviewOn(c, deskOf(c), request)
}

func (s *server) showPreviewOn(c echo.Context, desk *ops.Desk, request *reset.Request) error {
	plan, err := desk.Preview(c.Request().Context(), request)
	if err != nil {
		return err
	}
	if desk.Name != deskOf(c).Name {
		frameOf(c).Root = s.rootOf(desk.Name)
	}
	return redirect(c, web.PlanLink(plan.ID))
}

func moveRequest(c echo.Context) (*reset.Request, error) {
	form, err := formOf(c)
	if err != nil {
		return nil, err
	}
	r := &reset.Request{Strategy: reset.Strategy(form.Get("strategy"))}
	r.Groups, r.Options.CreateGroup = c.QueryParams()["group"], form.Has("create")
	if !blank(form.Get("name")) {
		r.Groups = []string{strings.TrimSpace(form.Get("name"))}
	}
	if err := readScope(form, r); err != nil {
		return nil, err
	}
	switch field := string(r.Strategy); field {
	case "offset":
		r.Offset, err = parse.Offset(form.Get(field))
	case "shift":
		r.Offset, err = parse.Shift(form.Get(field))
	case "duration":
		err = goBackBy(r, form.Get(field), frameOf(c).Zone)
	case "time", "as-of":
		if r.Time, err = timeField(c, field); err == nil && blank(form.Get(field)) {
			err = usererr.Invalid.Errorf("Give a date and time.")
		}
	case "copy":
		r.Source = strings.TrimSpace(form.Get("source"))
	case "cluster":
		r.Cluster, r.Options.ByTime = form.Get("cluster"), true
	case "offsets":
		return r, readExactOffsets(form, r)
	}
	return r, usererr.InField(form.Get("strategy"), err)
}

// goBackBy aims a request at a while ago. The time is fixed now, so previewing again does not move it.
func goBackBy(r *reset.Request, duration string, zone *time.Location) error {
	ago, err := parse.Duration(duration)
	r.Strategy, r.Time = reset.ToTime, time.Now().Add(-ago).Truncate(time.Second).In(zone)
	return err
}

func readScope(form url.Values, r *reset.Request) error {
	narrowed := len(form["topic"]) < len(form["offered"])
	add := func(topic, field string) error {
		var ids []int32
		var err error
		if list := strings.TrimSpace(form.Get(field)); !strings.EqualFold(list, "all") {
			ids, err = parse.Partitions(list)
		}
		r.Topics, narrowed = append(r.Topics, reset.TopicChoice{Topic: topic, Partitions: ids}), narrowed || len(ids) > 0
		return usererr.InField(field, err)
	}
	for _, topic := range form["topic"] {
		if err := add(topic, "partitions:"+topic); err != nil {
			return err
		}
	}
	if other := strings.TrimSpace(form.Get("other")); other != "" {
		narrowed = true
		if err := add(other, "partitions:"); err != nil {
			return err
		}
	}
	if (r.Strategy == reset.CopyGroup || r.Strategy == reset.FromCluster) && !narrowed {
		r.Topics, r.Committed = nil, true // all that the source has, not only the topics that the target reads so far
	}
	r.Committed = r.Committed || len(r.Groups) > 1 && len(r.Topics) > 0
	return nil
}

// readExactOffsets takes the partitions whose field is filled in. Those alone are the plan's scope.
func readExactOffsets(form url.Values, r *reset.Request) error {
	if len(r.Groups) != 1 {
		return usererr.Invalid.Errorf("An offset each can be given for one group at a time.")
	}
	for field := range form {
		p, isExact := web.ExactPartition(field)
		if !isExact {
			continue
		}
		offset, err := offsetField(form, field)
		if err != nil {
			return err
		}
		if offset.Known {
			r.Given.Offsets = append(r.Given.Offsets, snapshot.Saved{GroupPartition: offsets.GroupPartition{Group: r.Groups[0], Partition: p}, Commit: offsets.At(offset.Value)})
		}
	}
	r.Scope = reset.Scope{}
	return nil
}
