package access

import (
	"cmp"
	"slices"
	"time"
)

// Token is an API token, without its secret.
type Token struct {
	ID        int64
	Name      string
	Limit     Limit
	CreatedAt time.Time
	UsedAt    *time.Time
	ExpiresAt *time.Time // nil for never
}

// Expired reports whether the token has stopped working by a time.
func (t Token) Expired(at time.Time) bool { return t.ExpiresAt != nil && !t.ExpiresAt.After(at) }

// Limit is the most that a token may do, of what its owner may. The zero value takes nothing away.
type Limit struct {
	Role     Role     `json:"role,omitempty" enum:"viewer,reader,operator,admin" doc:"The highest role."`
	Clusters Patterns `json:"clusters,omitempty"`
	Groups   Patterns `json:"groups,omitempty"`
	Topics   Patterns `json:"topics,omitempty"`
}

// Grant returns the widest grant that the limit lets through.
func (l Limit) Grant() Grant {
	grant := Grant{Role: l.Role, Clusters: l.Clusters, Groups: l.Groups, Topics: l.Topics}
	highest := Admin
	if !grant.whole() { // an admin sees every group and topic
		highest = Operator
	}
	grant.Role = cmp.Or(grant.Role, highest)
	return grant
}

// None reports whether the limit takes nothing away from anybody.
func (l Limit) None() bool { return Grants{l.Grant()}.IsAdmin() }

// AllTopics reports whether the limit leaves every topic.
func (l Limit) AllTopics() bool { return l.Topics.all() }

func (l Limit) String() string {
	if l.None() {
		return "none"
	}
	return "at most " + l.Grant().String()
}

// Within returns what an account's grants and a limit both allow. The result is for checking rights: its text and JSON omit the limit.
func (g Grants) Within(limit Limit) Grants {
	narrowed, highest := slices.Clone(g), limit.Grant().Role
	for i := range narrowed {
		narrowed[i].limit = limit
		if narrowed[i].Role.Includes(highest) {
			narrowed[i].Role = highest
		}
	}
	return narrowed
}
