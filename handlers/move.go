package handlers

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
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
	view := servicesOf(c).Groups().View()
	choices := web.MoveChoices{Groups: c.QueryParams()["group"], AllTopics: s.topicSuggestions(c)}
	for _, g := range view.Groups[:min(len(view.Groups), maxSuggestions)] {
		choices.AllGroups = append(choices.AllGroups, g.Name)
	}
	for _, name := range choices.Groups {
		g := view.Group(name)
		if len(choices.Groups) == 1 {
			g, _ = servicesOf(c).Groups().Get(c.Request().Context(), name) // the preview names any trouble
			if g != nil && len(g.Positions) <= maxExactFields {
				choices.Positions = g.Positions
			}
		}
		if g != nil {
			choices.Topics = append(choices.Topics, g.Topics...)
			choices.InputTopics = append(choices.InputTopics, g.InputTopics()...)
		}
	}
	slices.Sort(choices.Topics)
	choices.Topics = slices.Compact(choices.Topics)
	return choices
}

func (s *server) moveForm(c echo.Context) error {
	choices := s.moveChoices(c)
	values := url.Values{"topic": choices.InputTopics}
	if name := c.QueryParam("copy"); name != "" {
		values = url.Values{"strategy": {"copy"}, "source": {name}, "name": {offsets.ParseGroupID(name).Name}, "create": {"on"}}
	}
	if c.QueryParams().Has("failover") {
		values = url.Values{"strategy": {reset.FromCluster{}.Name()}, "all": {"on"}}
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
	return s.showPreviewOn(c, servicesOf(c), request)
}

func (s *server) showPreviewOn(c echo.Context, svc *cluster.Services, request *reset.Request) error {
	plan, err := svc.Plans().Preview(c.Request().Context(), request)
	if err != nil {
		return err
	}
	if svc.Cluster != servicesOf(c).Cluster {
		frameOf(c).Root = s.rootOf(svc.Cluster)
	}
	return redirect(c, web.PlanLink(plan.ID))
}

// moveRequest reads the form for a move.
func moveRequest(c echo.Context) (*reset.Request, error) {
	form, err := formOf(c)
	if err != nil {
		return nil, err
	}
	definition := reset.DefinitionOf(form.Get("strategy"))
	choice := definition.Choice
	r := &reset.Request{Options: reset.Options{CreateGroup: form.Has("create"), ByTime: choice.ByTime}}
	r.Options.CreateShareGroup = r.Options.CreateGroup && form.Get("type") == string(offsets.Share)
	r.Groups = c.QueryParams()["group"]
	if !blank(form.Get("name")) {
		r.Groups = []string{strings.TrimSpace(form.Get("name"))}
	}
	r.AllGroups = form.Has("all")
	if err := r.MapTopics(topicMapOf(form.Get(reset.TopicMapField))); err != nil {
		return nil, err
	}
	if err := readScope(form, &r.Scope, choice.Copies); err != nil {
		return nil, err
	}

	argument := reset.Argument{Text: strings.TrimSpace(form.Get(choice.Field)), Now: time.Now()}
	if argument.Zone, err = zoneOf(c); err != nil {
		return nil, err
	}
	if definition.Param == reset.OffsetsParam {
		if argument.Offsets, err = exactOffsets(form, r.Groups); err != nil {
			return nil, err
		}
		r.Scope = reset.Scope{} // the fields that are filled in are the scope
	}
	r.Strategy, err = definition.Parse(argument)
	return r, usererr.InField(cmp.Or(choice.Field, "strategy"), err)
}

// topicMapOf splits a field into its mappings of topics, which commas or spaces part. Quotes, as for a shell, are dropped.
func topicMapOf(field string) []string {
	field = spacedEquals.ReplaceAllString(field, "=")
	return strings.FieldsFunc(field, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,'"`, r) })
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// readScope reads the topics and partitions that are ticked or typed.
func readScope(form url.Values, scope *reset.Scope, copies bool) error {
	narrowed := slices.ContainsFunc(form["offered"], func(topic string) bool { return !slices.Contains(form["topic"], topic) })
	add := func(topic, field string) (err error) {
		choice := reset.TopicChoice{Topic: topic}
		if list := strings.TrimSpace(form.Get(field)); !strings.EqualFold(list, "all") {
			choice.Partitions, err = parse.Partitions(list)
		}
		scope.Topics = append(scope.Topics, choice)
		narrowed = narrowed || len(choice.Partitions) > 0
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
	if copies && !narrowed {
		scope.Topics, scope.Committed = nil, true // all that the source has, not only the topics that the target reads so far
	}
	scope.Committed = scope.Committed || (len(scope.Groups) > 1 || scope.AllGroups) && len(scope.Topics) > 0
	return nil
}

// exactOffsets reads the offsets of the partitions whose field is filled in.
func exactOffsets(form url.Values, groups []string) (given []snapshot.Saved, err error) {
	if len(groups) != 1 {
		return nil, usererr.Invalid.Errorf("An offset each can be given for one group at a time.")
	}
	for field := range form {
		p, isExact := web.ExactPartition(field)
		if !isExact {
			continue
		}
		offset, err := offsetField(form, field)
		if err != nil {
			return nil, err
		}
		if offset.Known {
			row := offsets.GroupPartition{Group: groups[0], Partition: p}
			given = append(given, snapshot.Saved{GroupPartition: row, Commit: offsets.At(offset.Value)})
		}
	}
	return given, nil
}
