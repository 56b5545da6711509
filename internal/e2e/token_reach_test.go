package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "tidemark/internal/testenv"
)

func TestLimitedTokenDoesNotSeeItsOwnersAuditEntries(t *testing.T) {
	_, owner := twoTeams(t)
	owner.run("records", "payroll", "--search", "record 3")
	owner.sharePath("--group", "secret-1")
	m := owner.newToken("deploy --groups billing-* --topics orders")
	m.run(strings.Fields("reset --group billing-1 --topic orders --to-earliest --execute")...)
	shown := m.run("audit", "--json")
	Contains(t, shown, "plan.applied")
	lacks(t, shown, "payroll", "secret-1", "token.created")
}

func TestTokenLimitedToATopicRemovesNoMemberThatReadsAnother(t *testing.T) {
	w, owner := twoTeams(t)
	w.Member("billing-1", "orders", "payroll")
	w.nextRead()
	owner.run(strings.Fields("reset --group billing-1 --topic orders --to-earliest")...)
	owner.newToken("topic --topics orders").fails("plans apply 1 --live", "cannot move live")
	w.expectCommits("billing-1", "orders", "0:4")
	owner.newToken("group --groups billing-*").run("plans", "apply", "1", "--live")
	w.expectCommits("billing-1", "orders", "0:0")
}

func TestFollowingRecordsEndsWhenItsTokenExpires(t *testing.T) {
	w, owner := twoTeams(t)
	m := owner.newToken("tail --expires 1h")
	following, end := context.WithCancelCause(t.Context())
	go func() { _, err := m.try("records", "orders", "--follow", "--search", "record"); end(err) }()
	Eventually(t, "the search", func() bool { return strings.Contains(owner.run("audit"), "records.") })
	Check(t, SQL(w.database, `UPDATE tokens SET expires_at = now() WHERE name = 'tail'`))
	Eventually(t, "its end", func() bool { return following.Err() != nil })
	Contains(t, fmt.Sprint(context.Cause(following)), "reader role")
}
