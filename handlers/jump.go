package handlers

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/web"
)

const maxJumps = 8

// jump finds groups and topics by name. While the user types, it lists them. On Enter, it goes to the only one that can be meant.
func (s *server) jump(c echo.Context) error {
	view, text := servicesOf(c).Groups().View(), strings.TrimSpace(c.QueryParam("to"))
	var exact, others []web.Jump
	add := func(name, kind, link string) {
		if name == text {
			exact = append(exact, web.Jump{Name: name, Kind: kind, Link: link})
		} else {
			others = append(others, web.Jump{Name: name, Kind: kind, Link: link})
		}
	}
	for _, name := range view.GroupsNamed(text, maxJumps) {
		add(name, "group", web.GroupLink(name))
	}
	for _, name := range view.TopicsNamed(text, maxJumps) {
		add(name, "topic", web.TopicLink(name))
	}
	switch found := slices.Concat(exact, others); {
	case c.Request().Header.Get("HX-Request") != "":
		return render(c, web.Jumps(text, found))
	case len(exact) == 1 || len(found) == 1:
		return redirect(c, found[0].Link)
	default:
		return render(c, web.JumpPage(text, found))
	}
}
