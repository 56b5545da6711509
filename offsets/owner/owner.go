// Package owner says which team answers for a group. Like package offsets, it uses no network, database or clock.
package owner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
)

// Owner is what is known of who answers for a group. It is zero for a group that no assignment matches.
type Owner struct {
	Team        string
	Runbook     string // a URL
	Destination int64  // of its alerts; 0 for none
	Ignore      bool   // it needs no attention, and raises no alerts
}

// Assignment gives an owner to the groups that match some patterns.
type Assignment struct {
	ID     int64
	Groups access.Patterns
	Owner
	Declared bool // in the settings file
}

// Counted is an assignment with how many groups of the latest read it matches.
type Counted struct {
	Assignment
	Matches int
}

// webLink leaves out the characters that would end a link in a chat's markup.
var webLink = regexp.MustCompile(`^(?i:https?)://[^\s<>|"/][^\s<>|"]*$`)

// Prepare checks an assignment that somebody has written, and trims it.
func (a *Assignment) Prepare(hasDestination bool) error {
	a.Team, a.Runbook = strings.TrimSpace(a.Team), strings.TrimSpace(a.Runbook)
	invalid := func(field, message string) error {
		return usererr.InField(field, usererr.Invalid.Errorf("%s", message))
	}
	switch {
	case len(a.Groups) == 0:
		return invalid("groups", "Give the groups, like billing-*. For all of them, give *.")
	case a.Team == "" && a.Runbook == "" && !hasDestination && !a.Ignore:
		return invalid("team", "Give the groups a team, a runbook or a destination, or have them ignored.")
	case a.Runbook != "" && !webLink.MatchString(a.Runbook):
		return invalid("runbook", "Give the runbook as a link that starts with https:// or http://, and has no spaces.")
	case a.Team == NoTeam || strings.ContainsAny(a.Team, "\r\n"):
		return invalid("team", "Give the team a name of one line, other than "+NoTeam+".")
	}
	return cmp.Or(
		usererr.InField("groups", a.Groups.Check()), usererr.InField("team", parse.CheckText("team", a.Team, 100)),
		usererr.InField("runbook", parse.CheckText("link", a.Runbook, 500)),
	)
}

// Same reports whether two assignments say the same.
func (a Assignment) Same(other Assignment) bool {
	return a.Owner == other.Owner && slices.Equal(a.Groups, other.Groups)
}

// Describe words the owner for the audit log, given the name of its destination.
func (o Owner) Describe(destination string) string {
	text := fmt.Sprintf("Team: %s. Runbook: %s. Destination: %s.",
		cmp.Or(o.Team, "none"), cmp.Or(o.Runbook, "none"), cmp.Or(destination, "none"))
	if o.Ignore {
		text += " The groups are ignored."
	}
	return text
}

// NoTeam is how a filter asks for the groups that no team owns.
const NoTeam = "-"

// Is reports whether the owner's team is the one that a filter asks for, in any letter case. An empty filter asks for all.
func (o Owner) Is(team string) bool {
	return team == "" || strings.EqualFold(cmp.Or(o.Team, NoTeam), team)
}

// Directory is a cluster's assignments.
type Directory []Assignment

// Of returns a group's owner. Each of its fields comes from the closest matching assignment that sets it, or else the first of those.
func (d Directory) Of(group string) (o Owner) {
	var matching Directory
	for i := range d {
		if d[i].Groups.Match(group) {
			matching = append(matching, d[i])
		}
	}
	slices.SortStableFunc(matching, func(a, b Assignment) int { return b.Groups.Closeness(group) - a.Groups.Closeness(group) })
	for _, a := range matching {
		o = Owner{cmp.Or(o.Team, a.Team), cmp.Or(o.Runbook, a.Runbook), cmp.Or(o.Destination, a.Destination), o.Ignore || a.Ignore}
	}
	return o
}

// Equal reports whether two directories say the same, in the same order.
func (d Directory) Equal(other Directory) bool { return slices.EqualFunc(d, other, Assignment.Same) }
