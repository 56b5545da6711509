package store_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
)

func anyGrant(t *rapid.T) access.Grant {
	patterns := func(expression string) access.Patterns {
		return rapid.SliceOfN(rapid.StringMatching(expression), 0, 3).Draw(t, "patterns")
	}
	return access.Grant{
		Role:   rapid.SampledFrom(access.Roles()).Draw(t, "role"),
		Groups: patterns(`!?(\*|[a!./\\\n$é(]){1,3}`), Topics: patterns(`!?(\*|[ab.]){1,3}`),
	}
}

// scopeChecker returns a check that PostgreSQL finds each topic and group in a role's scope just if the role is held there.
func scopeChecker(t *testing.T) func(rights access.Rights, role access.Role, topics, groups []string) error {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), Database(t))
	Check(t, err)
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return func(rights access.Rights, role access.Role, topics, groups []string) error {
		rows, _ := conn.Query(t.Context(), `SELECT t, g, t || '/' || g ~ $1 FROM unnest($2::text[]) t, unnest($3::text[]) g`,
			rights.Scope(role), topics, groups)
		var topic, group string
		var within bool
		_, err := pgx.ForEachRow(rows, []any{&topic, &group, &within}, func() error {
			if within != rights.On(role, group, topic) {
				return fmt.Errorf("the scope %q says %v of group %q on topic %q", rights.Scope(role), within, group, topic)
			}
			return nil
		})
		return err
	}
}

func TestScopeMatchesWhereTheRoleIsHeld(t *testing.T) {
	t.Parallel()
	agree := scopeChecker(t)
	rapid.Check(t, func(t *rapid.T) {
		grants := access.Grants(rapid.SliceOfN(rapid.Custom(anyGrant), 0, 3).Draw(t, "grants"))
		if rapid.Bool().Draw(t, "through a token") {
			limit := anyGrant(t)
			grants = grants.Within(access.Limit{Role: limit.Role, Groups: limit.Groups, Topics: limit.Topics})
		}
		topics := rapid.SliceOfN(rapid.StringMatching(`[ab.]{1,3}`), 10, 10).Draw(t, "topics")
		groups := rapid.SliceOfN(rapid.StringMatching(`[a*!./\\\n$é(]{0,3}`), 40, 40).Draw(t, "groups")
		for _, role := range access.Roles() {
			if err := agree(grants.On("c"), role, topics, groups); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestPostgreSQLTakesTheScopeOfTheLongestLists(t *testing.T) {
	t.Parallel()
	var patterns access.Patterns
	for i := range 50 {
		patterns = append(patterns, fmt.Sprintf("team-%d-*", i), fmt.Sprintf("!team-%d-*-test", i))
	}
	grant := access.Grant{Role: access.Viewer, Groups: patterns, Topics: patterns}
	Check(t, grant.Check())
	names := []string{"team-49-a", "team-49-a-test", "team-50-a"}
	Check(t, scopeChecker(t)(access.Rights{grant, grant, grant}, access.Viewer, names, names))
}
