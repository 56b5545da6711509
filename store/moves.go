package store

import (
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// movesIn describes plan_moves or audit_moves.
func movesIn(table string) runTable[reset.Move] {
	return runTable[reset.Move]{
		name: table,
		columns: []string{
			"log_starts", "log_ends", "from_offsets", "from_epochs", "from_metadata", "to_offsets", "to_epochs", "to_metadata",
			"deletes", "chosen", "clamped", "notes", "obstacles", "results", "causes",
			"share_groups", "delivered", "translations",
		},
		place:   func(m *reset.Move) (offsets.GroupPartition, string) { return m.GroupPartition, m.TopicID },
		encode:  encodeMoves,
		decoder: moveDecoder,
	}
}

func encodeMoves(run []reset.Move) []array {
	type move = reset.Move
	arrays := []array{
		column(run, func(m *move) pgtype.Int8 {
			return pgtype.Int8{Int64: m.Watermarks.Value.Start, Valid: m.Watermarks.Known}
		}),
		column(run, func(m *move) pgtype.Int8 {
			return pgtype.Int8{Int64: m.Watermarks.Value.End, Valid: m.Watermarks.Known}
		}),
	}
	arrays = append(arrays, encodeCommits(run, func(m *move) offsets.Maybe[offsets.Commit] { return m.From })...)
	arrays = append(arrays, encodeCommits(run, func(m *move) offsets.Maybe[offsets.Commit] { return m.To })...)
	return append(arrays,
		column(run, func(m *move) bool { return m.Delete }),
		column(run, func(m *move) bool { return m.Chosen }),
		column(run, func(m *move) bool { return m.Clamped }),
		column(run, func(m *move) string { return m.Note }),
		column(run, func(m *move) string { return string(m.Obstacle) }),
		column(run, func(m *move) string { return string(m.Result) }),
		column(run, func(m *move) string { return m.Cause }),
		column(run, func(m *move) bool { return m.Share }),
		column(run, func(m *move) int32 { return m.Delivered }),
		column(run, func(m *move) *reset.Translation { return m.Translation }),
	)
}

func moveDecoder() ([]pgtype.ArraySetter, func(*runHead, int) reset.Move) {
	var (
		starts, ends                      pgtype.FlatArray[pgtype.Int8]
		from, to                          commitArrays
		deletes, chosen, clamped          pgtype.FlatArray[bool]
		notes, obstacles, results, causes pgtype.FlatArray[string]
		share                             pgtype.FlatArray[bool]
		delivered                         pgtype.FlatArray[int32]
		translations                      pgtype.FlatArray[*reset.Translation]
	)
	targets := []pgtype.ArraySetter{
		&starts, &ends, &from.offsets, &from.epochs, &from.metadata, &to.offsets, &to.epochs, &to.metadata,
		&deletes, &chosen, &clamped, &notes, &obstacles, &results, &causes,
		&share, &delivered, &translations,
	}
	return targets, func(head *runHead, i int) reset.Move {
		watermarks := offsets.Range{Start: cell(starts, i).Int64, End: cell(ends, i).Int64}
		return reset.Move{
			GroupPartition: head.row(i), TopicID: head.topicID,
			Watermarks: offsets.Maybe[offsets.Range]{Value: watermarks, Known: cell(ends, i).Valid},
			From:       from.at(i), To: to.at(i), Delete: cell(deletes, i), Chosen: cell(chosen, i),
			Clamped: cell(clamped, i), Note: cell(notes, i),
			Obstacle: reset.Obstacle(cell(obstacles, i)), Result: reset.Result(cell(results, i)), Cause: cell(causes, i),
			Share: cell(share, i), Delivered: cell(delivered, i), Translation: cell(translations, i),
		}
	}
}

// encodeCommits gives the offsets, epochs and metadata of a run's commits.
func encodeCommits[T any](run []T, commit func(*T) offsets.Maybe[offsets.Commit]) []array {
	return []array{
		column(run, func(item *T) pgtype.Int8 {
			c := commit(item)
			return pgtype.Int8{Int64: c.Value.Offset, Valid: c.Known}
		}),
		column(run, func(item *T) pgtype.Int4 {
			if c := commit(item); c.Known && c.Value.Epoch != offsets.NoEpoch {
				return pgtype.Int4{Int32: c.Value.Epoch, Valid: true}
			}
			return pgtype.Int4{}
		}),
		column(run, func(item *T) bytea { return bytea(commit(item).Value.Metadata) }),
	}
}

// commitArrays undoes encodeCommits.
type commitArrays struct {
	offsets  pgtype.FlatArray[pgtype.Int8]
	epochs   pgtype.FlatArray[pgtype.Int4]
	metadata pgtype.FlatArray[bytea]
}

func (a *commitArrays) at(i int) offsets.Maybe[offsets.Commit] {
	offset := cell(a.offsets, i)
	if !offset.Valid {
		return offsets.Maybe[offsets.Commit]{}
	}
	commit := offsets.Commit{Offset: offset.Int64, Metadata: string(cell(a.metadata, i)), Epoch: offsets.NoEpoch}
	if epoch := cell(a.epochs, i); epoch.Valid {
		commit.Epoch = epoch.Int32
	}
	return offsets.Some(commit)
}
