// Package sharing holds share links, and the little that they show of groups.
package sharing

import (
	"cmp"
	"strings"
	"time"

	"tidemark/offsets/owner"
)

// Link is a link to a view of lag, without its secret.
type Link struct {
	ID        int64
	Cluster   string
	Account   int64
	Token     int64 // if it was made with one that has limits or an expiry, which then hold for the link too
	Actor     string
	Scope     Scope
	Frozen    bool
	CreatedAt time.Time
	ExpiresAt time.Time
}

// Scope is one group, or the groups that pass a filter.
type Scope struct {
	Group  string `json:"group,omitempty"`
	Search string `json:"q,omitempty"`
	Show   string `json:"show,omitempty"`
	Team   string `json:"team,omitempty"`
}

// Title says what a link shows.
func (l *Link) Title() string {
	scope := l.Scope
	title := cmp.Or(scope.Group, map[string]string{
		"": "All groups", "attention": "Groups that need attention", "running": "Running groups",
		"stopped": "Stopped groups", "lagging": "Groups with lag", "abandoned": "Abandoned groups",
	}[scope.Show])
	if scope.Team == owner.NoTeam {
		title += " of no team"
	} else if scope.Team != "" {
		title += " of team " + scope.Team
	}
	if search := strings.TrimSpace(scope.Search); search != "" {
		title = strings.Replace(title, "All groups", "Groups", 1) + ", matching " + search
	}
	return title
}
