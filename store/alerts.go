package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/alert"
)

// Alerts lists where a cluster's rules hold.
func (s *Store) Alerts(ctx context.Context, cluster string) ([]alert.Alert, error) {
	rows, _ := s.pool.Query(ctx, `SELECT rule_id, kind, group_name, since, evidence, firing, status, topics, coalesce(sent_to, 0), sent
		FROM alerts WHERE cluster = $1 ORDER BY firing DESC, since DESC, group_name`, cluster)
	alerts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[alert.Alert])
	return alerts, wrap("listing alerts", err)
}

// SaveRound stores a rule's alerts together with their notices, so that a restart neither repeats nor loses one.
// It stores nothing if the rule has changed since it was read. The rule is nil for a round that belongs to none.
func (s *Store) SaveRound(ctx context.Context, rule *alert.Rule, round *alert.Round) error {
	return s.write(ctx, "saving alerts", func(tx pgx.Tx) error {
		if rule != nil {
			kept, err := tx.Exec(ctx, `UPDATE alert_rules SET last_entry = $4 WHERE id = $1 AND revision = $2 AND last_entry = $3`,
				rule.ID, rule.Revision, rule.LastEntry, round.LastEntry)
			if err != nil || kept.RowsAffected() == 0 {
				return err
			}
		}
		var batch pgx.Batch
		for _, a := range round.Ended {
			batch.Queue(`DELETE FROM alerts WHERE rule_id = $1 AND group_name = $2`, a.Rule, a.Group)
		}
		for _, a := range round.Saved {
			batch.Queue(`INSERT INTO alerts (rule_id, group_name, cluster, kind, since, evidence, firing, status, topics, sent_to, sent)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10::bigint, 0), $11) ON CONFLICT (rule_id, group_name)
				DO UPDATE SET since = $5, evidence = $6, firing = $7, status = $8, topics = $9, sent_to = excluded.sent_to, sent = $11`,
				a.Rule, a.Group, round.Cluster, a.Kind, a.Since, a.Evidence, a.Firing, a.Status, a.Topics, a.SentTo, a.Sent)
		}
		for _, letter := range round.Letters {
			batch.Queue(`INSERT INTO notices (cluster, destination_id, notice) VALUES ($1, $2, $3)`,
				round.Cluster, letter.To, letter.Notice)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}
