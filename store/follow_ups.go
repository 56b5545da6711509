package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/audit"
	"tidemark/offsets/change"
	"tidemark/offsets/follow"
	"tidemark/offsets/reset"
)

// PlansFollowed lists the ids of the plans whose follow-up has not ended.
func (s *Store) PlansFollowed(ctx context.Context, cluster string) ([]int64, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id FROM plans WHERE cluster = $1 AND follow_up = 'following'`, cluster)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	return ids, wrap("listing plans", err)
}

// FollowUpFilter asks for some of a plan's groups. The zero value asks for all.
type FollowUpFilter struct {
	Group       string // exactly this one, if not empty
	Skip, Limit int
}

// FollowUp returns how a plan's groups have fared. It counts the outcomes of all that match.
func (s *Store) FollowUp(ctx context.Context, plan int64, filter FollowUpFilter) (*follow.Report, error) {
	report := &follow.Report{}
	err := s.pool.QueryRow(ctx, `
		WITH matching AS (SELECT * FROM follow_ups WHERE plan_id = $1 AND $2 IN ('', group_name))
		SELECT (SELECT jsonb_object_agg(outcome, n) FROM (SELECT outcome, count(*) AS n FROM matching GROUP BY outcome) counts),
			ARRAY(SELECT progress FROM matching ORDER BY array_position($3::text[], outcome), group_name OFFSET $4 LIMIT nullif($5, 0))`,
		plan, filter.Group, follow.Outcomes(), filter.Skip, filter.Limit,
	).Scan(&report.Outcomes, &report.Groups)
	if err != nil {
		return nil, wrap("reading a follow-up", err)
	}
	return report, s.AddFirstCommits(ctx, plan, report.Groups)
}

// AddFirstCommits gives some of a plan's groups the first commits that __consumer_offsets has shown since the plan.
func (s *Store) AddFirstCommits(ctx context.Context, plan int64, groups []*follow.MovedGroup) error {
	byName := make(map[string]*follow.MovedGroup, len(groups))
	for _, g := range groups {
		byName[g.Name] = g
	}
	rows, _ := s.pool.Query(ctx, `SELECT group_name, topic, partition, committed, committed_at FROM first_commits
		WHERE plan_id = $1 AND group_name = ANY($2)`, plan, slices.Collect(maps.Keys(byName)))
	var first change.FirstCommit
	_, err := pgx.ForEachRow(rows, []any{&first.Group, &first.Topic, &first.ID, &first.Offset, &first.Time}, func() error {
		byName[first.Group].TakeFirstCommit(first)
		return nil
	})
	return wrap("reading first commits", err)
}

func queueFirstCommits(batch *pgx.Batch, commits []change.FirstCommit) {
	for _, c := range commits {
		batch.Queue(`INSERT INTO first_commits VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			c.Plan, c.Group, c.Topic, c.ID, c.Offset, c.Time)
	}
}

// SaveFollowUp stores what has been seen of some of a plan's groups. A group's ending is never replaced.
func (s *Store) SaveFollowUp(ctx context.Context, plan int64, groups []*follow.MovedGroup) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO follow_ups SELECT $1, progress ->> 'group', progress ->> 'outcome', progress FROM unnest($2::jsonb[]) progress
		ON CONFLICT (plan_id, group_name) DO UPDATE SET outcome = excluded.outcome, progress = excluded.progress
		WHERE follow_ups.outcome = 'following'`, plan, groups)
	return wrap("saving a follow-up", err)
}

// EndFollowUp stores how a plan's follow-up ended, once, together with any audit entry.
func (s *Store) EndFollowUp(ctx context.Context, plan int64, outcome reset.FollowUp, entry *audit.Entry, moves []reset.Move) error {
	return s.write(ctx, "ending a follow-up", func(tx pgx.Tx) error {
		ended, err := tx.Exec(ctx, `UPDATE plans SET follow_up = $2 WHERE id = $1 AND follow_up = 'following'`, plan, outcome)
		if err != nil || ended.RowsAffected() == 0 || entry == nil {
			return err
		}
		return appendEntry(ctx, tx, entry, moves)
	})
}
