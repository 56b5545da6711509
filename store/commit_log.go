package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
)

var errOtherFollower = errors.New("another process has followed " + commitlog.Topic + " meanwhile")

// CommitLogProgress returns how far a cluster's __consumer_offsets has been followed.
func (s *Store) CommitLogProgress(ctx context.Context, cluster string) (*commitlog.Progress, error) {
	progress, asked := &commitlog.Progress{}, time.Now()
	var revision int64
	err := s.pool.QueryRow(ctx, `SELECT revision, progress FROM commit_logs WHERE cluster = $1`, cluster).Scan(&revision, progress)
	progress.Revision, progress.AsOf = revision, asked
	if errors.Is(err, pgx.ErrNoRows) {
		return progress, nil
	}
	return progress, wrap("reading the place in "+commitlog.Topic, err)
}

// CommitLogUpdate is what is saved together with the progress, so that it is saved once.
type CommitLogUpdate struct {
	change.LogResult
	Rebalances []commitlog.Rebalance
	Times      []commitlog.CommitTimes
	AllTimes   bool // they replace those of every group
}

// SaveCommitLog stores the next revision of a cluster's progress, with all that was found on the way, in one transaction.
func (s *Store) SaveCommitLog(ctx context.Context, cluster string, progress *commitlog.Progress, update *CommitLogUpdate) error {
	err := s.write(ctx, "saving the place in "+commitlog.Topic, func(tx pgx.Tx) error {
		saved, err := tx.Exec(ctx, `INSERT INTO commit_logs VALUES ($1, $2 + 1, $3)
			ON CONFLICT (cluster) DO UPDATE SET revision = $2 + 1, progress = $3 WHERE commit_logs.revision = $2`,
			cluster, progress.Revision, progress)
		if err != nil {
			return err
		}
		if saved.RowsAffected() == 0 {
			return errOtherFollower
		}
		for i := range update.Held {
			if err := holdJump(ctx, tx, cluster, &update.Held[i]); err != nil {
				return err
			}
		}
		var batch pgx.Batch
		for _, jump := range update.Released {
			batch.Queue(`DELETE FROM held_jumps WHERE cluster = $1 AND group_name = $2 AND log_offset = $3`,
				cluster, jump.Group(), jump.LogOffset)
		}
		queueRebalances(&batch, cluster, update.Rebalances)
		queueFirstCommits(&batch, update.FirstCommits)
		queueCommitTimes(&batch, cluster, update.Times, update.AllTimes)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return appendEvents(ctx, tx, cluster, progress.ClusterID, update.Events)
	})
	if err == nil {
		progress.Revision++
	}
	return err
}
