package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/human"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
)

// Rules lists a cluster's alert rules.
func (s *Store) Rules(ctx context.Context, cluster string) ([]*alert.Rule, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, name, condition, destination_id, account_id, silenced_until, last_entry,
		(SELECT json_object_agg(group_name, until) FROM alert_silences WHERE rule_id = id AND until > now())
		FROM alert_rules WHERE cluster = $1 ORDER BY id`, cluster)
	rules, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[alert.Rule])
	return rules, wrap("listing alert rules", err)
}

// CreateRule stores a rule, which watches the audit log from now on, and fills in its id.
func (s *Store) CreateRule(ctx context.Context, r *alert.Rule, entry *audit.Entry) error {
	horizon, err := s.AuditHorizon(ctx)
	if err != nil {
		return err
	}
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `INSERT INTO alert_rules (cluster, name, condition, destination_id, account_id, last_entry)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`, entry.Cluster,
			r.Name, r.Condition, r.Destination, r.Owner, horizon.Settled).Scan(&r.ID)
		return orConflict(err, "destination", "There is no destination %s.", human.ID(r.Destination))
	})
}

// DeleteRule deletes a rule with its alerts.
func (s *Store) DeleteRule(ctx context.Context, id int64, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM alert_rules WHERE id = $1`, id)
		return err
	})
}

// Silence silences a rule or, given a group, what it says of that group.
func (s *Store) Silence(ctx context.Context, rule int64, group string, until time.Time, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if group == "" {
			_, err := tx.Exec(ctx, `UPDATE alert_rules SET silenced_until = $2 WHERE id = $1`, rule, until)
			return err
		}
		_, err := tx.Exec(ctx, `WITH ended AS (DELETE FROM alert_silences WHERE rule_id = $1 AND group_name <> $2 AND until < now())
			INSERT INTO alert_silences VALUES ($1, $2, $3) ON CONFLICT (rule_id, group_name) DO UPDATE SET until = $3`, rule, group, until)
		return err
	})
}

// Alerts lists where a cluster's rules hold.
func (s *Store) Alerts(ctx context.Context, cluster string) ([]alert.Alert, error) {
	rows, _ := s.pool.Query(ctx, `SELECT rule_id, group_name, since, evidence, firing, told, status, topics
		FROM alerts a JOIN alert_rules r ON r.id = rule_id WHERE cluster = $1 ORDER BY firing DESC, since DESC, group_name`, cluster)
	alerts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[alert.Alert])
	return alerts, wrap("listing alerts", err)
}

// RuleUpdate is what one read does to a rule's alerts.
type RuleUpdate struct {
	Saved     []alert.Alert
	Ended     []string // groups
	LastEntry int64
	Notice    alert.Notice // to send, unless it is empty
}

// SaveRuleUpdate stores a round together with its notice, so that a restart neither repeats nor loses one.
func (s *Store) SaveRuleUpdate(ctx context.Context, rule *alert.Rule, update *RuleUpdate) error {
	return s.write(ctx, "saving alerts", func(tx pgx.Tx) error {
		kept, err := tx.Exec(ctx,
			`UPDATE alert_rules SET last_entry = $3 WHERE id = $1 AND last_entry = $2`, rule.ID, rule.LastEntry, update.LastEntry,
		)
		if err != nil || kept.RowsAffected() == 0 { // the rule has just been deleted
			return err
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM alerts WHERE rule_id = $1 AND group_name = ANY($2)`, rule.ID, update.Ended)
		for _, a := range update.Saved {
			batch.Queue(`INSERT INTO alerts VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (rule_id, group_name)
				DO UPDATE SET since = $3, evidence = $4, firing = $5, told = $6, status = $7, topics = $8`,
				a.Rule, a.Group, a.Since, a.Evidence, a.Firing, a.Notified, a.Status, a.Topics)
		}
		if len(update.Notice.Items) > 0 {
			batch.Queue(
				`INSERT INTO notices (cluster, destination_id, notice) VALUES ($1, $2, $3)`,
				update.Notice.Cluster, rule.Destination, update.Notice,
			)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}
