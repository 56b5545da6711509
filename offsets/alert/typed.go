package alert

import (
	"strconv"
	"strings"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/health"
)

// Typed is a condition as people type it: in the form, the command or the settings file.
type Typed struct {
	Kind             string
	Groups, Statuses []string
	Limit            string // offsets, or a length of time, as the kind needs
	Hold             string // DefaultHold, if it is empty
}

// Parse reads the condition. It refuses a setting that the kind would not use.
func (t Typed) Parse() (c Condition, err error) {
	c = Condition{Kind: Kind(strings.ToLower(strings.TrimSpace(t.Kind))), Groups: t.Groups, Hold: int64(DefaultHold / time.Second)}
	for _, status := range t.Statuses {
		c.Statuses = append(c.Statuses, health.Status(strings.Join(strings.Fields(strings.ToLower(status)), "-")))
	}
	switch limit := strings.TrimSpace(t.Limit); {
	case limit == "" && (c.Kind == Lag || c.Kind.Timed()):
		err = usererr.Invalid.Errorf("A rule on %s needs a limit.", c.Kind)
	case c.Kind == Lag:
		c.Lag, err = parse.Offset(limit)
	case c.Kind.Timed():
		c.Seconds, err = parseSeconds(limit)
	}
	if err != nil {
		return c, usererr.InField(string(c.Kind), err)
	}
	if hold := strings.TrimSpace(t.Hold); hold != "" {
		if c.Hold, err = parseSeconds(hold); err != nil {
			return c, usererr.InField("hold", err)
		}
	}
	if err := c.Check(); err != nil {
		return c, err
	}
	switch {
	case t.Limit != "" && c.Kind != Lag && !c.Kind.Timed():
		return c, invalid("limit", "A rule on %s takes no limit.", c.Kind)
	case len(t.Statuses) > 0 && c.Kind != Status:
		return c, invalid("statuses", "A rule on %s takes no statuses.", c.Kind)
	case t.Hold != "" && c.Kind.Audited():
		return c, invalid("hold", "A rule on %s takes no hold time, since it tells of each at once.", c.Kind)
	}
	return c.Normal(), nil
}

func parseSeconds(text string) (int64, error) {
	if text == "0" {
		return 0, nil
	}
	length, err := parse.Duration(text)
	return int64(length / time.Second), err
}

// Typed returns the condition as somebody would type it. Parse gives it back.
func (c *Condition) Typed() Typed {
	t := Typed{Kind: string(c.Kind), Groups: c.Groups}
	n := c.Normal()
	for _, status := range n.Statuses {
		t.Statuses = append(t.Statuses, string(status))
	}
	if c.Kind == Lag {
		t.Limit = strconv.FormatInt(c.Lag, 10)
	} else if c.Kind.Timed() {
		t.Limit = TypeDuration(duration(c.Seconds))
	}
	if !c.Kind.Audited() {
		t.Hold = TypeDuration(duration(c.Hold))
	}
	return t
}

// TypeDuration writes whole seconds exactly, in the largest unit that allows it.
func TypeDuration(length time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if length > 0 && length%unit.length == 0 {
			return strconv.FormatInt(int64(length/unit.length), 10) + unit.name
		}
	}
	return strconv.FormatInt(int64(length/time.Second), 10) + "s"
}
