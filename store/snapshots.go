package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func snapshotOffsets() runTable[snapshot.Saved] {
	return runTable[snapshot.Saved]{
		name: "snapshot_offsets",
		columns: []string{
			"offsets", "epochs", "metadata", "resume_bases", "resume_timestamps", "resume_disorders", "resume_partitions", "share_groups",
		},
		place: func(s *snapshot.Saved) (offsets.GroupPartition, string) { return s.GroupPartition, s.TopicID },
		encode: func(run []snapshot.Saved) []array {
			type saved = snapshot.Saved
			return append(encodeCommits(run, func(s *saved) offsets.Maybe[offsets.Commit] { return offsets.Some(s.Commit) }),
				column(run, func(s *saved) string { return string(s.Resume.By) }),
				column(run, func(s *saved) int64 { return s.Resume.Timestamp }),
				column(run, func(s *saved) int64 { return s.Resume.Disorder }),
				column(run, func(s *saved) int32 { return s.Resume.Partitions }),
				column(run, func(s *saved) bool { return s.Share }),
			)
		},
		decoder: func() ([]pgtype.ArraySetter, func(*runHead, int) snapshot.Saved) {
			var (
				commits               commitArrays
				bases                 pgtype.FlatArray[string]
				timestamps, disorders pgtype.FlatArray[int64]
				partitions            pgtype.FlatArray[int32]
				share                 pgtype.FlatArray[bool]
			)
			targets := []pgtype.ArraySetter{
				&commits.offsets, &commits.epochs, &commits.metadata, &bases, &timestamps, &disorders, &partitions, &share,
			}
			return targets, func(head *runHead, i int) snapshot.Saved {
				resume := snapshot.Resume{
					By: snapshot.Basis(cell(bases, i)), Timestamp: cell(timestamps, i),
					Disorder: cell(disorders, i), Partitions: cell(partitions, i),
				}
				return snapshot.Saved{
					GroupPartition: head.row(i), Commit: commits.at(i).Value, TopicID: head.topicID, Resume: resume, Share: cell(share, i),
				}
			}
		},
	}
}

// CreateSnapshot stores a snapshot with its audit entry, if it has one, and fills in its id, time and counts.
func (s *Store) CreateSnapshot(
	ctx context.Context, snap *snapshot.Snapshot, set snapshot.Set, entry *audit.Entry, changes []reset.Move,
) error {
	groups, _ := offsets.Names(set.Offsets)
	snap.ClusterID, snap.Rows, snap.Groups, snap.SomeGroups = set.ClusterID, len(set.Offsets), len(groups), groups[:min(len(groups), 5)]
	return s.write(ctx, "saving a snapshot", func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			INSERT INTO snapshots (cluster, cluster_id, name, note, parent_id, parent_name, actor,
				row_count, group_count, some_groups, scheduled)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id, created_at`,
			snap.Cluster, snap.ClusterID, snap.Name, snap.Note, zeronull.Int8(snap.Parent), snap.ParentName, snap.Actor,
			snap.Rows, snap.Groups, snap.SomeGroups, snap.Scheduled).Scan(&snap.ID, &snap.CreatedAt)
		if err != nil {
			return err
		}
		if err := snapshotOffsets().insert(ctx, tx, snap.ID, set.Offsets); err != nil || entry == nil {
			return err
		}
		entry.Snapshot = snap.ID
		if len(changes) == 0 {
			entry.Groups = groups
		}
		return appendEntry(ctx, tx, entry, changes)
	})
}

const selectSnapshots = `SELECT id, cluster, cluster_id, name, note, parent_id, parent_name, actor, created_at,
	row_count, group_count, some_groups, scheduled,
	parent_id IS NOT NULL AND NOT EXISTS (SELECT FROM snapshots parent WHERE parent.id = snapshots.parent_id) FROM snapshots `

func scanSnapshot(row pgx.CollectableRow) (*snapshot.Snapshot, error) {
	var s snapshot.Snapshot
	return &s, row.Scan(&s.ID, &s.Cluster, &s.ClusterID, &s.Name, &s.Note, (*zeronull.Int8)(&s.Parent), &s.ParentName,
		&s.Actor, &s.CreatedAt, &s.Rows, &s.Groups, &s.SomeGroups, &s.Scheduled, &s.ParentGone)
}

// Snapshot returns one of a cluster's snapshots.
func (s *Store) Snapshot(ctx context.Context, cluster string, id int64) (*snapshot.Snapshot, error) {
	rows, _ := s.pool.Query(ctx, selectSnapshots+`WHERE cluster = $1 AND id = $2`, cluster, id)
	snap, err := pgx.CollectOneRow(rows, scanSnapshot)
	return snap, orNotFound(err, "snapshot", id)
}

// SnapshotCluster names the cluster that a snapshot belongs to.
func (s *Store) SnapshotCluster(ctx context.Context, id int64) (cluster string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT cluster FROM snapshots WHERE id = $1`, id).Scan(&cluster)
	return cluster, orNotFound(err, "snapshot", id)
}

// SnapshotFilter narrows a list of snapshots.
type SnapshotFilter struct {
	Group     string // that the snapshot holds
	Scheduled bool   // those, in place of the named ones
	Within    access.Scope
	Cursor
}

// Snapshots lists a cluster's snapshots, newest first.
func (s *Store) Snapshots(ctx context.Context, cluster string, f SnapshotFilter) ([]*snapshot.Snapshot, error) {
	rows, _ := s.pool.Query(ctx, selectSnapshots+`
		WHERE cluster = $1 AND scheduled = $5 AND ($2::bigint = 0 OR id < $2)
		AND ($3 = '' OR id IN (SELECT owner FROM snapshot_offsets WHERE group_name = $3 AND `+within("$6")+`))
		AND ($6 = '' OR EXISTS (SELECT FROM snapshot_offsets WHERE owner = id AND `+within("$6")+`))
		ORDER BY id DESC LIMIT $4`, cluster, f.Before, f.Group, f.Limit, f.Scheduled, f.Within)
	snaps, err := pgx.CollectRows(rows, scanSnapshot)
	return snaps, wrap("listing snapshots", err)
}

// SnapshotOffsets returns some of a snapshot's commits, and how many match.
func (s *Store) SnapshotOffsets(ctx context.Context, id int64, filter RowFilter) ([]snapshot.Saved, int, error) {
	return snapshotOffsets().load(ctx, s, id, filter)
}

// SnapshotNames lists the groups and topics of a snapshot's commits that match a search.
func (s *Store) SnapshotNames(ctx context.Context, id int64, search string, scope access.Scope) (groups, topics []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT array_agg(DISTINCT group_name), array_agg(DISTINCT topic) FROM snapshot_offsets WHERE `+
		matchingRuns(),
		id, search, scope).Scan(&groups, &topics)
	return groups, topics, wrap("reading a snapshot", err)
}

// DeleteSnapshot deletes a snapshot, and appends the audit entry with the groups that it held.
func (s *Store) DeleteSnapshot(ctx context.Context, id int64, entry *audit.Entry) error {
	return s.write(ctx, "deleting a snapshot", func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `DELETE FROM snapshots WHERE id = $1
			RETURNING ARRAY(SELECT DISTINCT group_name FROM snapshot_offsets WHERE owner = $1 ORDER BY 1)`, id).Scan(&entry.Groups)
		if err != nil {
			return orNotFound(err, "snapshot", id)
		}
		return appendEntry(ctx, tx, entry, nil)
	})
}

// SeenGroups returns those of some groups that Tidemark has read from Kafka itself, on any cluster, and not just from a file.
func (s *Store) SeenGroups(ctx context.Context, groups []string) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT group_name FROM history_series WHERE group_name = ANY($1)
		UNION SELECT wanted FROM unnest($1::text[]) wanted
		WHERE EXISTS (SELECT FROM snapshot_offsets JOIN snapshots ON id = owner WHERE group_name = wanted AND scheduled)
		UNION SELECT taken FROM audit, unnest(groups) taken WHERE action = 'snapshot.taken' AND groups && $1 AND taken = ANY($1)`, groups)
	seen, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return seen, wrap("looking up groups", err)
}

// ScopedSnapshotRows sums up what some snapshots hold within a scope.
func (s *Store) ScopedSnapshotRows(ctx context.Context, ids []int64, scope access.Scope) (map[int64]ScopedRows, error) {
	return snapshotOffsets().parts(ctx, s, ids, scope)
}
