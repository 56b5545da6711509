package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/access"
	"tidemark/offsets/alert"
)

func showRules[T any](s *session, value T, rules []api.Rule, destinations []api.Destination) error {
	return show(s, value, rules, "ID DECLARED SILENCED IDLE NAME WHEN SENDS-TO", func(r api.Rule) []string {
		recipients := (&alert.Rule{ToOwners: r.ToOwners}).Recipients(destinationName(destinations, r.Destination))
		return []string{
			decimal(r.ID), strconv.FormatBool(r.Declared), strconv.FormatBool(r.SilencedUntil != nil), strconv.FormatBool(r.Idle),
			r.Name, r.String(), recipients,
		}
	})
}

type rulesListCommand struct{ Connection }

func (c *rulesListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	alerting, err := fetch[api.Alerting](ctx, s, "Listing", api.Get("/alerts", nil))
	if err != nil {
		return err
	}
	return showRules(s, alerting.Rules, alerting.Rules, alerting.Destinations)
}

// RuleFlags holds the parts of a rule. One that is not given is left as it is.
type RuleFlags struct {
	Name        *string `help:"What its notices are called."`
	Groups      *string `placeholder:"PATTERNS" help:"Only these groups, like 'billing-*,!billing-test-*'."`
	Statuses    *string `placeholder:"LIST" help:"For status (default: losing-data,down,stalled,falling-behind)."`
	Limit       *string `placeholder:"N|D" help:"For lag, a number of offsets. For behind, retention and expiry, a length of time."`
	Hold        *string `placeholder:"D" help:"How long it must hold before it fires (default: 1m)."`
	Destination *string `placeholder:"NAME" help:"Where it sends, by name or id. Empty for none."`
	ToOwners    *bool   `negatable:"" help:"Send to each group's owner instead, where that has a destination."`
}

func orElse[T any](flag *T, otherwise T) T { return *cmp.Or(flag, &otherwise) }

// apply changes a rule, whose condition is given as it would be typed.
func (f *RuleFlags) apply(rule *api.NewRule, typed alert.Typed, destinations []api.Destination) (err error) {
	if f.Groups != nil {
		typed.Groups = access.ParsePatterns(*f.Groups)
		if len(typed.Groups) == 0 {
			return fmt.Errorf("--groups is empty; for all groups, give %s", human.ShellWord("*"))
		}
	}
	if f.Statuses != nil {
		typed.Statuses = access.ParsePatterns(*f.Statuses)
	}
	typed.Limit, typed.Hold = orElse(f.Limit, typed.Limit), orElse(f.Hold, typed.Hold)
	if rule.Condition, err = typed.Parse(); err != nil {
		return err
	}
	rule.Name, rule.ToOwners = orElse(f.Name, rule.Name), orElse(f.ToOwners, rule.ToOwners)
	if f.Destination != nil {
		rule.Destination, err = destinationID(destinations, *f.Destination)
	}
	return err
}

func saveRule(ctx context.Context, s *session, call api.Call, destinations []api.Destination) error {
	rule, err := fetch[api.Rule](ctx, s, "Saving", call)
	if err != nil {
		return err
	}
	return showRules(s, rule, []api.Rule{*rule}, destinations)
}

type rulesAddCommand struct {
	Connection
	Kind string `arg:"" help:"What to watch: status, lag, behind, retention, expiry, cluster, plans or events."`
	RuleFlags
}

func (*rulesAddCommand) Help() string {
	return examples(
		"tidemark alerts add status --groups '!console-consumer-*' --to-owners --destination platform",
		"tidemark alerts add retention --limit 6h --destination platform",
	)
}

func (c *rulesAddCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	destinations, err := fetchDestinations(ctx, s)
	if err != nil {
		return err
	}
	var rule api.NewRule
	if err := c.apply(&rule, alert.Typed{Kind: c.Kind}, destinations); err != nil {
		return err
	}
	return saveRule(ctx, s, api.Post("/alerts/rules", nil, rule), destinations)
}

type rulesEditCommand struct {
	Connection
	Rule int64 `arg:""`
	RuleFlags
}

func (c *rulesEditCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	alerting, err := fetch[api.Alerting](ctx, s, "Reading", api.Get("/alerts", nil))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(alerting.Rules, func(r api.Rule) bool { return r.ID == c.Rule })
	if i < 0 {
		return fmt.Errorf("there is no alert rule %d", c.Rule)
	}
	rule := alerting.Rules[i].NewRule
	if rule.Name == (&alert.Rule{Condition: rule.Condition}).DefaultName() { // which would describe the old condition
		rule.Name = ""
	}
	if err := c.apply(&rule, rule.Typed(), alerting.Destinations); err != nil {
		return err
	}
	return saveRule(ctx, s, api.Put("/alerts/rules/"+human.ID(c.Rule), rule), alerting.Destinations)
}

type rulesDeleteCommand struct {
	Connection
	Rule int64 `arg:""`
}

func (c *rulesDeleteCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Call{Method: http.MethodDelete, Path: "/alerts/rules/" + human.ID(c.Rule)})
}
