package store_test

import (
	"fmt"
	"testing"
	"time"

	. "tidemark/internal/testenv"
	"tidemark/offsets/health"
)

func TestPlansAlertsAndSilencesOfSchema5AreKept(t *testing.T) {
	url := DatabaseAt(t, 5)
	Check(t, SQL(url, `
		INSERT INTO plans (revision, cluster, cluster_id, title, strategy, request, options, state, detail, summary, actor, reason,
			created_at, previewed_at, expires_at, quiet, approver)
		SELECT 1, 'c', 'id', '', strategy, request::json, '{}', state, '', '{"chosen": 1, "results": {"verified": 1}}', 'oncall', '',
			now(), now(), now(), '0', approver
		FROM (VALUES ('earliest', '{}', 'applied', 'oncall'), ('undo', '{"undo_of": 1}', 'applied', ''), ('latest', '{}', 'queued', ''))
			AS given (strategy, request, state, approver);
		INSERT INTO audit (cluster, actor, action, subject, reason, detail, plan_id, row_count)
			VALUES ('c', 'oncall', 'plan.overridden', '', '', '', 1, 0);
		INSERT INTO destinations (name, slack, url) VALUES ('hook', false, '');
		INSERT INTO alert_rules (cluster, name, condition, destination_id, account_id, last_entry)
			VALUES ('c', '', '{"kind": "status"}', 1, 0, 0);
		INSERT INTO alerts VALUES (1, 'billing', now(), 'It is falling-behind. It reads 1/s.', true, true, now() + interval '8 hours')`))
	s, ctx := Store(t, url), t.Context()

	plan, err := s.Plan(ctx, "c", 1)
	Check(t, err)
	Equal(t, "the first plan was overridden, and undone by", fmt.Sprint(plan.Override, plan.UndoneBy), "true 2")
	restored, err := s.RestoredSince(ctx, 3)
	Check(t, err)
	Equal(t, "the queued plan is taken for a restored one", restored, false)
	rules, err := s.Rules(ctx, "c")
	Check(t, err)
	Equal(t, "the silence holds", rules[0].Silent("billing", time.Now().Add(7*time.Hour)), true)
	alerts, err := s.Alerts(ctx, "c")
	Check(t, err)
	Equal(t, "the alert's status", alerts[0].Status, health.FallingBehind)
}
