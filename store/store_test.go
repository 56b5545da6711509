package store_test

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	Main(m)
}

func maybe[T comparable](values *rapid.Generator[T]) *rapid.Generator[offsets.Maybe[T]] {
	return rapid.OneOf(rapid.Just(offsets.Maybe[T]{}), rapid.Map(values, offsets.Some[T]))
}

func anyMove(t *rapid.T) reset.Move {
	text := rapid.SampledFrom([]string{"", "a", "B", "NULL", `{"\,é`})
	commit := maybe(rapid.Custom(func(t *rapid.T) offsets.Commit {
		return offsets.Commit{Offset: rapid.Int64Min(0).Draw(t, ""), Epoch: rapid.Int32Range(-1, 2).Draw(t, ""), Metadata: string(
			rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, ""),
		)}
	}))
	return reset.Move{
		Group: text.Draw(t, ""),
		Topic: rapid.SampledFrom([]string{"x", "y"}).Draw(t, ""), ID: rapid.Int32Range(0, 9).Draw(t, ""),
		TopicID: rapid.SampledFrom([]string{"", "id"}).Draw(t, ""), Watermarks: maybe(rapid.Make[offsets.Range]()).Draw(t, ""),
		From: commit.Draw(t, ""), To: commit.Draw(t, ""), Delete: rapid.Bool().Draw(t, ""),
		Chosen: rapid.Bool().Draw(t, ""), Clamped: rapid.Bool().Draw(t, ""),
		Note: text.Draw(t, ""), Obstacle: reset.Obstacle(text.Draw(t, "")), Result: reset.Result(text.Draw(t, "")), Cause: text.Draw(t, ""),
	}
}

func TestRowsComeBackAsTheyWereStored(t *testing.T) {
	s := Store(t, Database(t))
	rapid.Check(t, func(t *rapid.T) {
		moves := rapid.SliceOfN(rapid.Custom(anyMove), 1, 40).Draw(t, "moves")
		slices.SortFunc(moves, func(a, b reset.Move) int { return a.Compare(b.GroupPartition) })
		plan := &reset.Plan{State: reset.Previewed}
		if err := s.SavePlan(t.Context(), plan, store.PlanChange{
			Request: &reset.Request{Strategy: reset.ToLatest{}}, Moves: moves,
		}); err != nil {
			t.Fatal(err)
		}
		filter := store.RowFilter{
			Search: rapid.SampledFrom([]string{"", "b"}).Draw(t, "search"),
			Skip:   rapid.IntRange(0, 12).Draw(t, "skip"), Limit: rapid.IntRange(1, 40).Draw(t, "limit"),
		}
		want := slices.DeleteFunc(moves, func(m reset.Move) bool { return !strings.Contains(strings.ToLower(m.Group), filter.Search) })
		got, total, err := s.PlanMoves(t.Context(), plan.ID, filter)
		if err != nil || total != len(want) || !slices.Equal(got, want[min(filter.Skip, total):min(filter.Skip+filter.Limit, total)]) {
			t.Fatalf("got %d: %+v, %v\nwant a slice of %d: %+v", total, got, err, len(want), want)
		}
	})
}

func TestTheDatabaseKeepsTheAuditLogAndSnapshotsFromChanging(t *testing.T) {
	url := Database(t)
	Store(t, url)
	for _, statement := range []string{
		"UPDATE audit SET actor = 'x'", "DELETE FROM audit", "TRUNCATE audit CASCADE",
		"UPDATE audit_moves SET topic = 'x'", "DELETE FROM audit_moves", "TRUNCATE audit_moves",
		"UPDATE snapshots SET name = 'x'", "UPDATE snapshot_offsets SET offsets = NULL",
	} {
		if err := SQL(url, statement); err == nil || !strings.Contains(err.Error(), "never change") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestSchemaOfANewerReleaseIsRefused(t *testing.T) {
	url := Database(t)
	Store(t, url)
	Check(t, SQL(url, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)"))
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "newer Tidemark") {
		t.Fatal(err)
	}
}

func TestOneProcessLeadsUntilItLosesItsConnection(t *testing.T) {
	url := Database(t)
	ctx, stop := context.WithCancel(t.Context())
	var leaders, terms atomic.Int32
	var processes sync.WaitGroup
	defer processes.Wait()
	defer stop()
	for range 2 {
		s := Store(t, url)
		processes.Go(func() {
			_ = s.Lead(ctx, store.Candidate{Cluster: "default", Timeout: 8 * time.Second}, func(ctx context.Context) {
				terms.Add(1)
				leaders.Add(1)
				<-ctx.Done()
				leaders.Add(-1)
			})
		})
	}
	Eventually(t, "a leader", func() bool { return leaders.Load() > 0 })
	Equal(t, "terms", terms.Load(), 1)
	Check(t, SQL(url, `SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`))
	Eventually(t, "the other to take over", func() bool { return terms.Load() == 2 && leaders.Load() == 1 })
}
