// Package access holds the rules for who may do what. Like package offsets, it uses no network, database or clock.
package access

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// Role is a set of things that one may do. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // lag, history and the audit log
	Reader   Role = "reader"   // records
	Operator Role = "operator" // snapshots, plans and alerts
	Admin    Role = "admin"    // internal topics and sandboxes; without limits, accounts and destinations too
)

// Roles lists the roles, weakest first.
func Roles() []Role { return []Role{Viewer, Reader, Operator, Admin} }

// Includes reports whether the role may do all that another may.
func (r Role) Includes(other Role) bool {
	return slices.Index(Roles(), r) >= slices.Index(Roles(), other)
}

// Grant gives a role, on some clusters, groups and topics or on all.
type Grant struct {
	Role     Role     `json:"role" yaml:"role" enum:"viewer,reader,operator,admin"`
	Clusters Patterns `json:"clusters,omitempty" yaml:"clusters"`
	Groups   Patterns `json:"groups,omitempty" yaml:"groups"`
	Topics   Patterns `json:"topics,omitempty" yaml:"topics"`

	limit Limit // of the token through which it is held. A list of patterns cannot express what two lists have in common.
}

func (g Grant) hasCluster(name string) bool {
	return g.Clusters.Match(name) && g.limit.Clusters.Match(name)
}
func (g Grant) hasGroup(name string) bool { return g.Groups.Match(name) && g.limit.Groups.Match(name) }
func (g Grant) hasTopic(name string) bool { return g.Topics.Match(name) && g.limit.Topics.Match(name) }

func (g Grant) allClusters() bool { return g.Clusters.all() && g.limit.Clusters.all() }
func (g Grant) allTopics() bool   { return g.Topics.all() && g.limit.Topics.all() }
func (g Grant) whole() bool       { return g.Groups.all() && g.limit.Groups.all() && g.allTopics() }

// Check refuses a grant that makes no sense.
func (g Grant) Check() error {
	switch {
	case !slices.Contains(Roles(), g.Role):
		return usererr.Invalid.Errorf("%.40q is not a role. Those are viewer, reader, operator and admin.", g.Role)
	case g.Role == Admin && !g.whole():
		return usererr.Invalid.Errorf("An admin can be limited to clusters, but not to groups or topics.")
	case slices.ContainsFunc(g.Topics, func(pattern string) bool {
		glob, _ := parsePattern(pattern)
		return offsets.CheckTopicName(strings.ReplaceAll(glob, "*", "x")) != nil
	}):
		return usererr.Invalid.Errorf(
			"A pattern of topics has letters, digits, dots, dashes, underscores and *, and may start with !. Put commas between patterns.",
		)
	}
	return cmp.Or(g.Clusters.Check(), g.Groups.Check(), g.Topics.Check())
}

func (g Grant) String() string {
	limit := func(what string, patterns Patterns) string {
		if patterns.all() {
			return ""
		}
		return what + patterns.String()
	}
	return string(g.Role) + limit(" on clusters ", g.Clusters) + limit(" of groups ", g.Groups) + limit(" on topics ", g.Topics)
}

// Grants is all that somebody has been given.
type Grants []Grant

// Everything is the grants of an admin without limits.
func Everything() Grants { return Grants{{Role: Admin}} }

// IsAdmin reports whether the grants hold the admin role without limits.
func (g Grants) IsAdmin() bool {
	return slices.ContainsFunc(g, func(grant Grant) bool { return grant.Role == Admin && grant.allClusters() })
}

func (g Grants) String() string {
	texts := make([]string, len(g))
	for i, grant := range g {
		texts[i] = grant.String()
	}
	return cmp.Or(strings.Join(texts, "; "), "no access")
}

// On returns the rights that the grants give on one cluster.
func (g Grants) On(cluster string) Rights {
	return Rights(slices.DeleteFunc(slices.Clone(g), func(grant Grant) bool { return !grant.hasCluster(cluster) }))
}

// Rights is somebody's grants on one cluster.
type Rights []Grant

func (r Rights) some(role Role, holds func(Grant) bool) bool {
	return slices.ContainsFunc(r, func(g Grant) bool { return g.Role.Includes(role) && holds(g) })
}

// Somewhere reports whether the role is held for anything.
func (r Rights) Somewhere(role Role) bool { return r.some(role, func(Grant) bool { return true }) }

// Everywhere reports whether the role is held for every group and topic.
func (r Rights) Everywhere(role Role) bool { return r.some(role, Grant.whole) }

// On reports whether the role is held for a group's offsets on a topic.
func (r Rights) On(role Role, group, topic string) bool {
	return r.some(role, func(g Grant) bool { return g.hasGroup(group) && g.hasTopic(topic) })
}

// OnGroup reports whether the role is held for a group, on some topics at least.
func (r Rights) OnGroup(role Role, group string) bool {
	return r.some(role, func(g Grant) bool { return g.hasGroup(group) })
}

// OnWholeGroup reports whether the role is held for a group, whatever its topics.
func (r Rights) OnWholeGroup(role Role, group string) bool {
	return r.some(role, func(g Grant) bool { return g.hasGroup(group) && g.allTopics() })
}

// OnTopic reports whether the role is held for a topic itself. Internal topics are for admins.
func (r Rights) OnTopic(role Role, topic string) bool {
	if offsets.IsInternal(topic) {
		role = Admin
	}
	return r.some(role, func(g Grant) bool { return g.hasTopic(topic) })
}

// SetsFormats reports whether the operator role is held for what all of a topic's readers share.
// An operator of some groups has every topic only so as to move those groups, unless the grant is limited to topics too.
func (r Rights) SetsFormats(topic string) bool {
	byGroupAlone := func(groups, topics Patterns) bool { return !groups.all() && topics.all() }
	return slices.ContainsFunc(r, func(g Grant) bool {
		return Rights{g}.OnTopic(Operator, topic) && !byGroupAlone(g.Groups, g.Topics) && !byGroupAlone(g.limit.Groups, g.limit.Topics)
	})
}

// Scope is a regular expression for PostgreSQL that matches "topic/group" wherever a role is held.
// It is empty if that is everywhere. A topic's name holds no slash. Go cannot compile it, since it looks ahead.
type Scope string

// Scope returns where a role is held.
func (r Rights) Scope(role Role) Scope {
	if r.Everywhere(role) {
		return ""
	}
	choices := []string{"nowhere$"}
	for _, g := range r {
		if g.Role.Includes(role) {
			topics := g.limit.Topics.lookahead("[^/]*", "/") + g.Topics.expression("[^/]*", "/")
			groups := g.limit.Groups.lookahead(".*", "$") + g.Groups.expression(".*", "$")
			choices = append(choices, topics+groups)
		}
	}
	return Scope("(?s)^(?:" + strings.Join(choices, "|") + ")")
}
